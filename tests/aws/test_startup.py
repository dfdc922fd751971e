"""Each binary accepts the environment that the stack gives it."""

import json
import re
import socket
import subprocess

import pytest
from stack import Stack
from support import (
    ENV,
    ROOT,
    TEMPLATE,
    TIMEOUT_SECONDS,
    create_certificate,
    find_unused_port,
    run,
)

LAMBDA = {
    "AWS_LAMBDA_FUNCTION_NAME": "test",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
    "AWS_LAMBDA_FUNCTION_VERSION": "1",
}


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    """Parameters whose URLs name a closed port. The name of a secret is used as its value."""
    directory = tmp_path_factory.mktemp("keys")
    create_certificate(directory, "IP:127.0.0.1")
    ca = (directory / "ca.pem").read_text()
    key = run("openssl", "pkey", "-pubout", "-in", directory / "ca.key")
    closed_address = f"127.0.0.1:{find_unused_port()}"
    redis = {
        "RedisEndpoint": closed_address,
        "RedisIamName": "cache",
        "RedisIamUser": "a.b",
    }
    redis |= {"VpcId": "vpc-0a", "SubnetIds": "subnet-0a,subnet-0b"}
    provider = {
        "issuer": "id",
        "audience": "chat",
        "jwks_url": f"https://{closed_address}",
    }
    variants = {
        "defaults": {},
        "webhooks": {
            "WebhookUrl": f"https://{closed_address}",
            "WebhookSecret": "whsec_" + "A" * 32,
            "WebhookKinds": "closed, message",
        },
        "features disabled": {
            "ArchiveSecret": "off",
            "WebhookUrl": "off",
            "Network": "closed",
        },
        "own keys": {
            "JwtPublicKey": "".join(key.splitlines()[1:-1]),
            "JwtAlgorithm": "ES256",
            "TenantClaim": "custom:clinic",
            "RedisCa": "".join(ca.splitlines()[1:-1]),
            "ArchiveSecret": f"postgres://chat@{closed_address}/clinic",
            "ArchiveCa": ca,
        },
        "several keys": {"JwtPublicKey": f"{key}\n{key}"},
        "a key set": {"JwtJwksUrl": "https://127.0.0.1/keys", "ScopeClaim": "roles"},
        "providers": {
            "JwtIssuers": json.dumps([provider]),
            "JwtIssuer": "",
            "JwtAudience": "",
        },
    }
    return {name: redis | parameters for name, parameters in variants.items()}


def can_start(function, settings):
    """Whether the binary requests its first event from the Runtime API."""
    binary = TEMPLATE["Resources"][function]["Metadata"]["BuildProperties"]["Binary"]
    settings = {
        name: re.sub(r"{{resolve:secretsmanager:(.*)}}", r"\1", value)
        for name, value in settings.items()
    }
    with socket.create_server(("127.0.0.1", 0)) as runtime:
        runtime.settimeout(0.1)
        address = {"AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{runtime.getsockname()[1]}"}
        env = ENV | LAMBDA | address | settings
        process = subprocess.Popen([ROOT / "target/debug" / binary], env=env)
        try:
            for _ in range(TIMEOUT_SECONDS * 10):
                try:
                    connection, _ = runtime.accept()
                except TimeoutError:
                    if process.poll() is not None:
                        break
                else:
                    with connection:
                        return b"/invocation/next" in connection.recv(4096)
            return False
        finally:
            process.kill()
            process.wait()


def test_every_function_starts(variants):
    for variant, parameters in variants.items():
        for name, function in Stack(**parameters).get_functions().items():
            assert can_start(name, function["Environment"]), f"{name} with {variant}"


def test_a_function_with_an_invalid_setting_does_not_start(variants):
    settings = Stack(**variants["defaults"]).get_environment("Send")
    assert not can_start("Send", settings | {"JWT_FROM_GATEWAY": ""})
