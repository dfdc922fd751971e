"""Both clients read responses with event kinds, reasons and codes that are newer than they are."""

import httpx
import openapi_client as chat
import pytest
from chat_rounds_client import models
from harness import API, create_token


def get_json(path: str) -> dict:
    headers = {"authorization": f"Bearer {create_token('patient')}"}
    return httpx.get(f"{API}{path}", headers=headers).json()


def test_an_unknown_event_kind_does_not_fail_its_page():
    page = get_json("/v1/conversations/consult/events")
    page["events"][2]["kind"] = "message_translated"
    page["events"][-1]["reason"] = "merged"

    wrapped_events = chat.History.from_dict(page).events
    for events in (
        models.History.from_dict(page).events,
        [event.actual_instance for event in wrapped_events],
    ):
        class_names = [type(event).__name__ for event in events]
        assert class_names.count("UnknownEvent") == 1
        assert (events[2].kind, events[2].seq) == ("message_translated", 3)
        assert (class_names[-1], events[-1].reason) == ("ClosedEvent", "merged")


@pytest.mark.parametrize("package", [models, chat])
def test_unknown_codes_and_reasons_are_read_as_text(package):
    conversation = get_json("/v1/conversations/consult") | {"close_reason": "merged"}
    assert package.Overview.from_dict(conversation).close_reason == "merged"

    problem = get_json("/v1/conversations/missing") | {"code": "moved"}
    assert package.Problem.from_dict(problem).code == "moved"

    for class_name, frame_type in (
        ("ErrorFrame", "error"),
        ("ClosingFrame", "closing"),
    ):
        frame = {"type": frame_type, "code": "moved", "detail": ""}
        assert getattr(package, class_name).from_dict(frame).code == "moved"


def test_an_unknown_frame_type_is_read():
    frame = chat.Frame.from_dict({"type": "presence", "user": "doctor"})
    assert isinstance(frame.actual_instance, chat.UnknownFrame)
