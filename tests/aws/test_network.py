"""Where the functions can connect to."""

import pytest
from stack import Stack

OWN_VPC = {"VpcId": "vpc-0a", "SubnetIds": "subnet-0a,subnet-0b"}


def get_egress_ports(stack):
    rules = stack["FunctionGroup"]["SecurityGroupEgress"]
    assert all(item["IpProtocol"] == "tcp" for item in rules)
    assert all(item["FromPort"] == item["ToPort"] for item in rules)
    return {int(item["FromPort"]) for item in rules}


def get_default_route(stack, subnet):
    associations = stack.get_by_type("AWS::EC2::SubnetRouteTableAssociation").values()
    [table] = [
        item["RouteTableId"] for item in associations if item["SubnetId"] == subnet
    ]
    routes = stack.get_by_type("AWS::EC2::Route").values()
    [route] = [item for item in routes if item["RouteTableId"] == table]
    assert route["DestinationCidrBlock"] == "0.0.0.0/0"
    return route


def test_every_function_has_egress_through_one_nat_gateway():
    stack = Stack()
    [(nat, gateway)] = stack.get_by_type("AWS::EC2::NatGateway").items()
    for function in stack.get_functions().values():
        for subnet in function["VpcConfig"]["SubnetIds"]:
            assert get_default_route(stack, subnet)["NatGatewayId"] == nat
    assert (
        get_default_route(stack, gateway["SubnetId"])["GatewayId"] == "InternetGateway"
    )


def test_egress_is_limited_to_https_redis_and_the_archive():
    assert get_egress_ports(Stack()) == {443, 6379}
    assert get_egress_ports(Stack(ArchiveSecret="archive")) == {443, 6379, 5432}
    assert get_egress_ports(Stack(ArchiveSecret="archive", ArchivePort="6543")) == {
        443,
        6379,
        6543,
    }


@pytest.mark.parametrize(
    "given", [{"Network": "closed"}, OWN_VPC, {"RedisSecret": "redis"}]
)
def test_a_closed_network_or_a_custom_vpc_gets_no_gateway(given):
    stack = Stack(**given)
    for kind in ["NatGateway", "InternetGateway", "EIP", "Route"]:
        assert stack.get_by_type(f"AWS::EC2::{kind}") == {}


def test_a_closed_network_reaches_its_own_bucket_and_no_other():
    endpoint = Stack(Network="closed")["BucketEndpoint"]
    assert endpoint["RouteTableIds"] == ["PrivateRoutes"]
    [statement] = endpoint["PolicyDocument"]["Statement"]
    assert statement["Resource"] == ["arn:aws:s3:::Bucket", "arn:aws:s3:::Bucket/*"]


def test_a_closed_network_has_no_push():
    stack = Stack(Network="closed")
    assert [name for name in stack.resources if "Socket" in name] == []
    assert {
        stack.get_environment(name)["SOCKET_URL"] for name in stack.get_functions()
    } == {""}
