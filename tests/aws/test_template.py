"""What cfn-lint cannot know: that the template fits the code and the manual, and leaves no route unauthenticated."""

import re

import pytest
from samcli.lib.providers.api_provider import ApiProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from stack import Stack
from support import (
    ACCESS_STRING,
    ROOT,
    TEMPLATE,
    get_resources,
    get_template_routes,
    run,
)


def find_names(directory, files, pattern):
    text = "".join(path.read_text() for path in (ROOT / directory).rglob(files))
    return {name.lower() for name in re.findall(pattern, text)}


def test_each_kind_of_waiting_poll_can_exhaust_only_its_own_concurrency():
    stack = Stack()
    functions = stack.get_functions()
    caps = {
        route: functions[stack.get_function_name(route)].get(
            "ReservedConcurrentExecutions"
        )
        for route in get_template_routes()
    }
    assert {route: cap for route, cap in caps.items() if cap} == {
        "GET /v1/inbox": "500",
        "GET /v1/feed": "50",
    }
    # Under another name, an upgrade would need the 500 twice while it lasts.
    assert stack.get_function_name("GET /v1/inbox") == "Poll"


def test_only_records_and_the_sweep_get_the_archive_and_records_is_then_capped():
    stack = Stack(ArchiveSecret="archive")
    functions = stack.get_functions()
    assert {
        name for name in functions if stack.get_environment(name).get("ARCHIVE_URL")
    } == {"Records", "Sweep"}
    assert functions["Records"]["ReservedConcurrentExecutions"] == "50"
    for setting in ["ARCHIVE_URL", "ARCHIVE_CA_PEM"]:
        stack = Stack(ArchiveInstanceClass="db.t4g.micro", ArchiveCa="MII+/w==")
        expected = stack.get_environment("Sweep")[setting]
        assert stack.get_environment("Records")[setting] == expected


def test_the_gateway_may_call_every_function_that_it_routes_to():
    stack = Stack()
    permissions = stack.get_by_type("AWS::Lambda::Permission").values()
    routes = stack.get_by_type("AWS::ApiGatewayV2::Route").values()
    assert {item["FunctionName"] for item in permissions} == {
        stack.get_function_name(item["RouteKey"]) for item in routes
    }


def test_the_authorizer_guards_every_http_route_but_the_health_check():
    routes = Stack().get_by_type("AWS::ApiGatewayV2::Route").values()
    assert [
        route["RouteKey"]
        for route in routes
        if route["ApiId"] == "Api" and route.get("AuthorizationType") != "JWT"
    ] == ["GET /healthz"]


def test_sockets_reach_their_function_at_the_url_that_every_function_has():
    stack = Stack()
    for route in ["$connect", "$default", "$disconnect"]:
        assert stack.get_function_name(route) == "Socket"
    stage = stack["SocketStage"]["StageName"]
    assert {
        stack.get_environment(name)["SOCKET_URL"] for name in stack.get_functions()
    } == {f"wss://SocketApi.execute-api.eu-west-1.amazonaws.com/{stage}"}
    [statement] = stack["PushRights"]["PolicyDocument"]["Statement"]
    assert statement["Resource"].endswith(f":SocketApi/{stage}/*/@connections/*")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sam_local_finds_the_same_routes():
    stacks, _ = SamLocalStackProvider.get_stacks(str(ROOT / "template.yaml"))
    routes = ApiProvider(stacks, disable_authorizer=True).api.routes
    assert set(get_template_routes()) == {
        f"{method} {route.path}"
        for route in routes
        for method in set(route.methods) - {"OPTIONS"}
    }


def test_the_redis_user_has_exactly_the_commands_in_use():
    used = find_names("shared/lua", "*.lua", r"call\('(\w+)'")
    used |= find_names(
        "shared/src", "*.rs", r'(?:cmd\(|scan_key\(\s*context,\s*)"(\w+)"'
    )
    used |= {"evalsha"}  # Not sent through cmd().
    on, keys, nothing, *allowed = ACCESS_STRING.split()
    assert (on, keys, nothing) == ("on", "~cr:*", "-@all")
    assert set(allowed) == {f"+{name}" for name in used}


