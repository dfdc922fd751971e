"""Deploys the output of `sam build` to the emulator."""

import json
import re
import subprocess

import boto3
from samcli.yamlhelper import yaml_parse
from servers import ARCHIVE_URL, BACKEND_URL, EMULATOR_PORT, EMULATOR_URL, REDIS_URL
from support import ENV, HARNESS, ROOT, create_token, run

STACK_NAME = "chat-rounds"
BUILD_DIRECTORY = ROOT / ".aws-sam/build"
SECRETS = {"redis": REDIS_URL, "archive": ARCHIVE_URL, "webhook": "whsec_" + "A" * 32}
# The emulator has no MemoryDB, and its plain HTTP would be denied by the policy of the stack's own bucket.
PARAMETERS = {
    "JwtIssuer": BACKEND_URL,
    "JwtAudience": "chat",
    "RedisSecret": "redis",
    "FilesBucket": "files",
    "ArchiveSecret": "archive",
    "WebhookUrl": f"{BACKEND_URL}/webhooks",
    "WebhookSecret": "webhook",
}


def adapt_template(template):
    """Every difference from template.yaml."""
    # The emulator rejects alarms that use metric math.
    resources = template["Resources"].items()
    template["Resources"] = {
        name: resource
        for name, resource in resources
        if "Metrics" not in resource.get("Properties", {})
    }
    # Its services are on loopback, without TLS.
    variables = template["Globals"]["Function"]["Environment"]["Variables"]
    variables["FILES_URL"] = {"Fn::Sub": EMULATOR_URL + "/${FilesBucket}"}
    socket_url = f"ws://127.0.0.1:{EMULATOR_PORT}/_aws/execute-api/${{SocketApi}}/live"
    variables["SOCKET_URL"] = {"Fn::Sub": socket_url}
    del template["Parameters"]["WebhookUrl"]["AllowedPattern"]


def create_client(service):
    return boto3.client(
        service,
        endpoint_url=EMULATOR_URL,
        region_name=ENV["AWS_REGION"],
        aws_access_key_id=ENV["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=ENV["AWS_SECRET_ACCESS_KEY"],
    )


def run_sam(*arguments):
    env = ENV | {"AWS_ENDPOINT_URL": EMULATOR_URL, "SAM_CLI_POLL_DELAY": "0.5"}
    options = ["--stack-name", STACK_NAME, "--region", ENV["AWS_REGION"]]
    run("sam", *arguments, *options, env=env)


class Deployment:
    def __init__(self):
        for bucket in ["artifacts", PARAMETERS["FilesBucket"]]:
            create_client("s3").create_bucket(Bucket=bucket)
        for name, value in SECRETS.items():
            create_client("secretsmanager").create_secret(Name=name, SecretString=value)
        template = yaml_parse((BUILD_DIRECTORY / "template.yaml").read_text())
        adapt_template(template)
        # Beside the original, since the functions' paths are relative to it.
        self.template_path = BUILD_DIRECTORY / "emulator.json"
        self.template_path.write_text(json.dumps(template))
        self.deploy()
        api_id = self.get_physical_id("Api")
        self.url = f"{EMULATOR_URL}/_aws/execute-api/{api_id}/$default"
        self.admin_token = create_token(
            "backend", iss=BACKEND_URL, scope="chat-rounds/admin"
        )

    def deploy(self, **changes):
        options = "--s3-bucket artifacts --capabilities CAPABILITY_IAM --no-confirm-changeset --no-progressbar"
        overrides = [
            f"{name}={value}" for name, value in (PARAMETERS | changes).items()
        ]
        run_sam(
            "deploy",
            "--template",
            self.template_path,
            *options.split(),
            "--parameter-overrides",
            *overrides,
        )

    def delete(self):
        run_sam("delete", "--no-prompts")

    def get_physical_id(self, logical_id):
        resource = create_client("cloudformation").describe_stack_resource(
            StackName=STACK_NAME, LogicalResourceId=logical_id
        )
        return resource["StackResourceDetail"]["PhysicalResourceId"]

    def run_check(self):
        """Runs `chat-rounds check`, and returns each step's status by its name."""
        command = [HARNESS, "check", "--timeout", "5", self.url]
        env = ENV | {"CHAT_ROUNDS_TOKEN": self.admin_token}
        result = subprocess.run(
            command, env=env, capture_output=True, text=True, check=False
        )
        print(result.stdout, result.stderr)
        steps = re.findall(r"^(\w+) +(\S.*?) +\d+ ms$", result.stdout, re.MULTILINE)
        statuses = {name: status for status, name in steps}
        assert (result.returncode == 0) == ("FAILED" not in statuses.values())
        return statuses
