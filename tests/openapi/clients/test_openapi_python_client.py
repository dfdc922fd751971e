"""The client of openapi-python-client, which returns `None` or a plain dict for what it cannot read."""

import json

import httpx
from chat_rounds_client import AuthenticatedClient, models
from chat_rounds_client.api.conversations import list_, open_, overview
from chat_rounds_client.api.events import feed, history, inbox, socket_address
from chat_rounds_client.api.files import download
from chat_rounds_client.api.messages import send
from chat_rounds_client.api.people import erase_person
from chat_rounds_client.api.policy import change_policy
from conftest import PHOTO, create_client
from harness import API, EVENT_CLASSES, create_token, wait_until
from websockets.sync.client import connect


def get_class_names(events: list) -> set[str]:
    return {type(event).__name__ for event in events}


def test_the_inbox_and_the_feed_give_every_kind_its_own_class(patient, admin):
    for page in (inbox.sync(client=patient), feed.sync(client=admin)):
        assert get_class_names(page.events) == EVENT_CLASSES
        undeclared = [name for event in page.events for name in event.additional_keys]
        assert undeclared == []


def test_the_history_is_complete_and_its_fields_are_typed(admin):
    events = history.sync("consult", client=admin).events
    assert [event.seq for event in events] == list(range(1, 11))

    opened, _, question, _, assigned, _, dose, retracted, _, closed = events
    assert (opened.responder, opened.metadata["order"]) == (None, 78)
    assert (question.body, question.from_, question.to) == ("多喝水?", "patient", None)
    assert (assigned.responder, assigned.actor) == ("doctor", "backend")
    assert (dose.retracted, dose.data, dose.original.data["mg"]) == (True, None, 5000)
    assert retracted.target == dose.seq
    assert (closed.reason, closed.answered) == (models.CloseReason.ENDED, True)
    assert closed.at > opened.at


def test_states_and_lists_have_a_typed_last_message(doctor):
    state = overview.sync("consult", client=doctor)
    assert isinstance(state.last_message, models.MessageEvent)
    assert (state.rounds_left, state.participants["doctor"].read_seq) == (2, 3)

    closed = list_.sync(client=doctor, status=models.Status.CLOSED).conversations
    last = {each.id: each.last_message for each in closed}
    assert last == {"consult": state.last_message, "mistake": None}


def test_a_file_can_be_downloaded(doctor):
    [photo] = history.sync("consult", client=doctor, after=2).events[0].files
    assert (photo.name, photo.size) == ("rash.jpg", len(PHOTO))
    address = download.sync("consult", photo.file, client=doctor)
    assert httpx.get(address.url).content == PHOTO


def test_a_sockets_frames_have_classes_too(patient):
    with connect(socket_address.sync(client=patient).url) as socket:
        socket.send('{"after": ""}')
        page = models.PageFrame.from_dict(json.loads(socket.recv(timeout=60)))
    assert get_class_names(page.events) == EVENT_CLASSES


def test_an_erased_users_conversation_can_be_read():
    admin = create_client("backend", "--admin", "--tenant", "south")
    open_.sync("visit", client=admin, body=models.Opening("leaver", responder="doctor"))
    order = models.ErasureRequest(user="leaver")
    wait_until(
        lambda: erase_person.sync("e1", client=admin, body=order).status == "done"
    )
    assert overview.sync("visit", client=admin).asker is None
    assert get_class_names(feed.sync(client=admin).events) == {
        "ClosedEvent",
        "ErasedEvent",
    }


def test_error_responses_parse_as_problems():
    patient = AuthenticatedClient(API, create_token("patient"))
    late = models.Batch(conversation="consult", messages=[models.Message("p2", "Hi")])
    problems = [
        inbox.sync(client=patient, after="nonsense"),
        inbox.sync(client=AuthenticatedClient(API, "nonsense")),
        change_policy.sync(client=patient, body=models.PolicyChange(rounds=9)),
        overview.sync("missing", client=patient),
        send.sync(client=patient, body=late),
    ]
    assert [(problem.status, problem.code) for problem in problems] == [
        (400, models.Code.INVALID_CURSOR),
        (401, models.Code.UNAUTHORIZED),
        (403, models.Code.FORBIDDEN),
        (404, models.Code.NOT_FOUND),
        (409, models.Code.CONVERSATION_CLOSED),
    ]
