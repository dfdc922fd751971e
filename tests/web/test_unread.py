"""The scroll position, and which messages are marked as read."""

import pytest
from browser_support import wait_until
from playwright.sync_api import expect


def send_numbered(app, start, stop):
    for batch_start in range(start, stop, 100):
        numbers = range(batch_start, min(batch_start + 100, stop))
        bodies = (f"#{number}." for number in numbers)
        app.harness.send_messages("order", "doctor", "patient", *bodies)


def get_unread_count(app):
    state = app.harness.call_api("GET", "/v1/conversations/order")
    return state["participants"]["patient"]["unread"]


def assert_only_visible_messages_are_read(app, page, chat, total):
    expect(chat.get_message("#0.")).to_be_in_viewport(ratio=1)
    wait_until(page, lambda: get_unread_count(app) < total)
    page.wait_for_timeout(500)
    read_count = total - get_unread_count(app)
    assert 3 <= read_count < 12
    expect(chat.get_message(f"#{read_count - 1}.").locator(".body")).to_be_in_viewport()
    expect(chat.get_message(f"#{read_count + 1}.")).not_to_be_in_viewport()


@pytest.mark.parametrize("total", [12, 130])
def test_conversation_opens_at_the_first_unread_message(app, page, chat, total):
    app.harness.open_consultation("order")
    app.harness.send_messages("order", "patient", "doctor", *["Earlier"] * 10)
    send_numbered(app, 0, total)
    page.goto(app.get_url(conversation="order"))
    assert_only_visible_messages_are_read(app, page, chat, total)
    chat.get_button("Go to the latest message").click()
    wait_until(page, lambda: get_unread_count(app) == 0)


def test_burst_of_messages_does_not_scroll_past_the_first_one(app, page, chat):
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    chat.send_text("Hello")
    send_numbered(app, 0, 12)
    assert_only_visible_messages_are_read(app, page, chat, 12)


@pytest.mark.parametrize(
    ("hide_script", "show_script"),
    [
        ("chat.style.display = 'none'", "chat.style.display = ''"),
        ("", "document.body.prepend(chat)"),
        ("", "chat.lang = 'en-GB'"),
        ("chat.remove()", "document.body.append(chat)"),
    ],
    ids=["display-none", "move", "language", "detach"],
)
def test_scroll_position_and_unread_count_are_preserved(
    app, page, chat, hide_script, show_script
):
    app.harness.open_consultation("order")
    bodies = (f"Own {number}." for number in range(40))
    app.harness.send_messages("order", "patient", "doctor", *bodies)
    page.goto(app.get_url(conversation="order"))
    expect(chat.get_message("Own 39.")).to_be_in_viewport()
    chat.get_message("Own 15.").scroll_into_view_if_needed()
    expect(chat.get_button("Go to the latest message")).to_be_visible()
    chat.run_script(f"window.chat = chat; {hide_script}")
    send_numbered(app, 0, 1)
    if "remove" not in hide_script:
        expect(page.locator(".message", has_text="#0.")).to_be_attached()
    page.evaluate(f"() => {{ {show_script} }}")
    expect(chat.get_message("Own 15.")).to_be_in_viewport()
    page.wait_for_timeout(500)
    assert get_unread_count(app) == 1
