"""HTML escaping, input methods, keyboard navigation, screen readers and small screens."""

import pytest
from browser_support import find_horizontal_overflows
from playwright.sync_api import expect

MARKUP = """<img src=x onerror="document.title='run'"> &amp; <b>bold</b>"""


def test_html_is_rendered_as_text(harness, page, patient, doctor, consultation_id):
    patient.send_text(MARKUP)
    expect(doctor.bodies).to_have_text([MARKUP])
    expect(doctor.get_button(consultation_id)).to_contain_text(MARKUP)
    harness.open_consultation("odd-name", asker=MARKUP)
    doctor.show_tab("Open")
    doctor.get_button("odd-name").click()
    expect(doctor.header).to_contain_text(MARKUP)
    expect(page.locator("img[src=x], b")).to_have_count(0)
    assert page.title() == "chat-rounds"


def test_enter_during_ime_composition_does_not_send(
    harness, page, patient, consultation_id
):
    cdp = page.context.new_cdp_session(page)
    patient.input.focus()
    cdp.send(
        "Input.imeSetComposition",
        {"text": "tou", "selectionStart": 3, "selectionEnd": 3},
    )
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    cdp.send("Input.dispatchKeyEvent", enter)
    cdp.send("Input.insertText", {"text": "头疼"})
    # Safari ends the composition first, so only key code 229 identifies this Enter.
    cdp.send("Input.dispatchKeyEvent", {**enter, "windowsVirtualKeyCode": 229})
    expect(patient.input).to_have_value("头疼")
    expect(patient.bodies).to_have_count(0)

    page.keyboard.press("Enter")
    expect(patient.statuses).to_have_text(["Sent"])
    assert harness.get_stored_bodies(consultation_id) == ["头疼"]


def test_consultation_by_keyboard_only(harness, page, patient):
    def tab_to(target, key="Tab"):
        for _ in range(12):
            page.keyboard.press(key)
            if target.evaluate("element => element.matches(':focus')"):
                return
        pytest.fail(f"{key} never reaches {target}")

    harness.open_consultation("single", rounds=1)
    page.goto(harness.get_demo_url("/patient"))
    expect(patient.get_button("single")).to_be_visible()
    tab_to(patient.get_button("single"))
    harness.open_consultation("moves-the-list")
    expect(patient.get_button("moves-the-list")).to_be_visible()
    page.keyboard.press("Enter")
    expect(patient.input).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.type("Two")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("lines\n")
    expect(patient.statuses).to_have_text(["Sent"])
    assert harness.get_stored_bodies("single") == ["Two\nlines"]

    harness.send_messages("single", "doctor", "patient", "Rest")
    expect(patient.input).not_to_be_editable()
    expect(patient.input).to_be_focused()
    tab_to(patient.get_button("Add 2 rounds"), "Shift+Tab")
    page.keyboard.press("Space")
    expect(patient.input).to_be_editable()
    expect(patient.input).to_be_focused()
    tab_to(patient.get_button("End consultation"), "Shift+Tab")
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(patient.message_list).to_contain_text("Consultation ended by Patient")


def test_controls_have_accessible_names_and_messages_are_announced(
    page, patient, doctor, consultation_id
):
    patient.send_text("Hello")
    expect(doctor.live_region).to_contain_text("Patient: Hello")
    assert "Patient:" in doctor.message_list.aria_snapshot()
    assert "You:" in patient.message_list.aria_snapshot()

    cdp = page.context.new_cdp_session(page)
    nodes = cdp.send("Accessibility.getFullAXTree")["nodes"]
    roles_requiring_name = {
        "button",
        "radio",
        "tab",
        "heading",
        "link",
        "log",
        "navigation",
        "textbox",
    }
    controls = [
        node
        for node in nodes
        if node.get("role", {}).get("value") in roles_requiring_name
    ]
    assert {node["role"]["value"] for node in controls} == roles_requiring_name
    assert [node for node in controls if not node["name"]["value"]] == []


@pytest.mark.parametrize("path", ["/", "/patient"])
def test_layout_at_320_px(harness, page, patient, path):
    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(harness.get_demo_url(path))
    patient.get_button("New consultation").click()
    patient.send_text("W" * 60)
    for locator in (
        patient.input,
        patient.get_button("Send"),
        patient.header,
        patient.bodies,
    ):
        expect(locator).to_be_in_viewport(ratio=1)
    assert find_horizontal_overflows(page) == []

    expect(patient.get_button("Direct messages")).to_be_hidden()
    patient.get_button("Back to the list").click()
    expect(patient.get_button("consult-")).to_be_focused()
    expect(patient.input).to_be_hidden()
