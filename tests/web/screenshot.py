"""Runs a short consultation on the demo page and saves it as docs/screenshot.png."""

from tempfile import TemporaryDirectory

from browser_support import ChatPanel, launch_chromium
from harness import REPOSITORY_ROOT, Harness
from playwright.sync_api import expect, sync_playwright


def seed_conversations(harness):
    harness.open_consultation("consult-40", rounds=3)
    harness.send_messages(
        "consult-40", "patient", "doctor", "Can I run again after the sprain?"
    )
    harness.send_messages("consult-40", "doctor", "patient", "Yes, start gently.")
    harness.call_api("POST", "/v1/conversations/consult-40/close")
    for user in ("patient", "doctor"):
        harness.call_api(
            "POST", "/v1/conversations/consult-40/read", {"up_to": 3}, [user]
        )
    harness.open_consultation("consult-41", asker="patient-2")
    harness.send_messages(
        "consult-41", "patient-2", "doctor", "Hello", "My results are in."
    )
    for number in (43, 44):
        terms = {"asker": f"patient-{number}", "responder": None, "queue": "general"}
        harness.open_consultation(f"consult-{number}", **terms)


def run_consultation(harness, patient, doctor):
    harness.open_consultation("consult-42", responder=None, queue="general", rounds=2)
    patient.get_button("consult-42").click()
    patient.attach_files(("Blood test.pdf", "application/pdf", bytes(184_000)))
    patient.send_text("I have had a dry cough for four days.")
    note = {"author": "triage-bot", "body": "Non-smoker. Allergic to penicillin."}
    harness.post_action("consult-42", "notes", **note)
    harness.post_action("consult-42", "assign", responder="doctor")
    doctor.get_button("consult-42").click()
    doctor.root.get_by_label("Ask for free").check()
    doctor.send_text("Any fever or shortness of breath?")
    patient.send_text("Neither. It is worse at night.")
    doctor.send_text(
        "Your blood test is normal. It sounds like a cold, so rest and drink plenty."
    )
    patient.input.fill("When should I")
    expect(doctor.statuses.last).to_have_text("Read")
    # Typing indicators are throttled to one in 3 s.
    patient.page.wait_for_timeout(3100)
    patient.input.fill("When should I come in")
    expect(doctor.message_list).to_contain_text("is typing")


with (
    TemporaryDirectory() as data_directory,
    Harness(data_directory) as harness,
    sync_playwright() as playwright,
):
    size = {"width": 1440, "height": 880}
    page = (
        launch_chromium(playwright)
        .new_context(viewport=size, device_scale_factor=1.5)
        .new_page()
    )
    seed_conversations(harness)
    page.goto(harness.get_demo_url())
    run_consultation(harness, ChatPanel(page, "Patient"), ChatPanel(page, "Doctor"))
    page.mouse.move(0, 0)
    page.screenshot(path=REPOSITORY_ROOT / "docs/screenshot.png")