@pytest.mark.parametrize(
    "store", ["MemoryDb", "Bucket", "Archive", "ArchivePassword", "ArchiveUrl"]
)
def test_records_outlive_the_stack(store):
    resource = TEMPLATE["Resources"][store]
    assert resource["DeletionPolicy"] == "RetainExceptOnCreate"
    assert resource["UpdateReplacePolicy"] == "Retain"


def test_the_manual_explains_every_parameter_and_output():
    manual = (ROOT / "docs/deploy.md").read_text()
    assert [
        name
        for name in TEMPLATE["Parameters"] | TEMPLATE["Outputs"]
        if f"`{name}`" not in manual
    ] == []


def test_the_manual_has_a_runbook_for_every_alarm():
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^### (\w+Alarm)$", manual, re.MULTILINE)) == set(
        get_resources("AWS::CloudWatch::Alarm")
    )


def test_an_archive_has_an_alarm_on_the_age_that_the_sweep_logs():
    assert "ArchiveAlarm" not in Stack(ArchiveSecret="off").resources
    stack = Stack(ArchiveSecret="archive")
    [metric] = stack["ArchiveBacklog"]["MetricTransformations"]
    assert stack["ArchiveAlarm"]["MetricName"] == metric["MetricName"]
    field = metric["MetricValue"].removeprefix("$.")
    assert field in find_names(
        "functions/sweep/src", "main.rs", r"(?<![.\w])(\w+)(?: =|,)"
    )


def test_the_push_alarm_filters_on_a_field_that_the_functions_log():
    pattern = Stack()["FailedPosts"]["FilterPattern"]
    field, value = re.fullmatch(r'{ \$\.(\w+) = "(\w+)" }', pattern).groups()
    assert find_names("shared/src", "*.rs", rf'{field} = "({value})"') == {value}


def test_the_memory_alarm_puts_the_archive_before_a_retention():
    advice = Stack()["MemoryAlarm"]["AlarmDescription"]
    assert advice.index("archive") < advice.index("retention_seconds")


@pytest.mark.parametrize("page", ["README.md", "docs/deploy.md"])
def test_the_default_nodes_capacity_follows_from_the_measured_bytes(page):
    def find_number(pattern, page):
        return int(re.search(pattern, (ROOT / page).read_text())[1].replace(",", ""))

    stack = Stack()
    assert stack["MemoryDb"]["NodeType"] == "db.t4g.small"  # It has 1.37 GiB.
    per_gib = find_number(
        r"Consultations in one GiB \| ([\d,]+)", "docs/performance.md"
    )
    capacity = per_gib * 1.37 * stack["MemoryAlarm"]["Threshold"] / 100
    assert (
        0.9 * capacity
        < find_number(r"about\s+([\d,]+)\s+consultations", page)
        <= capacity
    )


def test_cloudformation_gets_no_yaml_merge_or_alias():
    built = (ROOT / ".aws-sam/build/template.yaml").read_text()
    assert re.findall(r"<<| [&*]\w", built) == []


@pytest.mark.parametrize("function", ["init", "send", "poll", "socket"])
def test_a_function_links_no_database_server_or_aws_client(function):
    tree = [
        "cargo",
        "tree",
        "--locked",
        "--package",
        f"chat-rounds-{function}",
        "--edges",
        "normal",
    ]
    features = {}
    for line in run(*tree, "--prefix", "none", "--format", "{p}|{f}").splitlines():
        features.setdefault(line.split()[0], set()).update(
            re.findall(r"[\w-]+", line.split("|")[1])
        )
    assert "redis" in features
    # aws-config always names aws-sdk-sts. Nothing calls it, so the linker drops it.
    forbidden = re.compile(
        r"postgres|^clap|^chat-rounds(-sweep)?$|^aws-sdk-(?!sts$)|^aws-smithy-http-client$"
    )
    assert [name for name in features if forbidden.search(name)] == []
    assert "server" not in features["hyper"]
    binary = (ROOT / f".aws-sam/build/{function.title()}/bootstrap").read_bytes()
    assert binary.count(b"amazonaws.com") == 0
