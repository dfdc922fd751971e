"""The binaries that `sam build` produced, in containers, configured by nothing but the template's parameters.

Redis is set up like the stack's MemoryDB: cluster mode, TLS, and a user with the template's access
string. That user accepts any password, since only AWS can check an IAM token.
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import uuid
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support import (
    ACCESS_STRING,
    SIGNING_KEY,
    User,
    create_certificate,
    create_token,
    find_unused_port,
    run,
    run_consultation,
    run_server,
    wait_until,
)


def strip_pem_armor(pem):
    return "".join(pem.splitlines()[1:-1])


def run_docker(line):
    return run("docker", *line.split())


def build_image(name, directory):
    """An image of this machine's own programs and their libraries, so that no registry is needed."""
    files = {}
    for program in ["sh", "mv", "chmod", "redis-server", "redis-cli"]:
        files[f"/bin/{program}"] = path = shutil.which(program)
        files |= {library: library for library in re.findall(r"/\S+", run("ldd", path))}
    # glibc keeps these as stubs for programs linked against an older release, as cargo-lambda's are.
    libc = next(path for path in files if path.endswith("/libc.so.6"))
    files |= {
        (path := libc.replace("libc.so.6", stub)): path
        for stub in ["libpthread.so.0", "libdl.so.2"]
    }
    with tarfile.open(directory / "image.tar", "w", dereference=True) as image:
        for inside, outside in files.items():
            image.add(outside, inside)
    run("docker", "import", directory / "image.tar", name)


def start_redis(name, directory):
    """Starts a one-node cluster that announces itself by host name, as MemoryDB does."""
    create_certificate(directory, f"DNS:{name}")
    (directory / "redis.conf").write_text(f"""
        port 0
        tls-port 6379
        tls-cert-file /server.pem
        tls-key-file /server.key
        tls-ca-cert-file /ca.pem
        tls-auth-clients no
        tls-cluster yes
        cluster-enabled yes
        cluster-announce-hostname {name}
        cluster-preferred-endpoint-type hostname
        unixsocket /redis.sock
        requirepass admin
        user chat nopass {ACCESS_STRING}
    """)
    run_docker(f"create --name {name} --network {name} {name} redis-server /redis.conf")
    for file in ["server.pem", "server.key", "ca.pem", "redis.conf"]:
        run("docker", "cp", directory / file, f"{name}:/")
    run_docker(f"start {name}")

    def run_redis_cli(line):
        cli = f"docker exec {name} redis-cli -s /redis.sock -a admin"
        return subprocess.getoutput(f"{cli} {line}")

    wait_until(
        "Redis is up", lambda: "OK" in run_redis_cli("CLUSTER ADDSLOTSRANGE 0 16383")
    )
    wait_until("the cluster is up", lambda: "state:ok" in run_redis_cli("CLUSTER INFO"))


def remove_images(name):
    """Ours, and the one that SAM builds on it."""
    for image in run_docker("images --format {{.Repository}}:{{.Tag}}").split():
        if name in image:
            run_docker(f"rmi {image}")


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """The options of `sam local`."""
    if sys.platform != "linux" or subprocess.getstatusoutput("docker info")[0] != 0:
        pytest.skip("sam local needs Linux and a running Docker engine")
    name = f"chat-rounds-test-{uuid.uuid4().hex[:8]}"
    directory = tmp_path_factory.mktemp("sam")
    with ExitStack() as cleanup:
        build_image(name, directory)
        cleanup.callback(remove_images, name)
        run_docker(f"network create {name}")
        cleanup.callback(run_docker, f"network rm {name}")
        cleanup.callback(run_docker, f"rm --force {name}")
        start_redis(name, directory)
        key = SIGNING_KEY.public_key().public_bytes(
            Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
        )
        parameters = (
            f"JwtPublicKey={strip_pem_armor(key.decode())} JwtIssuer=clinic JwtAudience=chat "
            f"RedisEndpoint={name}:6379 RedisIamName=cache RedisIamUser=chat Network=closed "
            "VpcId=vpc-0a SubnetIds=subnet-0a,subnet-0b "
            f"RedisCa={strip_pem_armor((directory / 'ca.pem').read_text())}"
        )
        location = f"--invoke-image {name} --skip-pull-image --docker-network {name}"
        yield [*location.split(), "--parameter-overrides", parameters]


def test_a_consultation(options):
    port = find_unused_port()
    # SAM cannot read a conditional authorizer, and would skip a JWT one anyway.
    start = f"sam local start-api --disable-authorizer --host 127.0.0.1 --port {port}"
    with run_server([*start.split(), *options], port) as url:
        User(url, create_token("patient", aud="other")).call(
            "GET", "/v1/inbox", status=401
        )
        backend = User(url, create_token("backend", scope="chat-rounds/admin"))
        run_consultation(
            backend,
            User(url, create_token("patient")),
            User(url, create_token("doctor")),
        )


def test_the_sweep(options):
    assert json.loads(run("sam", "local", "invoke", "Sweep", *options))["finished"]
