"""`make deploy`'s script, with a mock of AWS and a `sam` that only prints its arguments."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from samcli.cli.types import CfnParameterOverridesType
from samcli.yamlhelper import yaml_parse
from support import ENV, ROOT, run

INITIAL_ARGUMENTS = ["JwtIssuer=https://id.example.com", "JwtAudience=chat"]
NO_MEMORYDB = "[default]\nregion = af-south-1"
NO_STACK = """<ErrorResponse><Error><Code>ValidationError</Code>
    <Message>Stack with id chat-rounds does not exist</Message></Error></ErrorResponse>"""
STACK = """<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
    <Parameters>{}</Parameters></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"""
PARAMETER = "<member><ParameterKey>{}</ParameterKey><ParameterValue>{}</ParameterValue></member>"


@dataclass
class Account:
    unreserved: int = 1000
    deployed: dict = field(default_factory=dict)
    profile: str = "[default]\nregion = eu-west-1\n"


class MockAwsHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        limits = {
            "ConcurrentExecutions": 1000,
            "UnreservedConcurrentExecutions": self.server.account.unreserved,
        }
        self.respond(200, json.dumps({"AccountLimit": limits}))

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        deployed = self.server.account.deployed.items()
        if members := "".join(PARAMETER.format(*item) for item in deployed):
            self.respond(200, STACK.format(members))
        else:
            self.respond(400, NO_STACK)

    def respond(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def deploy(tmp_path):
    """Returns the script's error output, and the arguments of each call of `sam`."""
    sam = tmp_path / "sam"
    sam.write_text(
        f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))"
    )
    sam.chmod(0o700)
    server = HTTPServer(("127.0.0.1", 0), MockAwsHandler)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    env = {name: value for name, value in ENV.items() if "REGION" not in name} | {
        "PATH": str(tmp_path),
        "STACK_NAME": "",
        "RDS_TRUST_STORE": tmp_path.as_uri(),
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
    }

    def deploy(account, *arguments):
        server.account = account
        (tmp_path / "config").write_text(account.profile)
        command = [sys.executable, ROOT / "scripts/deploy.py", *arguments]
        result = subprocess.run(
            command, env=env, capture_output=True, text=True, check=False
        )
        assert (result.returncode == 0) == (result.stderr == "")
        return result.stderr, [json.loads(line) for line in result.stdout.splitlines()]

    yield deploy
    server.shutdown()


def parse_overrides(call):
    """As SAM itself reads them."""
    arguments = call[call.index("--parameter-overrides") + 1 :]
    return CfnParameterOverridesType().convert(arguments, None, None)


def test_a_first_deployment_has_the_workflows_name_and_the_profiles_region(deploy):
    special_characters = '[{"a": "b c\\n"}]'
    _, [build, deployment] = deploy(
        Account(), f"JwtIssuer={special_characters}", "JwtAudience="
    )
    assert build[0] == "build"
    assert "--stack-name chat-rounds --region eu-west-1" in " ".join(deployment)
    workflow = (ROOT / ".github/workflows/ci.yml").read_text()
    assert "vars.STACK_NAME || 'chat-rounds'" in workflow
    assert parse_overrides(deployment) == {
        "JwtIssuer": special_characters,
        "JwtAudience": "",
        "Architecture": "x86_64",
    }


@pytest.mark.parametrize(
    ("account", "arguments", "expected_error"),
    [
        (Account(unreserved=649), INITIAL_ARGUMENTS, "550 more Lambda executions"),
        (Account(unreserved=10), INITIAL_ARGUMENTS, "has 0 available"),
        (Account(profile=""), INITIAL_ARGUMENTS, "Set AWS_REGION"),
        (Account(), ["JwtIsuer=x"], "JwtIsuer=x is not"),
        (Account(), [], "no stack named chat-rounds"),
        (Account(profile=NO_MEMORYDB), INITIAL_ARGUMENTS, "af-south-1 has no MemoryDB"),
        (
            Account(),
            ["WebhookUrl=https://a.example:8443/hook"],
            "WebhookUrl has a URL on port 8443",
        ),
        (
            Account(),
            ['JwtIssuers=[{"jwks_url": "https://a.example:8443"}]'],
            "JwtIssuers has a URL on port 8443",
        ),
    ],
)
def test_invalid_input_fails_before_anything_is_built(
    deploy, account, arguments, expected_error
):
    error_output, calls = deploy(account, *arguments)
    assert expected_error in error_output
    assert calls == []


def test_a_new_account_can_deploy_with_short_polls(deploy):
    short = ["PollConcurrency=0", "MaxWaitSeconds=0"]
    error_output, calls = deploy(Account(unreserved=10), *INITIAL_ARGUMENTS, *short)
    assert (error_output, len(calls)) == ("", 2)


def test_an_upgrade_counts_what_is_reserved_and_builds_what_is_deployed(deploy):
    deployed = {"PollConcurrency": "500", "Architecture": "arm64"}
    assert "50 more" in deploy(Account(149, deployed))[0]
    _, calls = deploy(Account(150, deployed))
    assert [parse_overrides(call) for call in calls] == [{"Architecture": "arm64"}] * 2


def test_a_custom_redis_needs_no_memorydb_region_and_no_port_443(deploy):
    arguments = ["RedisSecret=redis", "WebhookUrl=https://a.example:8443/hook"]
    error_output, calls = deploy(
        Account(profile=NO_MEMORYDB), *INITIAL_ARGUMENTS, *arguments
    )
    assert (error_output, len(calls)) == ("", 2)


def test_the_workflows_role_session_lasts_as_long_as_its_job():
    job = yaml_parse((ROOT / ".github/workflows/ci.yml").read_text())["jobs"]["deploy"]
    [step] = [
        step for step in job["steps"] if "aws-credentials" in step.get("uses", "")
    ]
    assert step["with"]["role-duration-seconds"] >= 60 * job["timeout-minutes"]


def test_the_stacks_own_archive_gets_one_root_from_rdss_bundle(deploy, tmp_path):
    keys = {
        "RSA4096": "rsa:4096",
        "RSA2048": "rsa:2048",
        "ECC384": "ec -pkeyopt ec_paramgen_curve:P-384",
    }
    roots = {
        kind: run(
            *f"openssl req -x509 -nodes -keyout /dev/null -newkey {key}".split(),
            *["-subj", f"/O=Amazon/CN=Amazon RDS eu-west-1 Root CA {kind} G1"],
        )
        for kind, key in keys.items()
    }
    (tmp_path / "eu-west-1").mkdir()
    (tmp_path / "eu-west-1/eu-west-1-bundle.pem").write_text("\n".join(roots.values()))
    _, [_, deployment] = deploy(
        Account(), *INITIAL_ARGUMENTS, "ArchiveInstanceClass=db.t4g.micro"
    )
    expected = "".join(roots["RSA2048"].splitlines()[1:-1])
    assert parse_overrides(deployment)["ArchiveCa"] == expected
