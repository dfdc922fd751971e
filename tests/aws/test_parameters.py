"""The template accepts what the code and AWS accept, and rejects the rest at once with a reason."""

import json

import pytest
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER
from stack import InvalidParameters, Stack
from support import TEMPLATE

OWN_VPC = {"VpcId": "vpc-0a", "SubnetIds": "subnet-0a,subnet-0b"}
OWN_REDIS = OWN_VPC | {
    "RedisEndpoint": "cache.example.com:6379",
    "RedisIamName": "cache",
    "RedisIamUser": "chat",
}
NO_VPC = {"VpcId": "", "SubnetIds": ""}
OWN_ARCHIVE = {"ArchiveInstanceClass": "db.t4g.micro", "ArchiveCa": "MII"}
JWKS = {"JwtJwksUrl": "https://id.example.com/keys"}
WEBHOOKS = {"WebhookUrl": "https://app.example.com/hook", "WebhookSecret": "hook"}
KEY = "arn:aws:kms:eu-west-1:123456789012:key/mrk-0a1b"


@pytest.mark.parametrize(
    ("given", "allowed"),
    [
        ("*", ["*"]),
        ("https://a.example, http://b:3000", ["https://a.example", "http://b:3000"]),
        ("capacitor://localhost", ["*"]),
        ("https://a.example,chrome-extension://abc", ["*"]),
    ],
)
def test_the_gateway_gets_only_origins_that_it_accepts(given, allowed):
    cors = Stack(CorsOrigins=given)["Api"]["CorsConfiguration"]
    assert cors["AllowOrigins"] == allowed


def test_lists_may_have_a_space_after_each_comma():
    lists = {"JwtAudience": "my app, backend", "SubnetIds": "subnet-0a, subnet-0b"}
    stack = Stack(**OWN_VPC | lists)
    assert stack["Authorizer"]["JwtConfiguration"]["Audience"] == ["my app", "backend"]
    assert stack["MemoryDbSubnets"]["SubnetIds"] == ["subnet-0a", "subnet-0b"]


def test_redis_may_have_elasticaches_own_user_and_no_port():
    given = {"RedisIamUser": "default.iam-user", "RedisEndpoint": "cache.example.com"}
    url = Stack(**OWN_REDIS | given).get_environment("Send")["REDIS_URL"]
    assert url == "rediss://default.iam-user@cache.example.com"


@pytest.mark.parametrize(
    ("parameter", "function", "setting", "label"),
    [
        ("JwtPublicKey", "Send", "JWT_PUBLIC_KEY", "PUBLIC KEY"),
        ("RedisCa", "Send", "REDIS_CA_PEM", "CERTIFICATE"),
        ("ArchiveCa", "Sweep", "ARCHIVE_CA_PEM", "CERTIFICATE"),
    ],
)
def test_a_key_may_be_pem_text_or_bare(parameter, function, setting, label):
    pem = f"-----BEGIN {label}-----\nMII+/w==\n-----END {label}-----"
    for given in ["", "MII+/w==", pem]:
        assert Stack(**{parameter: given}).get_environment(function)[setting] == given


def test_the_gateway_or_the_functions_check_tokens_but_never_neither():
    issuers = {"JwtIssuers": "[]", "JwtIssuer": "", "JwtAudience": ""}
    for given in [{}, {"JwtPublicKey": "MII"}, JWKS, issuers]:
        stack = Stack(**given)
        trusts_gateway = stack.get_environment("Send")["JWT_FROM_GATEWAY"] == "true"
        is_guarded = stack["MessageRoute"]["AuthorizationType"] == "JWT"
        assert trusts_gateway == is_guarded == (given == {})


def test_logs_can_be_kept_for_any_time_that_cloudwatch_offers():
    group = PROVIDER_SCHEMA_MANAGER.get_resource_schema(
        "us-east-1", "AWS::Logs::LogGroup"
    )
    offered = group.schema["properties"]["RetentionInDays"]["enum"]
    assert TEMPLATE["Parameters"]["LogRetentionDays"]["AllowedValues"] == offered


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"JwtIssuer": ""}, "Give JwtIssuer"),
        ({"JwtJwksUrl": "http://id.example.com/keys"}, "an https:// URL"),
        (JWKS | {"JwtPublicKey": "MII"}, "not both"),
        (JWKS | {"Network": "closed"}, "needs an open Network"),
        ({"JwtIssuers": "[]"}, "Leave the other token parameters empty"),
        ({"CorsOrigins": "https://app.example.com/"}, "no slash"),
        ({"CorsOrigins": "app.example.com"}, "such as https://"),
        ({"ArchiveCa": "A" * 4344}, "no whole bundle"),
        ({"ArchiveCa": "root.pem"}, "PEM text"),
        ({"KmsKeyArn": "alias/chat"}, "not its id or an alias"),
        ({"DomainName": "chat.example.com"}, "needs DomainCertificate"),
        (WEBHOOKS | {"WebhookUrl": "http://app.example.com"}, "an https:// URL"),
        (WEBHOOKS | {"WebhookSecret": ""}, "needs WebhookSecret"),
        (WEBHOOKS | {"Network": "closed"}, "needs an open Network"),
        ({"PollConcurrency": "0"}, "set MaxWaitSeconds to 0"),
        ({"VpcId": "vpc-0a"}, "go together"),
        (OWN_ARCHIVE | {"ArchiveSecret": "archive"}, "not both"),
        (OWN_ARCHIVE | {"ArchiveCa": ""}, "`make deploy` supplies it"),
        (OWN_ARCHIVE | {"RedisSecret": "redis"}, "ArchiveInstanceClass needs VpcId"),
        (JWKS | {"JwtIssuer": ""}, "JwtJwksUrl needs JwtIssuer"),
        ({"JwtJwksUrl": "https://id.example.com:8443/keys"}, "on port 443"),
        ({"RedisSecret": "redis", "Network": "closed"}, "closed needs VpcId"),
        (OWN_REDIS | NO_VPC, "RedisEndpoint needs VpcId"),
        (OWN_REDIS | NO_VPC | {"RedisIam": "elasticache"}, "RedisEndpoint needs VpcId"),
        (OWN_REDIS | {"RedisEndpoint": "rediss://cache:6379"}, "without rediss://"),
        (OWN_REDIS | {"RedisIamName": "cache.example.com"}, "not the address"),
        (OWN_REDIS | {"RedisSecret": "redis"}, "not both"),
    ],
)
def test_an_invalid_parameter_is_rejected_with_its_cause(given, reason):
    with pytest.raises(InvalidParameters, match=reason):
        Stack(**given)


