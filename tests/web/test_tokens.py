"""Access control of `POST /demo/token`, and the demo page's login form."""

import json
import time

import pytest
from harness import HARNESS_BINARY, REPOSITORY_ROOT, Harness
from playwright.sync_api import expect

JWT_SECRET = "a configured secret of more than 32 bytes"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Harness(tmp_path_factory.mktemp("demo"), CORS_ORIGINS="*") as server:
        yield server


def request_demo_token(
    harness,
    host="127.0.0.1:{}",
    origin="http://127.0.0.1:{}",
    body='{"user": "patient"}',
    key=None,
):
    bearer = f"Bearer {harness.demo_key if key is None else key}"
    headers = {"Host": host, "Origin": origin, "Authorization": bearer}
    headers = {
        name: value.format(harness.port) for name, value in headers.items() if value
    }
    return harness.send_request("POST", "/demo/token", body, headers)


@pytest.mark.parametrize("host", ["127.0.0.1:{}", "localhost:{}", "[::1]:{}"])
def test_same_origin_request_gets_a_non_admin_token(demo, host):
    response = request_demo_token(demo, host, f"http://{host}")
    assert response.getheader("Cache-Control") == "no-store"
    assert response.getheader("Access-Control-Allow-Origin") is None
    bearer = {"Authorization": f"Bearer {json.loads(response.text)['token']}"}
    assert demo.send_request("GET", "/v1/inbox", headers=bearer).status == 200
    assert demo.send_request("GET", "/v1/policy", headers=bearer).status == 403


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:{}", None),
        ("127.0.0.1:{}", "null"),
        ("127.0.0.1:{}", "http://127.0.0.1:1"),
        ("127.0.0.1:{}", "https://127.0.0.1:{}"),
        ("127.0.0.1:{}", "http://doctor.test"),
        ("doctor.test:{}", "http://doctor.test:{}"),
        ("doctor.test:{}", "http://127.0.0.1:{}"),
        ("localhost.doctor.test:{}", "http://localhost.doctor.test:{}"),
        ("127.0.0.1.doctor.test:{}", "http://127.0.0.1.doctor.test:{}"),
        ("192.0.2.1:{}", "http://192.0.2.1:{}"),
    ],
)
def test_other_host_or_origin_is_rejected(demo, host, origin):
    response = request_demo_token(demo, host, origin)
    assert (response.status, json.loads(response.text)["code"]) == (403, "forbidden")


@pytest.mark.parametrize(
    "body",
    ["", "{}", '{"user": "a", "tenant": "b"}', json.dumps({"user": "a" * 5000})],
    ids=len,
)
def test_invalid_body_is_rejected(demo, body):
    assert request_demo_token(demo, body=body).status == 400


@pytest.mark.parametrize("key", ["", "null", "x" * 43], ids=len)
def test_wrong_demo_key_is_rejected(demo, key):
    assert request_demo_token(demo, key=key).status == 403


def test_demo_key_is_stored_and_removed_from_the_url(demo, page, patient, doctor):
    page.goto(demo.url)
    expect(patient.root).to_contain_text("Sign in as the patient")
    page.goto(demo.get_demo_url())
    expect(patient.root).to_contain_text("Connected")
    assert page.url == f"{demo.url}/"
    page.get_by_role("link", name="Doctor").click()
    expect(doctor.root).to_contain_text("Connected")


def test_get_request_is_rejected(demo):
    assert demo.send_request("GET", "/demo/token").status == 405


def test_route_is_disabled_on_a_non_loopback_address(tmp_path):
    # The harness does not classify this address as loopback, but no other host can reach it.
    with Harness(tmp_path, listen_host="[::ffff:127.0.0.1]") as harness:
        assert request_demo_token(harness).status == 404


def test_no_lambda_binary_contains_the_route():
    binaries = [
        "chat-rounds",
        *(path.name for path in (REPOSITORY_ROOT / "functions").iterdir()),
    ]
    matches = [
        name
        for name in binaries
        if b"/demo/token" in HARNESS_BINARY.with_name(name).read_bytes()
    ]
    assert matches == ["chat-rounds"]


def test_configured_jwt_secret_shows_the_login_form(tmp_path, page, patient):
    def submit_token(token):
        patient.root.get_by_label("Token").fill(token)
        patient.get_button("Sign in").click()

    with Harness(tmp_path, JWT_SECRET=JWT_SECRET) as harness:
        assert request_demo_token(harness).status == 404
        harness.open_consultation("paid", asker="张三")
        page.goto(harness.get_demo_url("/patient"))
        submit_token("nonsense")
        expect(patient.root).to_contain_text("That is not a token.")
        submit_token(harness.get_token("张三") + "x")
        expect(patient.root).to_contain_text("The token was rejected")
        submit_token(harness.get_token("张三"))
        patient.get_button("paid").click()
        patient.send_text("你好")
        expect(patient.get_button("New consultation")).to_be_hidden()
        page.reload()
        expect(patient.bodies).to_have_text(["你好"])


def test_replaced_login_shows_a_message(harness, page, patient):
    harness.call_api("PATCH", "/v1/policy", {"single_login": True})
    page.goto(harness.get_demo_url("/patient"))
    expect(patient.root).to_contain_text("Connected")
    time.sleep(1.1)  # `auth_time` has a resolution of one second.
    harness.call_api("GET", "/v1/inbox", caller=["patient"])
    harness.open_consultation("triggers-a-push")
    expect(patient.root).to_contain_text("You have signed in somewhere else.")
