"""A host app that embeds the element, cross-origin from the API and under a strict CSP."""

import struct
import zlib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

from harness import REPOSITORY_ROOT, Harness

PATIENT = "7b0e4c1a-5d2f-4e8b-9a63-0c1d2e3f4a5b"
NIGHT_DOCTOR = "c94d1e72-38ab-4f05-b6d9-7e8f9a0b1c2d"
CONVERSATION_ID = "2f6a8d40-91c3-4b7e-a5f2-3d4c5b6a7980"


class HostApp:
    def __init__(self, data_directory, **settings):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), StaticFileHandler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.harness = Harness(data_directory, CORS_ORIGINS=self.url, **settings)
        self.server.api_host = self.harness.host
        Thread(target=self.server.serve_forever, args=[0.05]).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        self.harness.stop()

    def get_url(self, user="patient", **attributes):
        token = self.harness.get_token(user)
        return f"{self.url}/#{urlencode({'url': self.harness.url, 'token': token, **attributes})}"

    def seed_sample_consultation(self):
        """Creates a consultation with UUID ids, most event kinds, and no rounds left."""
        harness = self.harness
        harness.open_consultation(
            CONVERSATION_ID, asker=PATIENT, responder=None, queue="general", rounds=1
        )
        harness.post_action(
            CONVERSATION_ID, "notices", author="triage-bot", body="A doctor is coming."
        )
        harness.send_messages(
            CONVERSATION_ID, PATIENT, None, "See https://example.com/" + "long" * 30
        )
        harness.post_action(CONVERSATION_ID, "assign", responder="doctor")
        harness.send_messages(CONVERSATION_ID, "doctor", None, "Take 500 mg")
        harness.post_action(
            CONVERSATION_ID, "assign", responder=NIGHT_DOCTOR, replaces="doctor"
        )
        harness.send_messages(
            CONVERSATION_ID, NIGHT_DOCTOR, None, "Take 50 mg", replaces=5
        )


class StaticFileHandler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        is_package = path.startswith("/chat-rounds/")
        self.directory = str(
            REPOSITORY_ROOT / ("local/web" if is_package else "tests/web/host")
        )
        return super().translate_path(path.removeprefix("/chat-rounds"))

    def end_headers(self):
        api_host = self.server.api_host
        self.send_header(
            "Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; "
            f"img-src 'self' http://{api_host}; connect-src http://{api_host} ws://{api_host}; "
            "base-uri 'none'; frame-src 'self'; form-action 'none'; "
            "require-trusted-types-for 'script'; trusted-types 'none'",
        )
        super().end_headers()

    def log_message(self, *_):
        pass


def create_png(width=64, height=48):
    """Returns a solid pink PNG."""

    def encode_chunk(chunk_type, data):
        checksum = struct.pack(">I", zlib.crc32(chunk_type + data))
        return struct.pack(">I", len(data)) + chunk_type + data + checksum

    header = encode_chunk(
        b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    )
    pixels = encode_chunk(
        b"IDAT", zlib.compress((b"\0" + b"\xe8\xa0\x98" * width) * height)
    )
    return b"\x89PNG\r\n\x1a\n" + header + pixels + encode_chunk(b"IEND", b"")
