"""Each function's IAM permissions."""

from stack import Stack

COMMON_ACTION_PREFIXES = ("logs:", "ec2:", "memorydb:")


def get_statements(stack, function):
    role = stack.get_functions()[function]["Role"].removesuffix(".Arn")
    policies = [stack[name] for name in stack[role]["ManagedPolicyArns"]]
    policies += [
        item
        for item in stack.get_by_type("AWS::IAM::Policy").values()
        if role in item["Roles"]
    ]
    return [
        item for policy in policies for item in policy["PolicyDocument"]["Statement"]
    ]


def as_list(value):
    return value if isinstance(value, list) else [value]


def get_permissions(stack, function):
    """Each allowed action, with its resources."""
    return {
        action: as_list(statement["Resource"])
        for statement in get_statements(stack, function)
        if statement["Effect"] == "Allow"
        for action in as_list(statement["Action"])
    }


def get_extra_permissions(stack):
    """Maps each action that not all need to the functions that have it."""
    grantees = {}
    for function in stack.get_functions():
        for action in get_permissions(stack, function):
            if not action.startswith(COMMON_ACTION_PREFIXES):
                grantees.setdefault(action, set()).add(function)
    return grantees


def test_every_function_can_log_and_reach_redis():
    stack = Stack()
    for function in stack.get_functions():
        assert {"logs:PutLogEvents", "memorydb:Connect"} <= set(
            get_permissions(stack, function)
        )


def test_only_network_interfaces_are_allowed_on_any_resource():
    stack = Stack()
    for function in stack.get_functions():
        for action, resources in get_permissions(stack, function).items():
            assert "*" not in action
            assert "*" not in resources or action.startswith("ec2:")


def test_each_function_has_only_the_extra_permissions_that_it_uses():
    assert get_extra_permissions(Stack()) == {
        "execute-api:ManageConnections": {"Init", "Send", "Records", "Sweep", "Socket"},
        "s3:PutObject": {"Send", "Records"},
        "s3:ListBucket": {"Send", "Records"},
        "s3:GetObject": {"Send", "Records"},
        "s3:DeleteObject": {"Sweep"},
    }


def test_a_function_that_presigns_urls_can_use_the_buckets_key():
    key = "arn:aws:kms:eu-west-1:123456789012:key/0a1b"
    stack = Stack(KmsKeyArn=key)
    [rule] = stack["Bucket"]["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert rule["ServerSideEncryptionByDefault"] == {
        "SSEAlgorithm": "aws:kms",
        "KMSMasterKeyID": key,
    }
    grantees = get_extra_permissions(stack)
    assert grantees["kms:GenerateDataKey"] == grantees["s3:PutObject"]
    assert grantees["kms:Decrypt"] == grantees["s3:GetObject"]


def test_the_bucket_is_private_and_requires_tls():
    stack = Stack(CorsOrigins="https://a.example, capacitor://localhost")
    assert (
        list(stack["Bucket"]["PublicAccessBlockConfiguration"].values()) == [True] * 4
    )
    [statement] = stack["BucketPolicy"]["PolicyDocument"]["Statement"]
    assert statement["Effect"] == "Deny"
    assert statement["Condition"] == {"Bool": {"aws:SecureTransport": "false"}}
    [cors] = stack["Bucket"]["CorsConfiguration"]["CorsRules"]
    assert cors["AllowedOrigins"] == ["https://a.example", "capacitor://localhost"]


def test_a_restored_stack_uses_the_previous_bucket():
    stack = Stack(FilesBucket="old")
    assert stack.get_by_type("AWS::S3::Bucket") == {}
    assert get_permissions(stack, "Sweep")["s3:DeleteObject"] == ["arn:aws:s3:::old/*"]
    url = stack.get_environment("Sweep")["FILES_URL"]
    assert url == "https://old.s3.eu-west-1.amazonaws.com"
