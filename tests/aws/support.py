"""Shared by these tests: the template, server processes that end with their test, and a consultation."""

import json
import os
import random
import re
import signal
import socket
import subprocess
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from samcli.yamlhelper import yaml_parse

ROOT = Path(__file__).parents[2]
HARNESS = ROOT / "target/debug/chat-rounds"
TEMPLATE = yaml_parse((ROOT / "template.yaml").read_text())
ACCESS_STRING = TEMPLATE["Resources"]["MemoryDbUser"]["Properties"]["AccessString"]
TIMEOUT_SECONDS = 180  # Only a failing test waits this long.

# The developer's own Redis, secret or AWS account must not reach a test.
EXCLUDED_VARIABLES = re.compile(
    "(REDIS|JWT|ARCHIVE|TENANT|MAX_WAIT|CHAT_ROUNDS|AWS)_|MAKE"
)
ENV = {
    name: value
    for name, value in os.environ.items()
    if not EXCLUDED_VARIABLES.match(name)
}
ENV |= {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "SAM_CLI_TELEMETRY": "0",
}
SIGNING_KEY = rsa.generate_private_key(65537, 2048)


def run(*command, env=ENV, cwd=ROOT):
    return subprocess.check_output(command, env=env, cwd=cwd, text=True).strip()


def get_resources(kind):
    return {
        name: item
        for name, item in TEMPLATE["Resources"].items()
        if item["Type"] == kind
    }


def get_template_routes():
    """Maps each `METHOD /path` to the binary that the template sends it to."""
    all_resources, routes = TEMPLATE["Resources"], {}
    for route in get_resources("AWS::ApiGatewayV2::Route").values():
        if route["Properties"]["ApiId"] != {"Ref": "Api"}:
            continue
        target = (
            route["Properties"]["Target"]["Fn::Sub"]
            .removeprefix("integrations/${")
            .removesuffix("}")
        )
        function, _ = all_resources[target]["Properties"]["IntegrationUri"][
            "Fn::GetAtt"
        ]
        routes[route["Properties"]["RouteKey"]] = all_resources[function]["Metadata"][
            "BuildProperties"
        ]["Binary"]
    return routes


def wait_until(description, attempt):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := attempt()):
        assert time.monotonic() < deadline, f"timed out waiting until {description}"
        time.sleep(0.1)
    return value


def find_unused_port():
    """Below the ephemeral range, from which the kernel could assign it before the server binds."""
    while True:
        port = random.randrange(20000, 30000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_server(command, port, env=ENV):
    """Runs a server, and afterwards stops it as Ctrl-C would."""
    server = subprocess.Popen(
        command, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        wait_until(
            f"{command[0]} listens",
            lambda: server.poll() is not None or is_listening(port),
        )
        assert server.poll() is None, f"{command[0]} ended early"
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGINT)
        server.wait(TIMEOUT_SECONDS)
        wait_until(f"{command[0]} stops listening", lambda: not is_listening(port))


def create_certificate(directory, subject):
    """Writes ca.pem, and the server.pem and server.key that it signs."""
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    ca = "-subj /CN=ca -keyout ca.key -out ca.pem"
    server = (
        "-CA ca.pem -CAkey ca.key -subj /CN=redis -keyout server.key -out server.pem "
        f"-addext subjectAltName={subject} -addext basicConstraints=CA:FALSE"
    )
    for options in (ca, server):
        run(*new.split(), *options.split(), cwd=directory)


def create_token(user, **claims):
    def encode(data):
        return urlsafe_b64encode(data).rstrip(b"=")

    claims = {
        "sub": user,
        "exp": int(time.time()) + 3600,
        "iss": "clinic",
        "aud": "chat",
        **claims,
    }
    signed = b".".join(
        encode(json.dumps(part).encode())
        for part in ({"alg": "RS256", "kid": "test"}, claims)
    )
    return b".".join(
        [signed, encode(SIGNING_KEY.sign(signed, padding.PKCS1v15(), hashes.SHA256()))]
    ).decode()


class User:
    def __init__(self, url, token):
        self.url, self.headers = url, {"authorization": f"Bearer {token}"}

    def call(self, method, path, body=None, status=200):
        response = requests.request(
            method,
            self.url + path,
            json=body,
            headers=self.headers,
            timeout=TIMEOUT_SECONDS,
        )
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def send_text(self, to, text, status=200):
        body = {
            "to": to,
            "conversation": "visit:1",
            "messages": [{"id": text, "body": text}],
        }
        return self.call("POST", "/v1/messages", body, status)


def run_consultation(backend, patient, doctor):
    """A consultation from opening to erasing, in which other requests complete while the doctor's poll waits."""
    visit = "/v1/conversations/visit:1"
    backend.call(
        "PUT",
        visit,
        {"asker": "patient", "responder": "doctor", "rounds": 1},
        status=201,
    )
    cursor = doctor.call("GET", "/v1/conversations")["cursor"]

    def is_doctor_online():
        return backend.call("GET", visit)["participants"]["doctor"]["online"]

    assert not is_doctor_online()
    with ThreadPoolExecutor() as background:
        waiting = background.submit(
            doctor.call, "GET", f"/v1/inbox?after={cursor}&wait=25"
        )
        # The same function serves this. If it queued behind the waiting poll, that poll would return empty.
        wait_until("the doctor polls", is_doctor_online)
        assert patient.send_text("doctor", "头疼 since Monday")["rounds_left"] == 1
        assert [event["body"] for event in waiting.result()["events"]] == [
            "头疼 since Monday"
        ]

    assert doctor.call("POST", f"{visit}/read", {"up_to": 2})["unread"] == 0
    assert doctor.send_text("patient", "Rest")["rounds_left"] == 0
    assert (
        patient.send_text("doctor", "How long?", status=409)["code"]
        == "rounds_exhausted"
    )
    assert (
        backend.call("POST", f"{visit}/grants", {"id": "order", "rounds": 1})[
            "rounds_left"
        ]
        == 1
    )
    patient.send_text("doctor", "How long?")
    assert doctor.call("POST", f"{visit}/close")["status"] == "closed"
    kinds = [
        event["kind"] for event in patient.call("GET", f"{visit}/events")["events"]
    ]
    assert kinds == [
        "opened",
        "message",
        "read",
        "message",
        "granted",
        "message",
        "closed",
    ]
    backend.call("DELETE", visit, status=204)
    assert [event["kind"] for event in backend.call("GET", "/v1/feed")["events"]] == [
        "closed",
        "erased",
    ]
