"""Conversations that only the archive holds."""

from browser_support import wait_until
from host_app import create_png
from playwright.sync_api import expect


def wait_until_archived(page, harness, conversation):
    path = f"/v1/conversations/{conversation}"
    wait_until(page, lambda: harness.call_api("GET", path)["archived"])


def test_list_continues_into_archived_conversations(archive_app, page, chat):
    harness = archive_app.harness
    harness.open_consultation("old")
    page.goto(archive_app.get_url("doctor", conversation="old"))
    chat.attach_files(("rash.png", "image/png", create_png()))
    chat.send_text("From last year")
    harness.call_api("POST", "/v1/conversations/old/close")
    harness.open_consultation("current")
    harness.call_api("PATCH", "/v1/policy", {"retention_seconds": 1})
    wait_until_archived(page, harness, "old")
    harness.call_api("PATCH", "/v1/policy", {"retention_seconds": 0})

    page.goto("about:blank")
    page.goto(archive_app.get_url())
    expect(chat.list_ids).to_have_text(["current", "old"])
    expect(chat.get_button("Show more")).to_be_hidden()
    chat.select("old")
    image = chat.message_list.locator(".thumbnail img")
    expect(image).to_have_js_property("naturalWidth", 64)
    expect(chat.input).not_to_be_editable()

    chat.run_script("chat.token = argument", harness.get_token("doctor"))
    chat.show_tab("Closed")
    chat.select("old")
    expect(chat.bodies).to_have_text(["From last year"])
    for name in ("Withdraw", "Correct", "Add a note"):
        expect(chat.get_button(name)).to_have_count(0)


def test_archive_outage_does_not_affect_live_conversations(archive_app, page, chat):
    failed_requests = []

    def respond_unavailable(route):
        failed_requests.append(route.request.url)
        headers = {"Access-Control-Allow-Origin": "*", "Retry-After": "5"}
        headers["Access-Control-Expose-Headers"] = "Retry-After"
        route.fulfill(status=503, headers=headers, json={"detail": "Archive down."})

    archive_app.harness.open_consultation("current")
    page.route(lambda url: "page=" in url, respond_unavailable)
    page.goto(archive_app.get_url())
    wait_until(page, lambda: failed_requests)
    chat.select("current")
    chat.send_text("Hello")
    expect(chat.root.locator(".banners")).to_have_text("")
    chat.get_button("Show more").click()
    expect(chat.root.get_by_role("alert")).to_contain_text("Archive down.")
    page.unroute_all()
    chat.get_button("Show more").click()
    expect(chat.get_button("Show more")).to_be_hidden()
