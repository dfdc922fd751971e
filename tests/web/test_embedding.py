"""The element in frameworks, iframes and host pages that have their own behaviour."""

import pytest
from browser_support import ChatPanel, find_axe_violations
from playwright.sync_api import expect


def test_attributes_are_reflected_as_properties(app, page, chat):
    app.harness.open_consultation("order", rounds=0)
    app.harness.open_consultation("other")
    page.goto(app.get_url(**{"top-up": "false", "read-on-focus": "false"}))
    expect(chat.get_button("other")).to_be_visible()
    chat.run_script("chat.conversation = 'order'")
    expect(chat.input).not_to_be_editable()
    expect(chat.root.get_by_role("navigation")).to_have_count(0)
    expect(chat.get_button("Add rounds")).to_be_hidden()
    values = chat.run_script("return [chat.url, chat.topUp, chat.readOnFocus]")
    assert values == [app.harness.url, False, False]
    chat.run_script("chat.topUp = true")
    expect(chat.get_button("Add rounds")).to_be_visible()
    chat.run_script("chat.conversation = null")
    expect(chat.get_button("other")).to_be_visible()


def test_properties_set_before_the_upgrade_are_applied(app, page, chat):
    app.harness.open_consultation("order")
    page.goto(app.get_url())
    chat.run_script(
        """const inert = document.implementation.createHTMLDocument();
        const properties = { url: argument, token: chat.token, conversation: 'order' };
        chat.replaceWith(Object.assign(inert.createElement('chat-rounds'), properties))""",
        app.harness.url,
    )
    expect(chat.message_list).to_contain_text("Consultation opened")
    expect(chat.root.get_by_role("navigation")).to_have_count(0)


@pytest.mark.parametrize("use_capture", [False, True])
def test_host_keyboard_shortcut_does_not_take_typed_keys(app, page, chat, use_capture):
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    page.evaluate(
        """(capture) => document.addEventListener('keydown', (event) => {
            const isEditing = event.target.matches('input, textarea') || (capture && event.target.isContentEditable);
            if (event.key === '/' && !isEditing) event.preventDefault();
        }, { capture })""",
        use_capture,
    )
    chat.input.press_sequentially("140/90")
    expect(chat.input).to_have_value("140/90")


def test_confirmations_work_in_a_sandboxed_iframe(app, page):
    app.harness.open_consultation("order")
    page.goto(app.url)
    page.evaluate(
        """(src) => document.querySelector('chat-rounds').replaceWith(Object.assign(document.createElement('iframe'),
            { sandbox: 'allow-scripts allow-same-origin', src, width: 800, height: 700, title: 'Chat' }))""",
        app.get_url(conversation="order").replace("/#", "/index.html#"),
    )
    chat = ChatPanel(page.frame_locator("iframe"))
    chat.send_text("Wrong chat")
    chat.get_message("Wrong chat").hover()
    chat.get_button("Withdraw").click()
    chat.confirm("Withdraw")
    expect(chat.message_list).to_contain_text("This message was withdrawn")
    chat.get_button("End consultation").click()
    chat.confirm("Cancel")
    chat.send_text("Still open")
    chat.get_button("End consultation").click()
    chat.confirm("End consultation")
    expect(chat.message_list).to_contain_text("Consultation ended")


def test_enter_on_a_touch_keyboard_inserts_a_line_break(app, browser):
    app.harness.open_consultation("order")
    with browser.new_context(has_touch=True, is_mobile=True) as context:
        chat = ChatPanel(context.new_page())
        chat.page.goto(app.get_url(conversation="order"))
        chat.input.press_sequentially("Two\nlines")
        expect(chat.input).to_have_attribute("enterkeyhint", "enter")
        chat.get_button("Send").tap()
        expect(chat.statuses).to_have_text(["Sent"])
    assert app.harness.get_stored_bodies("order") == ["Two\nlines"]


@pytest.mark.parametrize("user", ["support", "doctor"])
def test_read_only_token_gets_a_live_read_only_view(app, page, chat, user):
    app.harness.open_consultation("order")
    app.harness.send_messages("order", "patient", "doctor", "A question")
    token = app.harness.get_token(user, "--read")
    page.goto(app.get_url(conversation="order", token=token))
    expect(chat.bodies).to_have_text(["A question"])
    app.harness.send_messages("order", "doctor", "patient", "An answer")
    expect(chat.bodies).to_have_text(["A question", "An answer"])
    expect(chat.root).to_contain_text("Read-only")
    expect(chat.input).to_be_hidden()
    for name in ("End consultation", "Withdraw", "Correct"):
        expect(chat.get_button(name)).to_have_count(0)
    expect(chat.root.locator(".error-banner")).to_be_empty()
    assert find_axe_violations(page) == []


@pytest.mark.parametrize("error_page", ["<html>\n502\n</html>", ""], ids=len)
def test_element_starts_after_the_login_service_recovers(app, page, chat, error_page):
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    chat.run_script(
        "chat.token = null; chat.token = async () => argument.shift()",
        [error_page, app.harness.get_token("patient")],
    )
    chat.send_text("Hello")


def test_missing_conversation_does_not_guess_the_cause(app, page, chat):
    page.goto(app.get_url(conversation="missing"))
    expect(chat.root.locator(".empty-state")).to_have_text(
        "This conversation is not available."
    )
