"""The demo page during a consultation."""

from browser_support import ChatPanel
from playwright.sync_api import expect


def test_full_consultation_with_a_top_up(
    harness, page, patient, doctor, consultation_id
):
    expect(patient.header).to_contain_text("3 of 3 rounds left")
    expect(patient.header).to_contain_text("Closes in 48 hours")
    for rounds_left in (2, 1, 0):
        expect(patient.header).to_contain_text("Your turn")
        patient.send_text(f"Question {rounds_left}")
        expect(patient.header).to_contain_text("Doctor’s turn")
        expect(doctor.header).to_contain_text("Your turn")
        doctor.send_text(f"Answer {rounds_left}")
        expect(patient.header).to_contain_text(f"{rounds_left} of 3 rounds left")
    expect(patient.message_list.get_by_text("Used a round")).to_have_count(3)

    expect(patient.input).not_to_be_editable()
    expect(patient.input).to_have_accessible_description(
        "You have used all your rounds. Add more to keep asking."
    )
    doctor.send_text("One more thing")

    patient.get_button("Add 2 rounds").click()
    expect(doctor.message_list).to_contain_text("Added 2 rounds")
    expect(patient.header).to_contain_text("2 of 5 rounds left")
    patient.send_text("Thank you")

    doctor.get_button("End consultation").click()
    doctor.confirm("End consultation")
    bodies = [
        f"{kind} {rounds_left}"
        for rounds_left in (2, 1, 0)
        for kind in ("Question", "Answer")
    ]
    bodies += ["One more thing", "Thank you"]
    for panel in (patient, doctor):
        expect(panel.message_list).to_contain_text("Consultation ended by Doctor")
        expect(panel.input).not_to_be_editable()
        expect(panel.bodies).to_have_text(bodies)
    assert harness.get_stored_bodies(consultation_id) == bodies


def test_messages_are_unread_until_the_recipient_panel_has_focus(
    patient, doctor, consultation_id
):
    patient.send_text("Hello")
    patient.send_text("Anyone there?")
    expect(doctor.get_button(consultation_id)).to_contain_text("2 unread")
    expect(patient.statuses).to_have_text(["Sent", "Sent"])
    doctor.message_list.click()
    expect(patient.statuses).to_have_text(["Read", "Read"])
    expect(doctor.get_button(consultation_id)).not_to_contain_text("unread")


def test_free_message_spends_no_round(patient, doctor, consultation_id):
    free_label = "Free message"
    expect(patient.root.get_by_label(free_label)).to_be_hidden()
    patient.send_text("A rash")
    doctor.root.get_by_label(free_label).check()
    doctor.send_text("Since when?")
    expect(patient.message_list.locator(".tag")).to_have_text(["", "Free"])
    expect(doctor.header).to_contain_text("3 of 3 rounds left")
    expect(doctor.root.get_by_label(free_label)).not_to_be_checked()


def test_direct_messages_between_two_windows(harness, page, patient):
    page.goto(harness.get_demo_url("/patient"))
    doctor = ChatPanel(page.context.new_page(), "Doctor")
    doctor.page.goto(harness.get_demo_url("/doctor"))
    patient.get_button("Direct messages").click()
    patient.send_text("Is the clinic open?")
    expect(page.get_by_role("region")).to_have_count(1)
    expect(doctor.get_button("Direct messages")).to_contain_text("1 unread")
    doctor.get_button("Direct messages").click()
    doctor.send_text("Until six")
    expect(patient.bodies).to_have_text(["Is the clinic open?", "Until six"])
    expect(doctor.statuses).to_have_text(["Read"])
    expect(patient.header).to_contain_text("No budget")


def test_conversation_list_is_sorted_by_latest_message(harness, page, doctor):
    harness.open_consultation("older", asker="张三")
    page.goto(harness.get_demo_url("/doctor"))
    harness.open_consultation("newer", asker="auth0|123", unlimited=True)
    doctor.show_tab("Open")
    names = doctor.root.locator(".conversation-item .name")
    expect(names).to_have_text(["auth0|123", "张三", "Patient"])
    harness.send_messages("older", "张三", "doctor", *(str(n) for n in range(100)))
    expect(names).to_have_text(["张三", "auth0|123", "Patient"])
    expect(doctor.get_button("older")).to_contain_text("100 unread")
    doctor.get_button("older").click()
    expect(doctor.bodies.last).to_have_text("99")
    expect(doctor.bodies.first).to_be_in_viewport()
    doctor.get_button("Go to the latest message").click()
    expect(doctor.bodies.last).to_be_in_viewport()
    doctor.get_button("newer").click()
    expect(doctor.header).to_contain_text("Unlimited rounds")
    expect(doctor.bodies).to_have_count(0)


def test_expired_deadline_locks_the_composer(harness, page, patient):
    page.goto(harness.get_demo_url("/patient"))
    harness.open_consultation("brief", answer_within_seconds=2)
    patient.get_button("brief").click()
    expect(patient.message_list).to_contain_text(
        "Consultation closed without an answer"
    )
    expect(patient.input).not_to_be_editable()


def test_rejected_message_shows_the_error_and_can_be_retried(harness, page, patient):
    harness.open_consultation("strict", messages_per_turn=1)
    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("strict").click()
    patient.send_text("First")
    patient.submit_text("Second")
    patient.submit_text("Third")
    error_text = "Not sent: wait for an answer first."
    expect(patient.statuses).to_have_text(["Sent", error_text, error_text])
    expect(patient.live_region).to_have_text(error_text)
    patient.get_button("Discard").last.click()
    harness.send_messages("strict", "doctor", "patient", "Go on")
    patient.get_button("Try again").click()
    expect(patient.statuses).to_have_text(["Sent", "Sent"])
    assert harness.get_stored_bodies("strict") == ["First", "Go on", "Second"]


def test_erasing_a_conversation_removes_its_messages(
    harness, page, patient, doctor, consultation_id
):
    patient.send_text("Something private")
    expect(doctor.bodies).to_have_count(1)
    harness.call_api("DELETE", f"/v1/conversations/{consultation_id}")
    expect(doctor.message_list).to_contain_text("The messages were erased")
    expect(page.locator("body")).not_to_contain_text("Something private")
