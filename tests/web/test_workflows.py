"""Typing indicators, queues, reassignment, retraction and correction on the demo page."""

from browser_support import ChatPanel, find_axe_violations, wait_until
from playwright.sync_api import expect


def test_typing_indicator_clears_on_a_pushed_message_without_a_request(
    harness, page, patient
):
    harness.open_consultation("order")
    doctor = ChatPanel(page.context.new_page(), "Doctor")
    frames = []
    doctor.page.on(
        "websocket", lambda ws: ws.on("framereceived", lambda text: frames.append(text))
    )
    doctor.page.goto(harness.get_demo_url("/doctor"))
    wait_until(doctor.page, lambda: frames)
    doctor.show_tab("Open")
    doctor.get_button("order").click()
    expect(doctor.message_list).to_contain_text("Consultation opened")
    requests = []
    doctor.page.on("request", lambda request: requests.append(request.url))

    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("order").click()
    patient.input.fill("Hello")
    expect(doctor.message_list).to_contain_text("Patient is typing…")
    patient.input.press("Enter")
    expect(doctor.bodies).to_have_text(["Hello"])
    assert "typing" not in doctor.message_list.inner_text()
    expect(patient.statuses).to_have_text(["Read"])
    assert requests == [f"{harness.url}/v1/conversations/order/read"]


def test_online_event_recovers_a_lost_frame(harness, page, patient):
    delivered, dropped = [], []

    def drop_one_frame(socket):
        def forward_frame(frame):
            if "Lost" in frame and not dropped:
                dropped.append(frame)
            else:
                delivered.append(frame)
                socket.send(frame)

        socket.connect_to_server().on_message(forward_frame)

    harness.open_consultation("order")
    page.route_web_socket(lambda _: True, drop_one_frame)
    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("order").click()
    expect(patient.message_list).to_contain_text("Consultation opened")
    wait_until(page, lambda: delivered)
    harness.send_messages("order", "doctor", "patient", "Lost")
    wait_until(page, lambda: dropped)
    expect(patient.bodies).to_have_count(0)
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(patient.bodies).to_have_text(["Lost"])


def test_queued_consultation_is_assigned_and_reassigned(harness, page, patient, doctor):
    supervisor = ChatPanel(page.context.new_page(), "Supervisor")
    supervisor.page.goto(harness.get_demo_url("/supervisor"))
    queue = supervisor.root.locator(".conversation-items")
    supervisor.get_button("Add a patient to the queue").click()
    supervisor.root.locator(".queues button").click()
    page.goto(harness.get_demo_url())
    patient.get_button("consult-").click()
    expect(patient.header).to_contain_text("In the queue")
    patient.send_text("My ear hurts")
    expect(queue).to_contain_text("My ear hurts")
    expect(queue).to_contain_text("Waiting under a minute")
    supervisor.get_button("consult-").click()
    assert find_axe_violations(supervisor.page) == []

    supervisor.get_button("Give to Doctor").click()
    expect(queue).to_be_empty()
    expect(patient.message_list).to_contain_text("Doctor joined")
    doctor.get_button("consult-").click()
    doctor.send_text("Use drops")
    assert find_axe_violations(page) == []

    supervisor.get_button("Give to Night doctor").click()
    expect(patient.message_list).to_contain_text(
        "Handed over from Doctor to Night doctor"
    )
    expect(patient.get_message("Use drops").locator(".author")).to_have_text("Doctor")
    expect(doctor.get_button("consult-")).to_have_count(0)
    expect(doctor.root).not_to_contain_text("Use drops")
    patient.send_text("Which drops?")
    expect(supervisor.message_list).to_contain_text("Which drops?")

    supervisor.get_button("Give to Doctor").click()
    expect(doctor.bodies).to_have_text(["My ear hurts", "Use drops", "Which drops?"])
    expect(supervisor.header).to_contain_text("Doctor’s turn")
    supervisor.get_button("Back to the queue").click()
    expect(patient.message_list).to_contain_text(
        "Waiting for the next available doctor"
    )
    expect(queue).to_contain_text("Which drops?")


