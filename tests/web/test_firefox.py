"""The element in Firefox. It uses Selenium, because Playwright needs a patched Firefox build."""

import shutil

import pytest
from browser_support import AXE_RUN_SCRIPT, AXE_SOURCE
from harness import REPOSITORY_ROOT
from host_app import CONVERSATION_ID, NIGHT_DOCTOR, PATIENT, create_png
from selenium.webdriver import (
    ActionChains,
    Firefox,
    FirefoxOptions,
    FirefoxService,
    Keys,
)
from selenium.webdriver.support.wait import WebDriverWait

DEFINE_FIND = "const find = (selector) => document.querySelector('chat-rounds').shadowRoot?.querySelector(selector);"


@pytest.fixture
def firefox():
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    assert binary, "Firefox is not on the PATH"
    options = FirefoxOptions()
    options.binary_location = binary
    options.enable_bidi = True
    options.add_argument("-headless")
    service = FirefoxService(
        str(REPOSITORY_ROOT / ".tools/geckodriver/bin/geckodriver")
    )
    with Firefox(options, service) as driver:
        yield driver


def test_consultation_by_keyboard_at_360_px(app, firefox):
    def wait_until(expression):
        script = f"{DEFINE_FIND} return {expression}"
        wait = WebDriverWait(firefox, 45, poll_frequency=0.05)
        return wait.until(lambda _: firefox.execute_script(script), expression)

    def wait_for_text(text):
        wait_until(f"find('.scroll-area')?.textContent.includes({text!r})")

    def press_keys(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    app.seed_sample_consultation()
    size = {"width": 360, "height": 640}
    firefox.browsing_context.set_viewport(firefox.current_window_handle, size)
    firefox.get(app.get_url(PATIENT))
    wait_until("find('.conversation-item')")
    press_keys(Keys.TAB, Keys.ENTER)
    wait_for_text("Take 50 mg")
    assert firefox.execute_script(f"{AXE_SOURCE}; return {AXE_RUN_SCRIPT}") == []
    wait_until(
        "innerWidth === 360 && find('.end').getBoundingClientRect().right <= 360"
    )
    wait_until("find('.scroll-area').scrollWidth === find('.scroll-area').clientWidth")
    wait_until(
        "getComputedStyle(find('.own .body')).backgroundColor === 'rgb(150, 30, 90)'"
    )

    app.harness.send_messages(
        CONVERSATION_ID, NIGHT_DOCTOR, None, "A photo?", free=True, invites_reply=True
    )
    wait_until("!find('.message-input').readOnly")
    firefox.execute_script(
        f"""{DEFINE_FIND} const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(arguments[0])], 'rash.png', {{ type: 'image/png' }}));
        find('.message-input').dispatchEvent(new DragEvent('drop', {{ dataTransfer: data, bubbles: true }}));""",
        list(create_png()),
    )
    press_keys("Here it is", Keys.ENTER)
    wait_until("find('.thumbnail img')?.naturalWidth === 64")
    assert app.harness.get_stored_bodies(CONVERSATION_ID)[-1] == "Here it is"

    # Typing indicators are delivered only over a WebSocket.
    app.harness.call_api(
        "POST", f"/v1/conversations/{CONVERSATION_ID}/typing", caller=[NIGHT_DOCTOR]
    )
    wait_for_text("is typing")
    assert firefox.execute_script("return errors") == []
