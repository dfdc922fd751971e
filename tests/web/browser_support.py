"""Playwright helpers, and the page object for a <chat-rounds> element."""

import re
import shutil
from importlib.resources import files

from playwright.sync_api import expect

AXE_SOURCE = (files("axe_playwright_python") / "axe.min.js").read_text()
AXE_RUN_SCRIPT = """axe.run().then(({ violations }) => violations.flatMap(
    ({ id, nodes }) => nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`)))"""
TIMEOUT_MS = 45_000
POLL_INTERVAL_MS = 50

expect.set_options(timeout=TIMEOUT_MS)


def launch_chromium(playwright):
    binary = shutil.which("chromium")
    assert binary, "chromium is not on the PATH"
    return playwright.chromium.launch(executable_path=binary)


def wait_until(page, condition):
    """Polls `condition`. Unlike `time.sleep`, it lets Playwright's event handlers run."""
    for _ in range(TIMEOUT_MS // POLL_INTERVAL_MS):
        if condition():
            return
        page.wait_for_timeout(POLL_INTERVAL_MS)
    raise TimeoutError


def find_axe_violations(page):
    return page.evaluate(f"{AXE_SOURCE}; {AXE_RUN_SCRIPT}")


def find_horizontal_overflows(page):
    selector = (
        "html, .page-header h1, .chat-view, .scroll-area, .conversation-header .row"
    )
    return page.locator(selector).evaluate_all(
        """(elements) => elements.filter((element) => element.scrollWidth > element.clientWidth)
            .map((element) => element.className || element.tagName)"""
    )


class ChatPanel:
    def __init__(self, page, name=None):
        """`name` selects a panel of the demo page. The default is the page's only element."""
        self.page = page
        region = page.get_by_role("region", name=name, exact=True)
        self.root = region if name else page.locator("chat-rounds")
        self.input = self.root.get_by_role("textbox", name="Message")
        self.message_list = self.root.get_by_role("log")
        self.header = self.root.locator(".conversation-header")
        self.live_region = self.root.locator("[aria-live=polite]")
        self.list_ids = self.root.locator(".conversation-item .topic")
        self.bodies = self.message_list.locator(".body")
        self.statuses = self.message_list.locator(".own .delivery-status")

    def get_button(self, name):
        return self.root.get_by_role("button", name=name)

    def show_tab(self, name):
        self.root.get_by_role("tab", name=name).click()

    def select(self, conversation):
        self.get_button(conversation).click()
        expect(self.header).to_contain_text(conversation)

    def confirm(self, button_name):
        dialog = self.root.get_by_role("alertdialog")
        dialog.get_by_role("button", name=button_name).click()

    def get_message(self, text):
        return self.message_list.locator(".message", has_text=text)

    def attach_files(self, *file_tuples):
        """Each tuple is a file's name, media type and content."""
        with self.page.expect_file_chooser() as chooser:
            self.get_button("Attach files").click()
        keys = ("name", "mimeType", "buffer")
        chooser.value.set_files([dict(zip(keys, file)) for file in file_tuples])

    def submit_text(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def send_text(self, text):
        """Submits `text` and waits until the server has stored it."""
        self.submit_text(text)
        message = self.message_list.locator(".own", has_text=text).last
        status = message.locator(".delivery-status")
        expect(status).to_have_text(re.compile("^(Sent|Read)$"))

    def run_script(self, script, argument=None):
        """Runs JavaScript statements, with the element as `chat` and `argument` in scope."""
        return self.root.evaluate(f"(chat, argument) => {{ {script} }}", argument)
