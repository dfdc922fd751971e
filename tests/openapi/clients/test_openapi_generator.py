"""The Python client of OpenAPI Generator, which wraps each event in an `Event`."""

import openapi_client as chat
import pytest
from harness import API, EVENT_CLASSES, create_token


def create_client(user: str, *options: str) -> chat.ApiClient:
    return chat.ApiClient(
        chat.Configuration(API, access_token=create_token(user, *options))
    )


def test_the_inbox_and_the_feed_give_every_kind_its_own_class():
    inbox = chat.EventsApi(create_client("patient")).inbox()
    feed = chat.EventsApi(create_client("backend", "--admin")).feed()
    for page in (inbox, feed):
        events = [event.actual_instance for event in page.events]
        assert {type(event).__name__ for event in events} == EVENT_CLASSES
        seqs = [event.seq for event in events if event.conversation == "consult"]
        assert seqs == list(range(1, 11))


def test_a_round_is_spent_and_the_next_question_is_rejected():
    admin = create_client("backend", "--admin", "--tenant", "north")
    conversations = chat.ConversationsApi(admin)
    conversations.open("visit", chat.Opening(asker="p", responder="d", rounds=1))

    def send_message(user: str, text: str) -> chat.Sent:
        sender = chat.MessagesApi(create_client(user, "--tenant", "north"))
        message = chat.Message(id=text, body=text)
        return sender.send(chat.Batch(conversation="visit", messages=[message]))

    send_message("p", "I have a cough")
    assert send_message("d", "多喝水").rounds_left == 0
    with pytest.raises(chat.ApiException) as error:
        send_message("p", "How much?")
    assert error.value.data.code == chat.Code.ROUNDS_EXHAUSTED

    [listed] = conversations.list(user="p").conversations
    assert listed.last_message.actual_instance.body == "多喝水"
    assert listed.participants["p"].unread == 1
