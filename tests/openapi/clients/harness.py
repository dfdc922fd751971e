"""The harness that the clients were generated from."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

API = os.environ["API"]
DOCUMENT = json.loads(Path("openapi.json").read_text())
KINDS = DOCUMENT["components"]["schemas"]["Event"]["discriminator"]["mapping"]
# A new kind of event belongs in the consultation that both clients read.
EVENT_CLASSES = {reference.rpartition("/")[2] for reference in KINDS.values()}


def create_token(user: str, *options: str) -> str:
    command = [os.environ["CHAT_ROUNDS"], "token", user, *options]
    return subprocess.check_output(command, text=True).strip()


def wait_until(is_done: Callable[[], object]) -> None:
    """Waits for the sweep, which runs once a second."""
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline, "timed out after 60 s waiting for the sweep"
        time.sleep(0.1)
