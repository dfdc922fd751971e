from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from browser_support import ChatPanel, launch_chromium
from harness import Harness
from host_app import HostApp
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path / "data") as server:
        yield server


@pytest.fixture
def app(tmp_path):
    with HostApp(tmp_path / "data") as server:
        yield server


@pytest.fixture
def archive_app():
    # Under root, PostgreSQL runs as another user, who cannot enter pytest's `tmp_path`.
    with TemporaryDirectory() as directory:
        Path(directory).chmod(0o711)
        with HostApp(Path(directory) / "data", ARCHIVE_URL="local") as server:
            yield server


@pytest.fixture
def page(browser):
    """Fails the test on an uncaught error, a CSP violation or a request to another host."""
    errors = []

    def check_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            errors.append(request.url)

    def check_console(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.on("weberror", lambda error: errors.append(error.error.stack))
        context.on("request", check_request)
        context.on("console", check_console)
        yield context.new_page()
    assert errors == []


@pytest.fixture
def chat(page):
    return ChatPanel(page)


@pytest.fixture
def patient(page):
    return ChatPanel(page, "Patient")


@pytest.fixture
def doctor(page):
    return ChatPanel(page, "Doctor")


@pytest.fixture
def consultation_id(harness, page, patient, doctor):
    """Opens a consultation on the demo page, selected in both panels, and returns its id."""
    page.goto(harness.get_demo_url())
    patient.get_button("New consultation").click()
    for panel in (patient, doctor):
        expect(panel.message_list).to_contain_text("Consultation opened with 3 rounds")
    return patient.header.locator(".subtitle").inner_text()
