"""The password that reaches Redis under IAM authentication, against botocore's for the same time and keys."""

import socket
import ssl
import time
from datetime import UTC, datetime
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support import (
    ENV,
    HARNESS,
    TIMEOUT_SECONDS,
    create_certificate,
    find_unused_port,
    run_server,
)


def accept_auth_command(listener):
    """Accepts one connection, closes it after its AUTH, and returns the user and password."""
    connection, _ = listener.accept()
    with connection, connection.makefile("rb") as stream:
        arguments = []
        for _ in range(int(stream.readline()[1:])):
            stream.readline()
            arguments.append(stream.readline().decode().strip())
    assert arguments[0] == "AUTH"
    return arguments[1:]


def parse_token(token):
    url = urlsplit(f"//{token}")
    return url.netloc, url.path, parse_qs(url.query)


def get_signing_time(token):
    return datetime.strptime(
        parse_token(token)[2]["X-Amz-Date"][0], "%Y%m%dT%H%M%SZ"
    ).replace(tzinfo=UTC)


@pytest.mark.parametrize("session", ["", "role/session+token=="])
@pytest.mark.parametrize(
    ("kind", "service", "extra"),
    [
        ("memorydb", "memorydb", {}),
        ("elasticache", "elasticache", {}),
        ("elasticache-serverless", "elasticache", {"ResourceType": "ServerlessCache"}),
    ],
)
def test_every_connection_sends_a_new_token_equal_to_botocores(
    tmp_path, kind, service, extra, session
):
    create_certificate(tmp_path, "IP:127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with tls.wrap_socket(
        socket.create_server(("127.0.0.1", 0)), server_side=True
    ) as listener:
        listener.settimeout(TIMEOUT_SECONDS)
        env = ENV | {
            "REDIS_URL": f"rediss://chat-user@127.0.0.1:{listener.getsockname()[1]}",
            "REDIS_CA_PEM": (tmp_path / "ca.pem").read_text(),
            "REDIS_IAM": kind,
            "REDIS_IAM_NAME": "my-cache",
            "AWS_REGION": "eu-west-1",
            "JWT_SECRET": "x" * 32,
        }
        if session:
            env["AWS_SESSION_TOKEN"] = session
        port, logins = find_unused_port(), []
        # The harness's sweep reconnects repeatedly.
        with run_server([HARNESS, "serve", "--listen", f"127.0.0.1:{port}"], port, env):
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while len({get_signing_time(token) for _, token in logins}) < 2:
                assert time.monotonic() < deadline, (
                    "every connection sent the first token"
                )
                try:
                    logins.append(accept_auth_command(listener))
                except (OSError, ValueError):
                    continue  # The client timed out first.
            listener.close()

    signer = SigV4QueryAuth(
        Credentials("dummy", "dummy", session or None),
        service,
        "eu-west-1",
        expires=900,
    )
    for user, token in logins:
        request = AWSRequest(
            "GET",
            "https://my-cache/",
            params={"Action": "connect", "User": "chat-user", **extra},
        )
        with patch(
            "botocore.auth.get_current_datetime", return_value=get_signing_time(token)
        ):
            signer.add_auth(request)
        assert (user, parse_token(token)) == (
            "chat-user",
            parse_token(request.url.removeprefix("https://")),
        )