def test_message_is_retracted_by_keyboard(page, patient, doctor, consultation_id):
    patient.send_text("Meant for somebody else")
    patient.send_text("Sorry")
    expect(doctor.bodies).to_have_count(2)
    patient.message_list.focus()
    for key in ("ArrowUp", "ArrowUp", "Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    for panel in (patient, doctor):
        expect(panel.message_list).to_contain_text("This message was withdrawn")
    expect(page.locator("body")).not_to_contain_text("Meant for somebody else")
    expect(doctor.get_button(consultation_id)).to_contain_text("1 unread")
    expect(patient.message_list).to_be_focused()


def test_message_is_corrected_after_closing(
    harness, page, patient, doctor, consultation_id
):
    patient.send_text("How much?")
    doctor.send_text("Take 500 mg")
    harness.call_api("POST", f"/v1/conversations/{consultation_id}/close")
    expect(doctor.input).not_to_be_editable()
    doctor.get_message("Take 500 mg").hover()
    doctor.get_button("Correct").click()
    expect(doctor.input).to_have_value("Take 500 mg")
    doctor.send_text("Take 50 mg")
    expect(patient.bodies).to_have_text(["How much?", "Take 50 mg"])
    expect(patient.get_message("Take 50 mg")).to_contain_text("Correction")
    expect(patient.header).to_contain_text("1 round used")
    expect(page.locator("body")).not_to_contain_text("500 mg")
    expect(doctor.input).not_to_be_editable()


def test_invited_reply_is_allowed_with_no_rounds_left(harness, page, patient, doctor):
    harness.open_consultation("order", rounds=1)
    page.goto(harness.get_demo_url())
    doctor.show_tab("Open")
    for panel in (patient, doctor):
        panel.get_button("order").click()
    patient.send_text("A rash")
    doctor.send_text("Try this cream")
    expect(patient.input).not_to_be_editable()
    doctor.root.get_by_label("Ask for free").check()
    doctor.send_text("Any allergies?")
    expect(patient.input).to_have_accessible_description(
        "Doctor has invited a reply, so you can write again."
    )
    patient.send_text("Penicillin")
    doctor.send_text("Then it is safe")
    expect(patient.input).not_to_be_editable()
    tags = ["", "Used a round", "Reply invited", "", ""]
    expect(patient.message_list.locator(".tag")).to_have_text(tags)


def test_notices_and_the_expiry_reminder_are_displayed(harness, page, patient):
    harness.open_consultation("order", ttl_seconds=600, remind_before_seconds=599)
    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("order").click()
    expect(patient.message_list).to_contain_text("This consultation closes soon")
    harness.post_action("order", "notices", author="triage-bot", body="<b>Call 112</b>")
    expect(patient.message_list.locator(".notice")).to_contain_text("triage-bot")
    expect(patient.live_region).to_have_text("triage-bot: <b>Call 112</b>")
    harness.call_api("POST", "/v1/conversations/order/retract", {"seq": 3})
    expect(patient.message_list.locator(".notice")).to_contain_text("withdrawn")
    expect(patient.root).not_to_contain_text("Call 112")


def test_erased_user_name_and_messages_are_removed(harness, page, doctor):
    harness.open_consultation("order", asker="张三")
    harness.send_messages("order", "张三", "doctor", "Something private")
    page.goto(harness.get_demo_url("/doctor"))
    doctor.get_button("order").click()
    expect(doctor.bodies).to_have_count(1)
    harness.call_api("PUT", "/v1/erasures/request-1", {"user": "张三"})
    expect(doctor.header).to_contain_text("Deleted user")
    expect(doctor.root).not_to_contain_text("张三")
    expect(doctor.root).not_to_contain_text("Something private")


def test_supervisor_lists_every_queued_consultation_by_wait_time(harness, page):
    queued_ids = [f"order-{number}" for number in range(9, 150, 10)]
    for number in range(150):
        conversation = f"order-{number}"
        terms = {"responder": None, "queue": "general"} if number % 10 == 9 else {}
        harness.open_consultation(conversation, **terms)
    page.goto(harness.get_demo_url("/supervisor"))
    supervisor = ChatPanel(page, "Supervisor")
    expect(supervisor.root).to_contain_text("15 waiting")
    supervisor.root.locator(".queues button").click()
    expect(supervisor.list_ids).to_have_text(queued_ids)
    supervisor.show_tab("Open")
    expect(supervisor.list_ids).to_have_count(50)
    # A scroll adds one page or more, depending on how long the end of the list stays visible.
    while (row_count := supervisor.list_ids.count()) < 150:
        supervisor.root.locator(".sidebar-content:visible").evaluate(
            "list => list.scrollTo(0, list.scrollHeight)"
        )
        expect(supervisor.list_ids.nth(row_count)).to_be_attached()
    expect(supervisor.list_ids).to_have_count(150)
