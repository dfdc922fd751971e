"""The search box and the transcript button."""

import pytest
from browser_support import find_axe_violations, wait_until
from playwright.sync_api import expect


def wait_until_indexed(page, harness, query):
    body = {"query": query}
    wait_until(page, lambda: harness.call_api("POST", "/v1/search", body)["results"])


def test_result_opens_the_conversation_at_an_old_message(archive_app, page, chat):
    harness = archive_app.harness
    harness.open_consultation("order")
    harness.send_messages("order", "patient", None, *["Earlier"] * 30)
    harness.send_messages("order", "patient", None, "我对青霉素过敏 <b>")
    for _ in range(2):
        harness.send_messages("order", "patient", None, *["Later"] * 100)
    harness.send_messages("order", "doctor", None, "Goodbye")
    wait_until_indexed(page, harness, "Goodbye")
    page.goto(archive_app.get_url())
    search_box = chat.root.get_by_role("searchbox")
    results = chat.root.get_by_role("list", name="Search results").get_by_role("button")

    search_box.fill("later")
    expect(results).to_have_count(20)
    chat.get_button("Show more").click()
    expect(results).to_have_count(40)
    search_box.fill("absent")
    expect(chat.root).to_contain_text("No messages found")

    search_box.fill("青霉素")
    expect(results.locator("mark")).to_have_text(["青霉素"])
    expect(results).to_contain_text("我对青霉素过敏 <b>")
    results.click()
    expect(chat.message_list.locator(".highlighted")).to_contain_text("青霉素")
    expect(chat.get_message("青霉素")).to_be_in_viewport(ratio=1)
    assert find_axe_violations(page) == []

    harness.call_api("POST", "/v1/conversations/order/retract", {"seq": 32})
    expect(chat.root).not_to_contain_text("青霉素")
    search_box.fill("")
    expect(chat.list_ids).to_have_text(["order"])


def test_search_box_is_hidden_without_an_archive(app, page, chat):
    with page.expect_response("**/v1/search") as response:
        page.goto(app.get_url())
    assert response.value.status == 404
    expect(chat.root).to_contain_text("No conversations yet")
    expect(chat.root.get_by_role("searchbox")).to_have_count(0)


@pytest.mark.parametrize(("lang", "label"), [("en", "Transcript"), ("zh", "问诊记录")])
def test_transcript_is_downloaded_with_display_names(app, page, chat, lang, label):
    app.harness.open_consultation("order")
    app.harness.send_messages("order", "doctor", None, "Take 50 mg")
    page.goto(app.get_url(conversation="order", lang=lang))
    with page.expect_download() as download:
        chat.get_button(label).click()
    assert download.value.suggested_filename == "transcript-order.html"
    html = download.value.path().read_text()
    for expected in ("Take 50 mg", "Dr Lin", f'lang="{lang}'):
        assert expected in html