def test_every_pattern_has_a_constraint_description():
    for name, parameter in TEMPLATE["Parameters"].items():
        assert "AllowedPattern" not in parameter or parameter.get(
            "ConstraintDescription"
        ), name


@pytest.mark.parametrize(
    "parameter",
    [name for name, item in TEMPLATE["Parameters"].items() if "MaxLength" in item],
)
def test_the_longest_value_fits_lambdas_environment(parameter):
    given = {parameter: "A" * TEMPLATE["Parameters"][parameter]["MaxLength"]}
    if parameter == "JwtIssuers":
        given = {
            parameter: "[" + given[parameter][1:],
            "JwtIssuer": "",
            "JwtAudience": "",
        }
    stack = Stack(ArchiveSecret="a-url-is-about-this-long" * 5, **WEBHOOKS, **given)
    for name in stack.get_functions():
        assert len(json.dumps(stack.get_environment(name), separators=",:")) <= 4096, (
            name
        )


@pytest.mark.parametrize(
    ("given", "passed"),
    [("", ""), ("off", "off"), ("archive", "{{resolve:secretsmanager:archive}}")],
)
def test_the_archive_can_be_unset_disabled_or_named(given, passed):
    assert Stack(ArchiveSecret=given).get_environment("Sweep")["ARCHIVE_URL"] == passed


def test_webhooks_have_a_function_and_an_alarm_and_only_it_has_the_secret():
    stack = Stack(**WEBHOOKS)
    grantees = [
        item
        for item in stack.get_functions()
        if "WEBHOOK_SECRET" in stack.get_environment(item)
    ]
    assert grantees == ["Webhooks"]
    assert stack["WebhooksAlarm"]["Dimensions"][0]["Value"] == "Webhooks"
    assert stack.get_environment("Sweep")["WEBHOOK_URL"] == WEBHOOKS["WebhookUrl"]


def test_disabling_webhooks_reaches_the_sweep_and_leaves_nothing_running():
    stack = Stack(WebhookUrl="off", Network="closed")
    assert stack.get_environment("Sweep")["WEBHOOK_URL"] == "off"
    assert [name for name in stack.resources if name.startswith("Webhooks")] == []


def test_a_customer_managed_key_encrypts_everything_that_is_stored():
    stack = Stack(KmsKeyArn=KEY)
    stores = [stack["MemoryDb"], *stack.get_by_type("AWS::Logs::LogGroup").values()]
    assert {item["KmsKeyId"] for item in stores} == {KEY}
    assert {item["KmsKeyArn"] for item in stack.get_functions().values()} == {KEY}


def test_a_domain_maps_to_the_api():
    stack = Stack(DomainName="chat.example.com", DomainCertificate="arn:certificate")
    assert stack["Domain"]["DomainName"] == "chat.example.com"
    assert stack["DomainMapping"] == {
        "ApiId": "Api",
        "DomainName": "Domain",
        "Stage": "Stage",
    }


def test_a_serverless_cache_needs_no_vpc():
    stack = Stack(**OWN_REDIS | NO_VPC, RedisIam="elasticache-serverless")
    assert "VpcConfig" not in stack.get_functions()["Send"]


def test_the_request_rate_does_not_raise_the_burst_limit():
    stack = Stack(RequestsPerSecond="20000")
    for stage in stack.get_by_type("AWS::ApiGatewayV2::Stage").values():
        limits = stage["DefaultRouteSettings"]
        assert limits["ThrottlingRateLimit"] == "20000"
        # The lowest account limit of any region.
        assert int(limits["ThrottlingBurstLimit"]) <= 1250


def test_the_webhooks_functions_memory_is_a_parameter():
    assert Stack(**WEBHOOKS, WebhooksMemory="512")["Webhooks"]["MemorySize"] == "512"


def test_the_stacks_own_archive_is_private_encrypted_backed_up_and_reachable():
    stack = Stack(**OWN_ARCHIVE, KmsKeyArn=KEY)
    database = stack["Archive"]
    assert not database["PubliclyAccessible"]
    assert (database["StorageEncrypted"], database["KmsKeyId"]) == (True, KEY)
    assert database["BackupRetentionPeriod"] == 35
    url = stack.get_environment("Sweep")["ARCHIVE_URL"]
    assert url == "{{resolve:secretsmanager:ArchiveUrl}}"
    assert "@Archive.Endpoint.Address:5432/" in stack["ArchiveUrl"]["SecretString"]
    assert stack["ArchiveIngress"]["SourceSecurityGroupId"] == "FunctionGroup"
    assert "5432" in [
        rule["ToPort"] for rule in stack["FunctionGroup"]["SecurityGroupEgress"]
    ]
    assert "ArchiveAlarm" in stack.resources
