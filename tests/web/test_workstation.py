"""The responder's tabs, queues, send modes, notes and voided rounds, and the reader's view."""

import pytest
from browser_support import ChatPanel, find_axe_violations, find_horizontal_overflows
from playwright.sync_api import expect


def open_with_question(harness, conversation, **terms):
    harness.open_consultation(conversation, **terms)
    asker = terms.get("asker", "patient")
    harness.send_messages(conversation, asker, None, f"Question in {conversation}")


def get_state(harness, conversation):
    return harness.call_api("GET", f"/v1/conversations/{conversation}")


def test_responder_starts_on_needs_reply_with_the_longest_wait_first(app, page, chat):
    harness = app.harness
    for conversation in ("oldest", "invited", "answered", "newest"):
        open_with_question(harness, conversation)
    harness.send_messages("oldest", "patient", None, "Hello again")
    harness.send_messages("answered", "doctor", None, "Rest")
    question = {"free": True, "invites_reply": True}
    harness.send_messages("invited", "doctor", None, "Any fever?", **question)
    for number in range(55):
        harness.open_consultation(f"closed-{number}")
        harness.call_api("POST", f"/v1/conversations/closed-{number}/close")
    page.goto(app.get_url("doctor"))
    expect(chat.list_ids).to_have_text(["oldest", "newest"])
    expect(chat.get_button("oldest")).to_contain_text("Waiting under a minute")
    expect(chat.get_button("oldest")).to_contain_text("Closes in 48 hours")
    tabs = chat.root.get_by_role("tab")
    expect(tabs).to_have_text(["Needs reply 2", "Open 4", "Closed"])

    harness.send_messages("answered", "patient", None, "And sport?")
    harness.send_messages("invited", "patient", None, "No fever")
    expect(chat.list_ids).to_have_text(["oldest", "invited", "newest", "answered"])
    chat.select("oldest")
    chat.send_text("An answer")
    expect(tabs.first).to_have_text("Needs reply 3")
    chat.select("newest")
    expect(chat.list_ids).to_have_text(["invited", "newest", "answered"])

    tabs.first.press("ArrowLeft")
    expect(chat.list_ids.first).to_have_text("closed-54")
    chat.list_ids.last.scroll_into_view_if_needed()
    expect(chat.list_ids).to_have_count(55)


def test_unread_count_covers_500_open_consultations_and_renders_50(app, page, chat):
    for number in range(510):
        open_with_question(app.harness, f"order-{number}", asker=f"patient-{number}")
    page.goto(app.get_url("doctor"))
    expect(chat.root.get_by_role("tab").first).to_have_text("Needs reply 510")
    assert page.evaluate("receivedEvents") == [["chat-unread", {"unread": 510}]]
    expect(chat.list_ids).to_have_count(50)
    expect(chat.list_ids.first).to_have_text("order-0")


def test_responder_claims_from_a_queue_and_the_asker_sees_the_position(app, page, chat):
    harness = app.harness
    open_with_question(harness, "first", asker="other", responder=None, queue="skin")
    open_with_question(harness, "second", responder=None, queue="skin")
    patient = ChatPanel(page.context.new_page())
    page.context.clock.install()
    patient.page.goto(app.get_url(conversation="second"))
    expect(patient.root).to_contain_text("You are number 2 in the queue")

    token = harness.get_token("doctor", "--queue", "skin")
    page.goto(app.get_url(token=token))
    queues = chat.root.get_by_role("list", name="Queues")
    expect(queues).to_contain_text("2 waiting")
    chat.get_button("Next patient").click()
    expect(chat.bodies).to_have_text(["Question in first"])
    expect(queues).to_contain_text("1 waiting")
    page.context.clock.fast_forward(15_000)
    expect(patient.root).to_contain_text("You are number 1 in the queue")

    chat.get_button("Next patient").click()
    expect(patient.message_list).to_contain_text("Dr Lin joined")
    expect(chat.bodies).to_have_text(["Question in second"])
    expect(queues).to_contain_text("Nobody waiting")
    chat.get_button("Next patient").click()
    expect(chat.root.get_by_role("alert")).to_have_text("Nobody waiting")


def test_cost_hint_matches_the_rounds_that_the_server_spends(app, page, chat):
    def answer(text, expected_hint, expected_rounds_used):
        expect(chat.root.locator(".mode-hint")).to_have_text(expected_hint)
        chat.send_text(text)
        assert get_state(app.harness, "order")["rounds_used"] == expected_rounds_used

    def receive(text):
        app.harness.send_messages("order", "patient", None, text)
        expect(chat.bodies.last).to_have_text(text)

    def ask(text, expected_rounds_used):
        chat.root.get_by_label("Ask for free").check()
        hint = "Uses no round, and patient can always reply"
        answer(text, hint, expected_rounds_used)

    app.harness.open_consultation("order", rounds=3)
    page.goto(app.get_url("doctor", conversation="order"))
    answer("Hello", "Uses no round", 0)
    ask("What is wrong?", 0)
    receive("A cough")
    answer("The first answer", "Uses 1 round, leaving 2", 1)
    answer("The same turn", "Uses no round", 1)
    ask("Any allergies?", 1)
    receive("None")
    answer("After an invited reply", "Uses no round", 1)
    receive("Can I work?")
    ask("Which job?", 1)
    receive("Teacher")
    answer("After an earlier question", "Uses 1 round, leaving 1", 2)


