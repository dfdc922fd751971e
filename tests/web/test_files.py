"""Attaching files with the picker, by paste and by drop, and displaying them."""

import re
import struct
from base64 import b64decode

from browser_support import find_axe_violations, wait_until
from host_app import create_png
from playwright.sync_api import expect

PDF_NAME = "化验单 (1) <b>.pdf"


def dispatch_file_event(panel, event_type, name, size=4):
    """Dispatches a `paste` or `drop` event that carries a text file of `size` bytes."""
    panel.input.evaluate(
        """(input, [type, name, size]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(size)], name, { type: 'text/plain' }));
            input.dispatchEvent(type === 'paste'
                ? new ClipboardEvent(type, { clipboardData: data })
                : new DragEvent(type, { dataTransfer: data, bubbles: true }));
        }""",
        [event_type, name, size],
    )


def test_images_are_thumbnails_and_other_files_are_downloads(
    page, patient, doctor, consultation_id
):
    patient.attach_files(
        ("rash.png", "image/png", create_png()),
        (PDF_NAME, "application/pdf", b"%PDF results"),
        ("drawing.svg", "image/svg+xml", b"<svg onload='alert(1)'/>"),
        ("broken.png", "image/png", b"not an image"),
    )
    patient.send_text("Since Monday")
    photo = doctor.message_list.get_by_role("button", name="rash.png")
    expect(photo.locator("img")).to_have_js_property("naturalWidth", 64)
    for name in ("drawing.svg", "broken.png"):
        expect(doctor.get_button(f"Download {name}")).to_be_visible()
    with page.expect_download() as download:
        doctor.get_button(f"Download {PDF_NAME}").click()
    assert download.value.path().read_bytes() == b"%PDF results"
    assert download.value.suggested_filename.startswith("化验单 (1)")
    assert find_axe_violations(page) == []

    photo.press("Enter")
    expect(page.get_by_role("dialog").get_by_alt_text("rash.png")).to_be_visible()
    page.keyboard.press("Escape")
    expect(photo).to_be_focused()

    patient.get_message("Since Monday").hover()
    patient.get_button("Withdraw").click()
    patient.confirm("Withdraw")
    expect(doctor.root).to_contain_text("This message was withdrawn")
    expect(doctor.message_list.locator("img, .file")).to_have_count(0)


def test_pasted_and_dropped_files_stay_with_their_conversation(
    patient, doctor, consultation_id
):
    attachment_names = patient.root.locator(".attachment-list .name")
    dispatch_file_event(patient, "paste", "pasted.txt")
    dispatch_file_event(patient, "drop", "dropped.txt")
    dispatch_file_event(patient, "drop", "unwanted.txt")
    patient.get_button("Remove unwanted.txt").click()
    dispatch_file_event(patient, "drop", "empty.txt", size=0)
    expect(patient.root).to_contain_text("empty.txt is empty.")
    dispatch_file_event(patient, "drop", "scan.txt", size=25 * 1024 * 1024 + 1)
    expect(patient.root).to_contain_text("scan.txt is larger than 25 MB.")

    patient.get_button("Direct messages").click()
    expect(attachment_names).to_have_count(0)
    patient.get_button(consultation_id).click()
    expect(attachment_names).to_have_text(["pasted.txt", "dropped.txt"])
    patient.get_button("Send").click()
    expect(doctor.message_list.locator(".file .name")).to_have_text(
        ["pasted.txt", "dropped.txt"]
    )
    expect(doctor.get_button(consultation_id)).to_contain_text(
        "pasted.txt, dropped.txt"
    )


