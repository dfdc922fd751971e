"""Each message is stored and displayed exactly once across reloads, restarts and lost responses."""

import shutil

from playwright.sync_api import expect


def test_server_restart_during_sends(harness, patient, doctor, consultation_id):
    patient.send_text("Before")
    harness.kill()
    patient.submit_text("During 1")
    patient.submit_text("During 2")
    expect(patient.statuses).to_have_text(["Sent", "Sending…", "Sending…"])
    expect(patient.root).to_contain_text("Reconnecting…")
    harness.start()
    expect(doctor.bodies).to_have_count(3)
    doctor.send_text("After")

    bodies = ["Before", "During 1", "During 2", "After"]
    for panel in (patient, doctor):
        expect(panel.bodies).to_have_text(bodies)
        expect(panel.header).to_contain_text("2 of 3 rounds left")
        expect(panel.root.locator(".connection")).to_have_text("Connected")
    assert harness.get_stored_bodies(consultation_id) == bodies


def test_reload_resends_pending_messages_once(
    harness, page, patient, doctor, consultation_id
):
    def drop_response(route):
        route.fetch()
        route.abort()

    page.route("**/v1/messages", lambda route: route.abort())
    # The route that is registered last takes precedence.
    page.route("**/v1/messages", drop_response, times=1)
    patient.submit_text("Stored, unconfirmed")
    expect(doctor.bodies).to_have_count(1)
    patient.submit_text("Never arrived")
    patient.input.fill("Half a thought")
    page.goto("about:blank")
    page.unroute_all()
    page.goto(harness.get_demo_url())

    bodies = ["Stored, unconfirmed", "Never arrived"]
    expect(patient.statuses).to_have_text(["Sent", "Sent"])
    expect(patient.input).to_have_value("Half a thought")
    page.reload()
    for panel in (patient, doctor):
        expect(panel.bodies).to_have_text(bodies)
    assert harness.get_stored_bodies(consultation_id) == bodies


def test_server_restart_with_an_empty_data_directory(
    harness, page, patient, doctor, consultation_id
):
    patient.send_text("Soon gone")
    expect(doctor.bodies).to_have_count(1)
    harness.stop()
    shutil.rmtree(harness.env["CHAT_ROUNDS_DATA"])
    harness.start()
    expect(patient.root).to_contain_text("Sign in as the patient")
    page.goto(harness.get_demo_url())
    doctor.show_tab("Open")
    for panel in (patient, doctor):
        expect(panel.get_button("Direct messages")).to_be_visible()
        expect(panel.get_button(consultation_id)).to_have_count(0)
    patient.get_button("New consultation").click()
    patient.send_text("Anew")
    expect(doctor.bodies).to_have_text(["Anew"])


def test_hidden_tab_stops_polling_and_catches_up(harness, page, patient):
    harness.open_consultation("away")
    page.route("**/v1/sockets", lambda route: route.fulfill(status=404))
    page.add_init_script(
        "Object.defineProperty(document, 'hidden', { value: true, writable: true })"
    )
    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("away").click()
    expect(patient.message_list).to_contain_text("Consultation opened")
    harness.send_messages("away", "doctor", "patient", "Ends the poll under way")
    expect(patient.bodies).to_have_count(1)
    harness.send_messages("away", "doctor", "patient", "Waits")
    page.wait_for_timeout(500)
    assert patient.bodies.count() == 1
    expect(patient.get_button("away")).to_contain_text("unread")

    page.evaluate(
        "document.hidden = false; document.dispatchEvent(new Event('visibilitychange'))"
    )
    expect(patient.bodies).to_have_count(2)
    expect(patient.get_button("away")).not_to_contain_text("unread")


def test_reused_conversation_id_shows_no_old_messages(harness, page, patient):
    harness.open_consultation("reused")
    harness.open_consultation("busy")
    page.goto(harness.get_demo_url("/patient"))
    patient.get_button("reused").click()
    patient.send_text("Old")
    harness.call_api("POST", "/v1/conversations/reused/close")
    expect(patient.input).not_to_be_editable()
    harness.call_api("PATCH", "/v1/policy", {"retention_seconds": 1})
    headers = {"Authorization": f"Bearer {harness.get_token('patient')}"}
    for _ in range(300):
        response = harness.send_request(
            "GET", "/v1/conversations/reused", None, headers
        )
        if response.status == 404:
            break
        # Advances the page's cursor, so that retention causes no `reset` and reload.
        harness.send_messages("busy", "doctor", "patient", "Ping")
        page.wait_for_timeout(100)
    harness.call_api("PATCH", "/v1/policy", {"retention_seconds": 3600})
    harness.open_consultation("reused")
    expect(patient.input).to_be_editable()
    patient.send_text("New")
    expect(patient.bodies).to_have_text(["New"])
