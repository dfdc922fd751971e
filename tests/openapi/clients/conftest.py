"""A consultation with every kind of event, run through openapi-python-client's client."""

import hashlib

import httpx
import pytest
from chat_rounds_client import AuthenticatedClient, models
from chat_rounds_client.api.conversations import assign, close, erase, grant, open_
from chat_rounds_client.api.events import history
from chat_rounds_client.api.files import announce
from chat_rounds_client.api.messages import note, notice, read, retract, send
from harness import API, create_token, wait_until

PHOTO = b"a picture of a rash"


def create_client(user: str, *options: str) -> AuthenticatedClient:
    def assert_success(response: httpx.Response) -> None:
        assert response.is_success, response.read()

    hooks = {"event_hooks": {"response": [assert_success]}}
    return AuthenticatedClient(API, create_token(user, *options), httpx_args=hooks)


@pytest.fixture(scope="session")
def admin() -> AuthenticatedClient:
    return create_client("backend", "--admin")


@pytest.fixture(scope="session")
def patient() -> AuthenticatedClient:
    return create_client("patient")


@pytest.fixture(scope="session")
def doctor() -> AuthenticatedClient:
    return create_client("doctor")


@pytest.fixture(scope="session", autouse=True)
def consultation(admin, patient, doctor) -> None:
    """Leaves `consult` closed, `mistake` erased and `follow-up` open."""
    terms = models.Opening(
        asker="patient",
        queue="general",
        rounds=1,
        ttl_seconds=3600,
        remind_before_seconds=3599,
        metadata=models.AppData.from_dict({"order": 78}),
    )
    open_.sync("consult", client=admin, body=terms)
    wait_until(lambda: history.sync("consult", client=admin, after=1).events)

    send_message(
        patient, models.Message(id="p1", body="多喝水?", files=[upload_photo(patient)])
    )
    welcome = models.Notice(id="n1", author="triage-bot", body="A doctor is coming")
    notice.sync("consult", client=admin, body=welcome)
    claim = models.Assignment(id="claim", responder="doctor")
    assign.sync("consult", client=admin, body=claim)
    read.sync("consult", client=doctor, body=models.Reading(up_to=3))
    dose = models.AppData.from_dict({"mg": 5000})
    wrong = send_message(
        doctor, models.Message(id="d1", type_="prescription", data=dose)
    )
    retract.sync("consult", client=doctor, body=models.Retraction(seq=wrong.seq))
    grant.sync("consult", client=admin, body=models.Grant(id="order-79", rounds=2))
    close.sync("consult", client=doctor)

    participants = models.Opening(asker="patient", responder="doctor")
    open_.sync("mistake", client=admin, body=participants)
    erase.sync("mistake", client=admin)

    open_.sync("follow-up", client=admin, body=participants)
    observation = models.CreateNoteRequest(id="n2", body="Allergic to penicillin")
    note.sync("follow-up", client=doctor, body=observation)


def send_message(
    sender: AuthenticatedClient, message: models.Message
) -> models.Receipt:
    batch = models.Batch(conversation="consult", messages=[message])
    return send.sync(client=sender, body=batch).messages[0]


def upload_photo(sender: AuthenticatedClient) -> str:
    photo = models.Announcement(
        id="f1",
        name="rash.jpg",
        content_type="image/jpeg",
        size=len(PHOTO),
        sha256=hashlib.sha256(PHOTO).hexdigest(),
    )
    created = announce.sync("consult", client=sender, body=photo)
    url, headers = created.upload.url, created.upload.headers.to_dict()
    httpx.put(url, headers=headers, content=PHOTO).raise_for_status()
    return created.file