def test_slow_upload_shows_progress(page, patient, consultation_id):
    conditions = {"offline": False, "latency": 0, "downloadThroughput": -1}
    cdp = page.context.new_cdp_session(page)
    cdp.send("Network.enable")
    cdp.send(
        "Network.emulateNetworkConditions", {**conditions, "uploadThroughput": 1e5}
    )
    dispatch_file_event(patient, "drop", "scan.txt", size=20_000_000)
    patient.get_button("Send").click()
    progress_bar = patient.message_list.get_by_role("progressbar")
    expect(progress_bar).to_have_attribute("value", re.compile(r"^0\.\d"))
    patient.get_button("Cancel").click()
    expect(patient.message_list.locator(".message")).to_have_count(0)


def test_upload_does_not_block_text_and_can_be_cancelled(
    harness, page, patient, consultation_id
):
    page.route(f"{harness.url}/files/**", lambda route: route.abort())
    for name in ("cancelled.txt", "interrupted.txt"):
        dispatch_file_event(patient, "drop", name)
        patient.get_button("Send").click()
    expect(patient.message_list.get_by_role("progressbar")).to_have_count(2)
    patient.send_text("Text goes on")
    patient.get_button("Cancel").first.click()
    expect(patient.message_list).not_to_contain_text("cancelled.txt")

    page.reload()
    expect(patient.statuses).to_have_text(["Sent", "Not sent: attach the files again."])
    assert harness.get_stored_bodies(consultation_id) == ["Text goes on"]


def test_photo_loses_its_gps_tags_and_keeps_its_orientation(app, page, chat):
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    data_url = page.evaluate(
        """Object.assign(document.createElement('canvas'), { width: 64, height: 48 })
            .toDataURL('image/jpeg')"""
    )
    jpeg = b64decode(data_url.partition(",")[2])
    latitude = struct.pack(">6I", 51, 1, 30, 1, 2644, 100)
    rotate_90_entry = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0)
    gps_pointer_entry = struct.pack(">HHII", 0x8825, 4, 1, 38)
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + rotate_90_entry + gps_pointer_entry
    exif += bytes(4) + struct.pack(">HHHIII", 1, 2, 5, 3, 56, 0) + latitude
    photo = jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + jpeg[2:]
    chat.attach_files(("rash.jpg", "image/jpeg", photo))
    chat.send_text("A photo")
    image = chat.get_button("rash.jpg").locator("img")
    expect(image).to_have_js_property("naturalWidth", 48)
    stored = page.request.get(image.get_attribute("src")).body()
    assert latitude not in stored
    assert stored.endswith(jpeg[2:])


def test_tall_screenshot_is_readable_and_can_be_zoomed(app, page, chat):
    app.harness.open_consultation("order")
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(app.get_url(conversation="order"))
    chat.attach_files(("results.png", "image/png", create_png(1080, 6000)))
    chat.send_text("My results")
    chat.get_button("results.png").click()
    viewer = page.get_by_role("dialog")
    image = viewer.get_by_alt_text("results.png")
    expect(image).to_have_js_property("naturalWidth", 1080)
    wait_until(page, lambda: image.bounding_box()["height"] > 2000)
    assert image.bounding_box()["width"] >= 360
    page.keyboard.press("End")
    wait_until(page, lambda: image.bounding_box()["y"] < -1000)
    viewer.get_by_role("button", name="Zoom").click()
    expect(image).to_have_js_property("width", 1080)
    assert find_axe_violations(page) == []
    viewer.get_by_role("button", name="Close").click()
    expect(viewer).to_have_count(0)


def test_file_that_changes_on_disk_fails_without_endless_retries(
    app, page, chat, tmp_path
):
    def change_file(route):
        path.write_text("A longer second version")
        route.continue_()

    path = tmp_path / "results.txt"
    path.write_text("First version")
    app.harness.open_consultation("order")
    page.goto(app.get_url(conversation="order"))
    page.route("**/order/files", change_file)
    with page.expect_file_chooser() as chooser:
        chat.get_button("Attach files").click()
    chooser.value.set_files(path)
    chat.submit_text("Results")
    expect(chat.statuses).to_have_text(["Not sent: attach the files again."])
