"""A draft keeps its text, send options, attachments and correction target."""

import pytest
from playwright.sync_api import expect

TEXT_FILE = ("results.txt", "text/plain", b"Normal")


@pytest.fixture
def doctor_chat(app, page, chat):
    """The doctor's element with two questions, of which `first` is selected."""
    for conversation in ("first", "second"):
        app.harness.open_consultation(conversation, rounds=3)
        app.harness.send_messages(conversation, "patient", "doctor", "A question")
    page.goto(app.get_url("doctor"))
    chat.show_tab("Open")
    chat.select("first")
    return chat


@pytest.mark.parametrize("interruption", ["switch", "reload", "language"])
def test_free_option_stays_with_the_draft(app, page, doctor_chat, interruption):
    chat = doctor_chat
    chat.root.get_by_label("Ask for free").check()
    chat.input.fill("Since when?")
    if interruption == "switch":
        chat.select("second")
        expect(chat.root.get_by_label("Free message")).not_to_be_checked()
        chat.select("first")
    elif interruption == "reload":
        page.reload()
    else:
        chat.run_script("chat.lang = 'en-GB'")
    expect(chat.input).to_have_value("Since when?")
    chat.input.press("Enter")
    expect(chat.get_message("Since when?")).to_contain_text("Reply invited")
    expect(chat.header).to_contain_text("3 of 3 rounds left")


def test_correction_survives_a_switch_and_a_reload(app, page, doctor_chat):
    chat = doctor_chat
    chat.send_text("Take 500 mg")
    chat.input.fill("An ordinary draft")
    chat.get_message("Take 500 mg").hover()
    chat.get_button("Correct").click()
    chat.input.fill("Take 50 mg")
    chat.select("second")
    expect(chat.input).to_have_value("")
    chat.select("first")
    page.reload()
    expect(chat.input).to_have_value("Take 50 mg")
    chat.input.press("Enter")
    expect(chat.bodies).to_have_text(["A question", "Take 50 mg"])
    expect(chat.input).to_have_value("An ordinary draft")


def test_erasing_a_conversation_discards_the_correction_text(app, page, doctor_chat):
    chat = doctor_chat
    chat.send_text("Take 500 mg")
    chat.get_message("Take 500 mg").hover()
    chat.get_button("Correct").click()
    app.harness.call_api("DELETE", "/v1/conversations/first")
    expect(chat.input).to_have_value("")
    assert "500 mg" not in page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.parametrize(
    "script",
    [
        "document.body.prepend(chat)",
        "chat.remove(); setTimeout(() => document.body.append(chat), 100)",
        "chat.words = { send: 'Send now' }",
    ],
    ids=["move", "detach", "words"],
)
def test_attachment_survives_dom_and_property_changes(app, doctor_chat, script):
    chat = doctor_chat
    chat.attach_files(TEXT_FILE)
    chat.input.fill("Attached")
    chat.run_script(script)
    expect(chat.get_button("Remove results.txt")).to_be_visible()
    chat.input.press("Enter")
    expect(chat.get_button("Download results.txt")).to_be_visible()


def test_upload_resumes_after_the_element_is_reattached(app, page, doctor_chat):
    chat = doctor_chat
    page.route(f"{app.harness.url}/files/**", lambda route: route.abort())
    chat.attach_files(TEXT_FILE)
    chat.submit_text("Attached")
    expect(chat.message_list.get_by_role("progressbar")).to_be_visible()
    chat.run_script("window.detached = chat; chat.remove()")
    page.unroute_all()
    page.evaluate("document.body.append(detached)")
    expect(chat.get_button("Download results.txt")).to_be_visible()


def test_reload_reports_the_attachments_that_it_lost(page, doctor_chat):
    doctor_chat.attach_files(TEXT_FILE)
    page.reload()
    expect(doctor_chat.input).to_have_accessible_description(
        "Attach again: results.txt"
    )
