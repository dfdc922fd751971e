"""Runs the real `chat-rounds serve`, with its own Redis and JWT secret."""

import json
import os
import subprocess
from http.client import HTTPConnection
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
HARNESS_BINARY = REPOSITORY_ROOT / "target/debug/chat-rounds"
ADMIN = ("backend", "--admin")


class Harness:
    def __init__(self, data_directory, listen_host="127.0.0.1", **settings):
        self.env = {
            "PATH": os.environ["PATH"],
            "CHAT_ROUNDS_DATA": str(data_directory),
            **settings,
        }
        self.listen_host, self.port = listen_host, 0
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        address = f"{self.listen_host}:{self.port}"
        command = [HARNESS_BINARY, "serve", "--redis", "path", "--listen", address]
        env = {"LOG_LEVEL": "warn", **self.env}
        self.process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, text=True
        )
        line = self.process.stdout.readline()
        assert line.startswith("Listening on"), "the harness did not start"
        self.port = int(line.rsplit(":", 1)[1])
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        demo_url_line = next(line for line in self.process.stdout if line.strip())
        self.demo_key = demo_url_line.strip().partition("#key=")[2]
        self.token_cache = {}

    def get_demo_url(self, path="/"):
        return f"{self.url}{path}#key={self.demo_key}"

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get_token(self, *arguments):
        """Runs `chat-rounds token ARGUMENTS` once, and caches the result."""
        if arguments not in self.token_cache:
            command = [HARNESS_BINARY, "token", *arguments]
            output = subprocess.check_output(command, env=self.env, text=True)
            self.token_cache[arguments] = output.strip()
        return self.token_cache[arguments]

    def send_request(self, method, path, body=None, headers=None):
        connection = HTTPConnection(self.host, timeout=30)
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def call_api(self, method, path, body=None, caller=ADMIN):
        """Asserts success and returns the parsed body. `caller` has `get_token`'s arguments."""
        headers = {"Authorization": f"Bearer {self.get_token(*caller)}"}
        response = self.send_request(method, path, body and json.dumps(body), headers)
        assert response.status < 300, response.text
        return json.loads(response.text or "null")

    def open_consultation(self, conversation, **terms):
        terms = {"asker": "patient", "responder": "doctor", **terms}
        self.call_api("PUT", f"/v1/conversations/{conversation}", terms)

    def post_action(self, conversation, action, **body):
        body = {"id": os.urandom(8).hex(), **body}
        return self.call_api("POST", f"/v1/conversations/{conversation}/{action}", body)

    def send_messages(self, conversation, sender, to, *bodies, **fields):
        messages = [
            {"id": os.urandom(8).hex(), "body": body, **fields} for body in bodies
        ]
        request = {"conversation": conversation, "to": to, "messages": messages}
        self.call_api("POST", "/v1/messages", request, caller=[sender])

    def get_stored_bodies(self, conversation):
        page = self.call_api("GET", f"/v1/conversations/{conversation}/events")
        return [event["body"] for event in page["events"] if event["kind"] == "message"]
