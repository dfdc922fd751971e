"""Runs the app of docs/tutorial.md with the environment that the page sets up."""

import os
import random
import re
import socket
import subprocess

import pytest
from browser_support import ChatPanel
from harness import REPOSITORY_ROOT, Harness
from playwright.sync_api import expect

TUTORIAL = (REPOSITORY_ROOT / "docs/tutorial.md").read_text()
EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "docs/tutorial"


def find_free_port():
    """Chooses below the ephemeral range, so that no outgoing connection takes the port."""
    while True:
        with socket.socket() as probe:
            port = random.randrange(10_000, 30_000)
            if probe.connect_ex(("127.0.0.1", port)) != 0:
                return port


@pytest.fixture
def app_url(tmp_path):
    port = str(find_free_port())
    setup_script = re.search(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)[1]
    script = setup_script.replace(":3000", f":{port}").replace("make run", "env")
    shell_env = {"PATH": os.environ["PATH"]}
    output = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=shell_env, text=True
    )
    env = dict(line.split("=", 1) for line in output.splitlines())
    with Harness(tmp_path / "data", **env) as harness:
        env |= {"API_URL": harness.url, "PORT": port}
        command = ["node", EXAMPLE_DIRECTORY / "server.mjs"]
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield server.stdout.readline().split()[1]
            finally:
                server.terminate()


def test_purchase_top_up_and_refund(app_url, page):
    patient, doctor = ChatPanel(page), ChatPanel(page.context.new_page())
    payments = page.get_by_role("list", name="Payments").get_by_role("listitem")
    page.goto(app_url)
    doctor.page.goto(f"{app_url}?user=doctor")
    expect(patient.root).to_contain_text("No conversations yet")
    patient.get_button("Buy a consultation").click()
    patient.send_text("I have a cough")
    doctor.get_button("I have a cough").click()
    doctor.send_text("Rest")
    expect(patient.input).not_to_be_editable()

    with page.expect_request("**/top-ups") as top_up:
        patient.get_button("Buy 2 rounds").click()
    expect(patient.header).to_contain_text("2 of 3 rounds left")
    body = top_up.value.post_data_json
    assert page.request.post(f"{app_url}top-ups", data=body).json()["rounds"] == 3
    assert page.request.post(f"{app_url}top-ups?user=other", data=body).status == 403
    event = {"conversation": body["conversation"], "answered": False}
    unsigned = {"type": "conversation.closed", "data": {"event": event}}
    assert page.request.post(f"{app_url}webhooks", data=unsigned).status == 401
    patient.get_button("End consultation").click()
    patient.confirm("End consultation")
    expect(patient.message_list).to_contain_text("Consultation ended")

    patient.get_button("Buy a consultation").click()
    expect(patient.header).to_contain_text("1 of 1 round left")
    patient.get_button("End consultation").click()
    patient.confirm("End consultation")
    expect(payments).to_have_text(["$20 paid", "$10 paid", "$20 refunded"])


def test_code_blocks_are_excerpts_of_the_example():
    source = "".join(path.read_text() for path in EXAMPLE_DIRECTORY.iterdir())
    blocks = re.findall(r"```(?:js|html)\n(.*?)```", TUTORIAL, re.DOTALL)
    assert len(blocks) == 9
    assert [block for block in blocks if block not in source] == []
