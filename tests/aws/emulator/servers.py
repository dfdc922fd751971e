"""The servers around the emulated stack: MiniStack, Redis, PostgreSQL and the app's backend."""

import glob
import json
import os
import shutil
import socket
import tempfile
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from support import ENV, ROOT, SIGNING_KEY, run, run_server

# The network namespace is new, so every port is free.
EMULATOR_PORT, REDIS_PORT, POSTGRES_PORT, BACKEND_PORT = 4566, 6379, 5432, 8000
EMULATOR_URL = f"http://127.0.0.1:{EMULATOR_PORT}"
REDIS_URL = f"redis://127.0.0.1:{REDIS_PORT}"
ARCHIVE_URL = f"postgres://chat@127.0.0.1:{POSTGRES_PORT}/postgres"
BACKEND_URL = f"http://127.0.0.1:{BACKEND_PORT}"


def run_emulator(directory):
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run this through tests/aws/emulator/isolate.sh"
    env = ENV | {
        "AUTH": "true",  # Enforces IAM policies and SigV4.
        "BIND_HOST": "127.0.0.1",
        "DOCKER_HOST": f"unix://{directory}/no-docker.sock",
        "GATEWAY_PORT": str(EMULATOR_PORT),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "LOG_LEVEL": "WARNING",
        "TMPDIR": str(directory),
    }
    return run_server([ROOT / ".tools/emulator/bin/ministack"], EMULATOR_PORT, env)


def run_redis():
    options = ["--bind", "127.0.0.1", "--port", str(REDIS_PORT), "--save", ""]
    return run_server(["redis-server", *options], REDIS_PORT)


@contextmanager
def run_postgres():
    debian_directories = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    path = os.pathsep.join([*debian_directories, ENV["PATH"]])
    initdb, postgres = (
        shutil.which(name, path=path) for name in ("initdb", "postgres")
    )
    with tempfile.TemporaryDirectory() as directory:
        prefix = []
        if os.getuid() == 0:  # PostgreSQL does not run as root.
            shutil.chown(directory, "nobody")
            prefix = ["setpriv", "--reuid=nobody"]
        options = "--username chat --auth trust --encoding UTF8 --no-sync"
        run(*prefix, initdb, directory, *options.split(), cwd=directory)
        options = f"-D {directory} -k {directory} -h 127.0.0.1 -p {POSTGRES_PORT} -F"
        with run_server([*prefix, postgres, *options.split()], POSTGRES_PORT):
            yield


class BackendHandler(BaseHTTPRequestHandler):
    """An OpenID provider's discovery document and key set, and a webhook receiver."""

    def do_GET(self):
        modulus = SIGNING_KEY.public_key().public_numbers().n.to_bytes(256)
        key = {"kty": "RSA", "kid": "test", "alg": "RS256", "e": "AQAB"}
        key["n"] = urlsafe_b64encode(modulus).rstrip(b"=").decode()
        discovery = {"issuer": BACKEND_URL, "jwks_uri": f"{BACKEND_URL}/keys"}
        self.respond({"keys": [key]} if self.path == "/keys" else discovery)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.webhooks.append(json.loads(body))
        self.respond({})

    def respond(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def run_backend():
    """Yields the list to which it appends each webhook."""
    with ThreadingHTTPServer(("127.0.0.1", BACKEND_PORT), BackendHandler) as server:
        server.webhooks = []
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.webhooks
        server.shutdown()
