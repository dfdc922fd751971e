"""`make watch`: the functions behind cargo-lambda's router, with a Redis."""

import hashlib
import itertools
import re
import socket

import pytest
import requests
from support import (
    ENV,
    HARNESS,
    TIMEOUT_SECONDS,
    User,
    find_unused_port,
    get_template_routes,
    run,
    run_consultation,
    run_server,
)

ROUTES = get_template_routes()
METHODS = ["GET", "PUT", "POST", "PATCH", "DELETE"]
PATHS = sorted({route.split()[1] for route in ROUTES})


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return ENV | {
        "CHAT_ROUNDS_DATA": str(tmp_path_factory.mktemp("data")),
        "CHAT_ROUNDS_REDIS": "path",
    }


@pytest.fixture(scope="module")
def url(env):
    port = find_unused_port()
    with run_server(
        ["make", "watch", f"ARGS=--invoke-port {port} --ignore-changes"], port, env
    ) as url:
        yield url


def get_served_routes(url):
    """A handler returns 401 without a token, or 200 for the health check."""
    return {
        f"{method} {path}"
        for method, path in itertools.product(METHODS, PATHS)
        if requests.request(
            method, url + re.sub(r"{\w+}", "x", path), timeout=TIMEOUT_SECONDS
        ).status_code
        in (200, 401)
    }


@pytest.mark.parametrize("function", ["init", "send", "poll", "records"])
def test_a_function_handles_exactly_what_the_template_sends_it(url, function):
    assert get_served_routes(f"{url}/lambda-url/{function}") == {
        route for route in ROUTES if ROUTES[route] == function
    }


def test_the_router_sends_every_route_to_its_handler(url):
    assert get_served_routes(url) == set(ROUTES)


def test_a_consultation(url, env):
    callers = [["backend", "--admin"], ["patient"], ["doctor"]]
    run_consultation(
        *(User(url, run(HARNESS, "token", *caller, env=env)) for caller in callers)
    )


def test_a_file_goes_through_the_store_of_the_harness(url, env):
    token = run(HARNESS, "token", "doctor", "--admin", "--tenant", "files", env=env)
    doctor, visit, content = User(url, token), "/v1/conversations/visit", b"Rest"
    doctor.call("PUT", visit, {"asker": "patient", "responder": "doctor"}, status=201)
    file = {"id": "f", "name": "advice.txt", "content_type": "text/plain"}
    file |= {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    created = doctor.call("POST", f"{visit}/files", file)
    requests.put(**created["upload"], data=content, timeout=TIMEOUT_SECONDS)
    messages = [{"id": "m", "files": [created["file"]]}]
    doctor.call("POST", "/v1/messages", {"conversation": "visit", "messages": messages})
    download = doctor.call("GET", f"{visit}/files/{created['file']}")
    assert requests.get(download["url"], timeout=TIMEOUT_SECONDS).content == content


def test_it_listens_on_one_loopback_address_only(url):
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.2", int(url.rsplit(":", 1)[1]))) != 0
