"""Checks the region, the parameters and Lambda's quota, then builds and deploys the stack.

The arguments are parameters, as NAME=VALUE. The others keep their deployed values.
"""

import json
import os
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from samcli.yamlhelper import yaml_parse

STACK_NAME = os.environ.get("STACK_NAME") or "chat-rounds"
RDS_TRUST_STORE = (
    os.environ.get("RDS_TRUST_STORE") or "https://truststore.pki.rds.amazonaws.com"
)
TEMPLATE = Path(__file__).parents[1] / "template.yaml"
MIN_UNRESERVED_EXECUTIONS = 100  # Lambda's rule.

Parameters = dict[str, str]


def get_default_parameters() -> Parameters:
    declared = yaml_parse(TEMPLATE.read_text())["Parameters"]
    return {name: str(item["Default"]) for name, item in declared.items()}


def parse_parameters(arguments: list[str], known: Parameters) -> Parameters:
    """SAM would ignore a misspelt name."""
    given = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or name not in known:
            sys.exit(f"{argument} is not NAME=VALUE with a name from docs/deploy.md.")
        given[name] = value
    return given


def get_deployed_parameters(aws: boto3.Session) -> Parameters:
    try:
        response = aws.client("cloudformation").describe_stacks(StackName=STACK_NAME)
    except ClientError as error:
        if "does not exist" in str(error):
            return {}
        raise
    parameters = response["Stacks"][0].get("Parameters", [])
    return {item["ParameterKey"]: item["ParameterValue"] for item in parameters}


def count_reserved_executions(parameters: Parameters) -> int:
    polls = int(parameters.get("PollConcurrency", 0))
    if not polls:
        return 0
    has_archive = parameters.get("ArchiveInstanceClass") or parameters.get(
        "ArchiveSecret", ""
    ) not in ("", "off")
    records = int(parameters.get("RecordsConcurrency", 0)) if has_archive else 0
    return polls + int(parameters.get("FeedConcurrency", 0)) + records


def creates_redis(parameters: Parameters) -> bool:
    return not parameters["RedisEndpoint"] and not parameters["RedisSecret"]


def check_memorydb_region(aws: boto3.Session) -> None:
    partition = aws.get_partition_for_region(aws.region_name)
    regions = aws.get_available_regions("memorydb", partition)
    if aws.region_name not in regions:
        sys.exit(
            f"{aws.region_name} has no MemoryDB. Give RedisEndpoint or RedisSecret for a Redis "
            f"of your own, or set AWS_REGION to one of: {', '.join(regions)}."
        )


def check_egress_ports(parameters: Parameters) -> None:
    """The stack's VPC allows HTTPS only to port 443. A template rule cannot parse these URLs."""
    providers = json.loads(parameters["JwtIssuers"] or "[]")
    urls = [("JwtIssuers", provider.get("jwks_url", "")) for provider in providers]
    for name, url in [*urls, ("WebhookUrl", parameters["WebhookUrl"])]:
        if (port := urlsplit(url).port) not in (None, 443):
            sys.exit(
                f"{name} has a URL on port {port}, but the stack's VPC allows HTTPS only to "
                "port 443. Use that port, or give VpcId and SubnetIds."
            )


def check_quota(aws: boto3.Session, additional_executions: int) -> None:
    limits = aws.client("lambda").get_account_settings()["AccountLimit"]
    available = max(
        limits["UnreservedConcurrentExecutions"] - MIN_UNRESERVED_EXECUTIONS, 0
    )
    if additional_executions > available:
        sys.exit(
            f"The stack would reserve {additional_executions} more Lambda executions, and "
            f"{aws.region_name} has {available} available. Request more in Service Quotas, lower "
            "PollConcurrency, or give PollConcurrency=0 MaxWaitSeconds=0 to reserve none."
        )


def fetch_rds_root_certificate(region: str) -> str:
    """Returns the root of rds-ca-rsa2048-g1 in base64. The region's whole bundle exceeds Lambda's environment."""
    with urlopen(
        f"{RDS_TRUST_STORE}/{region}/{region}-bundle.pem", timeout=30
    ) as response:
        bundle = x509.load_pem_x509_certificates(response.read())
    for certificate in bundle:
        if "Root CA RSA2048 G1" in certificate.subject.rfc4514_string():
            return b64encode(certificate.public_bytes(Encoding.DER)).decode()
    sys.exit(
        f"The RDS bundle of {region} has no RSA2048 G1 root. Give the root in ArchiveCa."
    )


def run_sam(command: str, parameters: Parameters) -> None:
    escaped = {name: value.replace('"', '\\"') for name, value in parameters.items()}
    overrides = [f'{name}="{value}"' for name, value in escaped.items()]
    status = subprocess.call(
        ["sam", *command.split(), "--parameter-overrides", *overrides]
    )
    if status != 0:
        sys.exit(status)


def main() -> None:
    defaults = get_default_parameters()
    given = parse_parameters(sys.argv[1:], defaults)
    aws = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    if not aws.region_name:
        sys.exit("Set AWS_REGION, or give your AWS profile a region.")
    deployed = get_deployed_parameters(aws)
    if not deployed and not given:
        sys.exit(
            f"{aws.region_name} has no stack named {STACK_NAME}. Set STACK_NAME to yours, or "
            'create one with ARGS="JwtIssuer=... JwtAudience=...".'
        )
    effective = defaults | deployed | given
    if creates_redis(effective) and not deployed:
        check_memorydb_region(aws)
    if creates_redis(effective) and not effective["VpcId"]:
        check_egress_ports(effective)
    check_quota(
        aws, count_reserved_executions(effective) - count_reserved_executions(deployed)
    )
    if effective["ArchiveInstanceClass"] and not effective["ArchiveCa"]:
        given["ArchiveCa"] = fetch_rds_root_certificate(aws.region_name)

    architecture = {"Architecture": effective["Architecture"]}
    run_sam("build", architecture)
    run_sam(
        f"deploy --stack-name {STACK_NAME} --region {aws.region_name} --resolve-s3 "
        "--capabilities CAPABILITY_IAM --confirm-changeset --no-fail-on-empty-changeset",
        given | architecture,
    )


if __name__ == "__main__":
    try:
        main()
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        sys.exit(str(error))
