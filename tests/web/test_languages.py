"""Text direction and Chinese scripts."""

import pytest
from playwright.sync_api import expect

GET_LEFT_EDGES = """(element, words) => words.map((word) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const range = new Range(), start = walker.currentNode.data.indexOf(word);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + word.length);
    return range.getBoundingClientRect().left;
})"""


def assert_left_to_right(locator, *words):
    expect(locator).to_contain_text(words[0])
    edges = locator.evaluate(GET_LEFT_EDGES, words)
    assert edges == sorted(edges), words


def test_each_line_of_a_message_has_its_own_direction(app, page, chat):
    app.harness.open_consultation("order")
    bodies = ["Panadol 500 mg\nخذ Brufen مساء", "مرحبا\nTake it twice!"]
    app.harness.send_messages("order", "doctor", "patient", *bodies)
    page.goto(app.get_url())
    assert_left_to_right(chat.root.locator(".preview"), "Take", "twice", "!")
    chat.select("order")
    assert_left_to_right(chat.bodies.first, "Panadol", "500", "mg")
    assert_left_to_right(chat.bodies.first, "مساء", "Brufen", "خذ")
    assert_left_to_right(chat.bodies.last, "Take", "twice", "!")
    expect(chat.input).to_have_css("unicode-bidi", "plaintext")


def test_english_labels_keep_their_order_on_a_right_to_left_page(app, page, chat):
    app.harness.open_consultation("order", rounds=3, responder="ليلى")
    app.harness.send_messages("order", "patient", None, "Hello")
    page.goto(app.get_url(conversation="order"))
    page.evaluate("document.dir = 'rtl'")
    assert_left_to_right(chat.header.locator(".budget"), "3", "of", "left")
    assert_left_to_right(chat.header.locator(".turn-badge"), "ليلى", "turn")
    assert_left_to_right(chat.header, "End", "ليلى")


@pytest.mark.parametrize("lang", ["zh-TW", "zh-HK", "zh-Hant", "zh_TW"])
def test_traditional_chinese(app, page, chat, lang):
    app.harness.open_consultation("order", rounds=2)
    page.goto(app.get_url(conversation="order", lang=lang))
    expect(chat.header).to_contain_text("剩餘 2 次，共 2 次")
    expect(chat.header).to_contain_text("後結束")