def test_note_is_hidden_from_the_asker(harness, page, patient, doctor, consultation_id):
    patient.send_text("A rash")
    typing_requests = []
    page.route("**/typing", lambda route: typing_requests.append(route.continue_()))
    doctor.root.get_by_role("radio", name="Private note").check()
    expect(doctor.root).to_contain_text("Patient cannot see this note")
    doctor.submit_text("Secret one")
    doctor.submit_text("Secret two")
    notes = doctor.message_list.locator(".note[data-seq] .body")
    expect(notes).to_have_text(["Secret one", "Secret two"])
    assert typing_requests == []
    assert find_axe_violations(page) == []
    doctor.get_button("Withdraw").first.click()
    doctor.confirm("Withdraw")
    expect(notes).to_have_text(["Secret two"])

    doctor.root.get_by_role("radio", name="Answer").check()
    harness.call_api("POST", f"/v1/conversations/{consultation_id}/close")
    doctor.get_button("Add a note").click()
    doctor.submit_text("Secret three")
    expect(notes).to_have_text(["Secret two", "Secret three"])
    expect(patient.message_list).to_contain_text("Consultation ended")
    expect(patient.bodies).to_have_text(["A rash"])
    expect(patient.message_list.locator(".note")).to_have_count(0)
    for text in ("Secret", "withdrawn"):
        expect(patient.root).not_to_contain_text(text)
    assert get_state(harness, consultation_id)["rounds_used"] == 0


@pytest.mark.parametrize("returns_round", [True, False])
def test_withdrawing_an_answer_can_return_its_round(app, page, chat, returns_round):
    open_with_question(app.harness, "order", rounds=3)
    page.goto(app.get_url("doctor", conversation="order"))
    chat.send_text("For another patient")
    chat.get_message("For another patient").hover()
    chat.get_button("Withdraw").click()
    chat.root.get_by_label("Return the round").set_checked(returns_round)
    chat.confirm("Withdraw")
    expect(chat.message_list).to_contain_text("This message was withdrawn")
    expect(chat.header).to_contain_text(f"{3 if returns_round else 2} of 3 rounds left")
    hint = "Uses 1 round, leaving 2" if returns_round else "Uses no round"
    expect(chat.root.locator(".mode-hint")).to_have_text(hint)
    voided_event = chat.message_list.get_by_text("A round was returned")
    expect(voided_event).to_have_count(int(returns_round))


def test_corrections_and_retractions_name_their_target_by_id(app, page, chat):
    open_with_question(app.harness, "order")
    app.harness.send_messages("order", "doctor", None, "Take 500 mg", id="dose")
    page.goto(app.get_url("doctor", conversation="order"))
    chat.get_message("Take 500 mg").hover()
    chat.get_button("Correct").click()
    with page.expect_request("**/v1/messages") as request:
        chat.send_text("Take 50 mg")
    [correction] = request.value.post_data_json["messages"]
    assert (correction["replaces_id"], correction.get("replaces")) == ("dose", None)
    chat.get_message("Take 50 mg").hover()
    chat.get_button("Withdraw").click()
    with page.expect_request("**/retract") as request:
        chat.confirm("Withdraw")
    assert request.value.post_data_json == {"message_id": correction["id"]}
    expect(chat.bodies).to_have_text(["Question in order"])


def test_chat_select_reports_each_change_of_selection(app, page, chat):
    open_with_question(app.harness, "first", asker="anna")
    open_with_question(app.harness, "second", asker="ben")
    page.goto(app.get_url("doctor"))
    chat.run_script(
        """window.selections = [];
        document.addEventListener('chat-select', ({ detail }) =>
            selections.push([detail.conversation, chat.selectedConversation?.asker ?? null]))"""
    )
    chat.select("first")
    chat.send_text("Hello")
    chat.run_script("return chat.select('second')")
    app.harness.post_action("second", "assign", responder="other", replaces="doctor")
    expect(chat.root).to_contain_text("This conversation is not available")
    expected = [["first", "anna"], ["second", "ben"], [None, None]]
    assert page.evaluate("selections") == expected


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_reader_sees_queues_waits_and_notes_at_360_px(app, page, chat, lang):
    harness = app.harness
    open_with_question(harness, "assigned")
    harness.post_action("assigned", "notes", author="triage-bot", body="Low risk")
    open_with_question(harness, "queued", responder=None, queue="skin")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(app.get_url(token=harness.get_token("support", "--read"), lang=lang))
    expect(chat.list_ids).to_have_text(["assigned", "queued"])
    assert find_axe_violations(page) == []
    chat.root.locator(".queues button").click()
    expect(chat.list_ids).to_have_text(["queued"])
    chat.root.get_by_role("tab").first.click()
    chat.select("assigned")
    expect(chat.bodies).to_have_text(["Question in assigned", "Low risk"])
    assert find_horizontal_overflows(page) == []
    assert get_state(harness, "assigned")["participants"]["doctor"]["unread"] == 1
