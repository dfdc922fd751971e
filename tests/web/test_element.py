"""<chat-rounds> in a host app: attributes, properties, events and styling."""

import time

import pytest
from browser_support import find_axe_violations, find_horizontal_overflows
from host_app import CONVERSATION_ID, NIGHT_DOCTOR, PATIENT
from playwright.sync_api import expect


def test_single_conversation_uses_host_profiles_and_isolates_styles(app, page, chat):
    app.harness.open_consultation("order")
    app.harness.open_consultation("other")
    page.goto(app.get_url(conversation="order"))
    chat.send_text("Hello")
    app.harness.send_messages("other", "doctor", "patient", "Not for this element")
    app.harness.send_messages("order", "doctor", "patient", "Good morning")
    expect(chat.bodies).to_have_text(["Hello", "Good morning"])
    expect(chat.root).not_to_contain_text("Not for this element")
    expect(chat.root.get_by_role("navigation")).to_have_count(0)
    expect(chat.header).to_contain_text("Dr Lin")
    expect(chat.header.locator(".avatar img")).to_have_js_property("complete", True)

    expect(chat.bodies.first).to_have_css("background-color", "rgb(150, 30, 90)")
    expect(chat.bodies.last).to_have_css("color", "rgb(23, 32, 44)")
    expect(chat.bodies.last).to_have_css("text-transform", "none")
    expect(chat.bodies.last).to_have_css("font-style", "normal")
    expect(page.locator("main > .visually-hidden")).to_have_css("position", "static")


def test_top_up_and_unread_events_are_dispatched(app, page, chat):
    app.harness.open_consultation("order", rounds=0)
    app.harness.send_messages("order", "doctor", "patient", "One", "Two")
    page.goto(app.get_url())
    chat.get_button("order").click()
    expect(chat.input).not_to_be_editable()
    expect(chat.get_button("order")).not_to_contain_text("unread")
    expect(chat.get_button("Add rounds")).to_be_hidden()
    chat.run_script("chat.toggleAttribute('top-up')")
    chat.get_button("Add rounds").click()
    assert page.evaluate("receivedEvents") == [
        ["chat-unread", {"unread": 2}],
        ["chat-unread", {"unread": 0}],
        ["chat-top-up", {"conversation": "order", "rounds": 0}],
    ]
    app.harness.post_action("order", "grants", rounds=1)
    expect(chat.input).to_be_editable()


def test_custom_message_is_rendered_and_removed_on_erase(app, page, chat):
    app.harness.open_consultation("order")
    page.goto(app.get_url("doctor", conversation="order"))
    expect(chat.message_list).to_contain_text("Consultation opened")
    chat.run_script(
        """chat.client.send({ to: 'patient', conversation: 'order' },
            { type: 'prescription', data: { drug: 'ibuprofen' } }, { type: 'survey', data: { n: 1 } })""",
    )
    card = page.get_by_text("Rx ibuprofen")
    expect(card).to_have_css("border-top-color", "rgb(0, 90, 0)")
    expect(card).to_be_in_viewport()
    expect(chat.bodies).to_have_text(["[survey]"])
    app.harness.call_api("DELETE", "/v1/conversations/order")
    expect(card).to_have_count(0)


def test_chinese_locale_and_string_overrides(app, page, chat):
    app.harness.open_consultation("order", rounds=2)
    page.goto(app.get_url(conversation="order", lang="zh_CN"))
    expect(chat.header).to_contain_text("剩余 2 次，共 2 次")
    expect(chat.header).to_contain_text("48小时后结束")
    chat.root.get_by_role("textbox").fill("草稿")
    chat.run_script("chat.words = { send: '提交', subtitle: () => '皮肤科' }")
    expect(chat.get_button("提交")).to_be_visible()
    expect(chat.header).to_contain_text("皮肤科")
    expect(chat.root.get_by_role("textbox")).to_have_value("草稿")


def test_reassigning_every_property_preserves_ui_state(app, page, chat):
    render_script = """chat.token = () => argument.token; chat.words = { messageTo: (name) => name };
        chat.people = () => ({ name: argument.name }); chat.renderMessage = () => null"""
    token = app.harness.get_token("patient")
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    chat.run_script(render_script, {"token": token, "name": "Loading"})
    chat.attach_files(("results.txt", "text/text_without_links", b"Normal"))
    chat.run_script(render_script, {"token": token, "name": "Dr Wu"})
    expect(chat.header).to_contain_text("Dr Wu")
    expect(chat.get_button("Remove results.txt")).to_be_visible()
    expect(chat.input).to_be_focused()


