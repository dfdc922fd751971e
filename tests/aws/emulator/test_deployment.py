"""The stack's life on MiniStack, a third party's AWS emulator. The tests share one deployment and run in order."""

import json
from itertools import count

import pytest
from deployment import Deployment, create_client
from servers import ARCHIVE_URL, run_backend, run_emulator, run_postgres, run_redis
from support import User, run, wait_until


@pytest.fixture(scope="module")
def webhooks():
    with run_backend() as received:
        yield received


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, webhooks):
    with run_redis(), run_postgres(), run_emulator(tmp_path_factory.mktemp("emulator")):
        yield Deployment()


@pytest.fixture(scope="module")
def consultation(deployment):
    """A consultation with one message, written after a first sweep has migrated the archive."""
    sweep = deployment.get_physical_id("Sweep")
    report = json.load(create_client("lambda").invoke(FunctionName=sweep)["Payload"])
    assert report["finished"]
    admin = User(deployment.url, deployment.admin_token)
    participants = {"asker": "patient", "responder": "doctor"}
    admin.call("PUT", "/v1/conversations/visit", participants, status=201)
    message = {"id": "m1", "body": "对青霉素过敏", "free": False}
    batch = {"conversation": "visit", "from": "patient", "messages": [message]}
    admin.call("POST", "/v1/messages", batch)
    return admin


def test_every_step_of_the_check_passes_through_both_gateways(deployment, consultation):
    assert set(deployment.run_check().values()) == {"ok"}


@pytest.mark.parametrize(
    ("role", "policy", "step"),
    [
        ("SendRole", "push", "receive by socket"),
        ("SendRole", "upload", "send and fetch a file"),
        ("RecordsRole", "upload", "send and fetch a file"),
    ],
)
def test_removing_a_policy_fails_exactly_the_matching_step(
    deployment, role, policy, step
):
    iam = create_client("iam")
    name = {"RoleName": deployment.get_physical_id(role), "PolicyName": policy}
    document = iam.get_role_policy(**name)["PolicyDocument"]
    iam.delete_role_policy(**name)
    try:
        statuses = deployment.run_check()
    finally:
        iam.put_role_policy(**name, PolicyDocument=json.dumps(document))
    assert {name for name, status in statuses.items() if status != "ok"} == {step}


def test_the_scheduled_sweep_archives_the_message(consultation):
    query = "SELECT body FROM chat_rounds.events WHERE (conversation, kind) = ('visit', 'message')"
    body = wait_until("it is archived", lambda: run("psql", ARCHIVE_URL, "-tAc", query))
    assert body == "对青霉素过敏"


def test_the_archived_message_can_be_found(consultation):
    [result] = consultation.call("POST", "/v1/search", {"query": "青霉素"})["results"]
    assert result["event"]["conversation"] == "visit"


def test_the_scheduled_webhooks_function_delivers_new_events(consultation, webhooks):
    # Delivery covers the events written after the function's first run, whose time is not known.
    ids, participants = (
        (f"new-{index}" for index in count()),
        {"asker": "a", "responder": "b"},
    )

    def open_conversation_and_get_webhooks():
        consultation.call(
            "PUT", f"/v1/conversations/{next(ids)}", participants, status=201
        )
        return webhooks

    [webhook, *_] = wait_until("a webhook arrives", open_conversation_and_get_webhooks)
    assert webhook["type"] == "conversation.opened"
    assert webhook["data"]["conversation"]["id"].startswith("new-")


def test_an_update_changes_a_setting_and_keeps_the_data(deployment, consultation):
    deployment.deploy(MaxWaitSeconds=5)
    poll = deployment.get_physical_id("Poll")
    settings = create_client("lambda").get_function_configuration(FunctionName=poll)
    assert settings["Environment"]["Variables"]["MAX_WAIT_SECONDS"] == "5"
    assert consultation.call("GET", "/v1/conversations/visit")["last_seq"] == 2


def test_deleting_the_stack_removes_its_functions_and_apis(deployment):
    deployment.delete()
    assert create_client("lambda").list_functions()["Functions"] == []
    assert create_client("apigatewayv2").get_apis()["Items"] == []