def test_only_http_urls_are_linked_without_trailing_punctuation(app, page, chat):
    links = {
        "See https://a.test/x?y=1&z=2.": "https://a.test/x?y=1&z=2",
        "(www.b.test/Cough_(sign))": "https://www.b.test/Cough_(sign)",
        "请看https://c.test/a这个，好吗": "https://c.test/a",
        "https://d.test/wiki/咳嗽。": "https://d.test/wiki/咳嗽",
        'https://e.test/"onclick="x': "https://e.test/",
    }
    text_without_links = "javascript:alert(1) data:text/html,x https://... www.."
    app.harness.open_consultation("order")
    app.harness.send_messages("order", "doctor", "patient", *links, text_without_links)
    page.goto(app.get_url(conversation="order"))
    expect(chat.bodies).to_have_text([*links, text_without_links])
    anchors = chat.message_list.get_by_role("link").all()
    assert [a.get_attribute("href") for a in anchors] == list(links.values())
    assert {a.get_attribute("rel") for a in anchors} == {"noopener noreferrer"}


def test_loading_earlier_pages_preserves_the_scroll_position(app, page, chat):
    app.harness.open_consultation("long")
    for start in (0, 80, 160):
        bodies = (f"#{n}." for n in range(start, start + 80))
        app.harness.send_messages("long", "patient", "doctor", *bodies)
    page.goto(app.get_url(conversation="long"))
    expect(chat.get_message("#239.")).to_be_in_viewport()
    expect(chat.bodies).to_have_count(100)

    chat.message_list.evaluate("(log) => log.scrollTo(0, 0)")
    expect(chat.bodies).to_have_count(200)
    expect(chat.get_message("#140.")).to_be_in_viewport()
    app.harness.send_messages("long", "doctor", "patient", "New")
    expect(chat.bodies).to_have_count(201)
    expect(chat.get_message("#140.")).to_be_in_viewport()
    assert page.evaluate("receivedEvents") == [["chat-unread", {"unread": 1}]]

    chat.message_list.evaluate("(log) => log.scrollTo(0, 0)")
    expect(chat.message_list).to_contain_text("Consultation opened")
    chat.get_button("Go to the latest message").click()
    expect(chat.get_message("New")).to_be_in_viewport()
    page.wait_for_function("() => receivedEvents.length === 2")


def test_date_separator_updates_after_midnight(app, page, chat):
    app.harness.open_consultation("order")
    page.clock.set_fixed_time(time.time())
    page.goto(app.get_url(conversation="order"))
    expect(chat.message_list.locator(".separator.date")).to_have_text(["Today"])
    page.clock.set_fixed_time(time.time() + 86_400)
    chat.send_text("Hello")
    expect(chat.message_list.locator(".separator.date")).to_have_text(["Yesterday"])


def test_hidden_element_marks_nothing_as_read(app, page, chat):
    app.harness.open_consultation("order")
    app.harness.send_messages("order", "doctor", "patient", "Hello")
    page.goto(app.get_url(conversation="order", hidden=""))
    expect(page.get_by_text("Hello", exact=True)).to_be_attached()
    page.wait_for_timeout(300)
    assert page.evaluate("receivedEvents") == [["chat-unread", {"unread": 1}]]
    chat.run_script("chat.hidden = false")
    page.wait_for_function("() => receivedEvents.length === 2")


def test_different_user_token_clears_the_previous_user_data(app, page, chat):
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    chat.send_text("Confidential")
    chat.input.fill("A private draft")
    chat.run_script("chat.token = argument", app.harness.get_token("doctor"))
    expect(chat.root.get_by_label("Free message")).to_be_visible()
    expect(chat.input).to_have_value("")
    chat.run_script("chat.token = argument", app.harness.get_token("stranger"))
    expect(chat.root).to_contain_text("This conversation is not available")
    expect(chat.root).not_to_contain_text("Confidential")


def test_conversation_list_is_paginated(app, page, chat):
    page.goto(app.get_url())
    expect(chat.root).to_contain_text("No conversations yet")
    for number in range(55):
        app.harness.open_consultation(f"order-{number}")
    page.reload()
    expect(chat.root.locator(".conversation-item")).to_have_count(50)
    chat.list_ids.last.scroll_into_view_if_needed()
    expect(chat.root.locator(".conversation-item")).to_have_count(55)
    expect(chat.get_button("Show more")).to_be_hidden()


@pytest.mark.parametrize(
    ("user", "scheme"), [(PATIENT, "light"), (NIGHT_DOCTOR, "dark")], ids=len
)
def test_layout_at_360_px_has_no_overflow_or_axe_violation(
    app, page, chat, user, scheme
):
    app.seed_sample_consultation()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(app.get_url(user, **{"top-up": ""}))
    chat.run_script("chat.style.colorScheme = argument", scheme)
    chat.run_script("chat.style.setProperty('--chat-accent', 'initial')")
    if user == NIGHT_DOCTOR:
        chat.show_tab("Open")
    expect(chat.get_button(CONVERSATION_ID)).to_be_in_viewport(ratio=1)
    assert find_axe_violations(page) == []
    chat.get_button(CONVERSATION_ID).click()
    expect(chat.message_list).to_contain_text("Take 50 mg")
    for name in ("End consultation", "Back to the list", "Attach files", "Send"):
        expect(chat.get_button(name)).to_be_in_viewport(ratio=1)
    assert find_horizontal_overflows(page) == []
    assert find_axe_violations(page) == []
