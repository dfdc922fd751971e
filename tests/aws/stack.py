"""Resolves the template offline for a set of parameters, as CloudFormation would."""

import re

from support import TEMPLATE

NO_VALUE = object()
PSEUDO_PARAMETERS = {
    "AWS::AccountId": "123456789012",
    "AWS::NoValue": NO_VALUE,
    "AWS::Partition": "aws",
    "AWS::Region": "eu-west-1",
    "AWS::StackName": "chat-rounds",
    "AWS::URLSuffix": "amazonaws.com",
}
PROVIDER = {"JwtIssuer": "https://id.example.com", "JwtAudience": "chat"}


class InvalidParameters(Exception):
    """The parameters break a constraint or a rule, so nothing is deployed."""


def check_constraints(name, value):
    parameter = TEMPLATE["Parameters"][name]
    if not (
        re.fullmatch(parameter.get("AllowedPattern", r"[\s\S]*"), value)
        and len(value) <= parameter.get("MaxLength", 4096)
        and value in map(str, parameter.get("AllowedValues", [value]))
    ):
        raise InvalidParameters(f"{name} {parameter.get('ConstraintDescription')}")


class Stack:
    """`Ref` resolves to the logical id and `GetAtt` to `Resource.Attribute`, unless `known` has a value."""

    def __init__(self, known=(), **given):
        parameters = {
            name: str(item["Default"]) for name, item in TEMPLATE["Parameters"].items()
        }
        parameters |= PROVIDER | given
        for name, value in parameters.items():
            check_constraints(name, value)
        self.values = PSEUDO_PARAMETERS | parameters | dict(known)
        self.check_rules()
        self.types = {
            name: item["Type"]
            for name, item in TEMPLATE["Resources"].items()
            if "Condition" not in item or self.evaluate_condition(item["Condition"])
        }
        self.resources = {
            name: self.resolve(TEMPLATE["Resources"][name].get("Properties", {}))
            for name in self.types
        }

    def __getitem__(self, name):
        return self.resources[name]

    def get_by_type(self, kind):
        return {name: self[name] for name in self.types if self.types[name] == kind}

    def get_functions(self):
        """Each function's properties, with those of `Globals`."""
        shared = self.resolve(TEMPLATE["Globals"]["Function"])
        return {
            name: shared
            | own
            | {"Environment": get_variables(shared) | get_variables(own)}
            for name, own in self.get_by_type("AWS::Serverless::Function").items()
        }

    def get_environment(self, function):
        return self.get_functions()[function]["Environment"]

    def get_function_name(self, route_key):
        routes = self.get_by_type("AWS::ApiGatewayV2::Route").values()
        [target] = [item["Target"] for item in routes if item["RouteKey"] == route_key]
        uri = self[target.removeprefix("integrations/")]["IntegrationUri"]
        return re.search(r"(\w+)\.Arn", uri)[1]

    def check_rules(self):
        for rule in TEMPLATE["Rules"].values():
            if self.resolve(rule.get("RuleCondition", True)):
                for assertion in rule["Assertions"]:
                    if not self.resolve(assertion["Assert"]):
                        raise InvalidParameters(assertion["AssertDescription"])

    def evaluate_condition(self, condition):
        return self.resolve(TEMPLATE["Conditions"][condition])

    def get_value(self, name):
        if name in self.values:
            return self.values[name]
        assert name.split(".")[0] in self.types, f"{name} is not in this stack"
        return name

    def substitute(self, text, own):
        return re.sub(
            r"\$\{([\w:.]+)\}",
            lambda item: own.get(item[1]) or self.get_value(item[1]),
            text,
        )

    def resolve(self, node):
        resolve = self.resolve
        match node:
            case {"Ref": name}:
                return self.get_value(name)
            case {"Condition": str(name)}:
                return self.evaluate_condition(name)
            case {"Fn::GetAtt": path}:
                return self.get_value(".".join(path))
            case {"Fn::If": [condition, then, otherwise]}:
                return resolve(
                    then if self.evaluate_condition(condition) else otherwise
                )
            case {"Fn::Equals": [left, right]}:
                return resolve(left) == resolve(right)
            case {"Fn::Not": [condition]}:
                return not resolve(condition)
            case {"Fn::And": conditions}:
                return all(resolve(conditions))
            case {"Fn::Or": conditions}:
                return any(resolve(conditions))
            case {"Fn::Sub": str(text)}:
                return self.substitute(text, {})
            case {"Fn::Sub": [text, own]}:
                return self.substitute(text, resolve(own))
            case {"Fn::Split": [separator, text]}:
                return resolve(text).split(separator)
            case {"Fn::Join": [separator, items]}:
                return separator.join(resolve(items))
            case {"Fn::Select": [index, items]}:
                return resolve(items)[index]
            case {"Fn::FindInMap": [mapping, row, column]}:
                return TEMPLATE["Mappings"][mapping][resolve(row)][column]
            case {"Fn::GetAZs": _}:
                return ["eu-west-1a", "eu-west-1b"]
            case dict():
                pairs = ((key, resolve(value)) for key, value in node.items())
                return {key: value for key, value in pairs if value is not NO_VALUE}
            case list():
                return [item for item in map(resolve, node) if item is not NO_VALUE]
        return node


def get_variables(function):
    return function.get("Environment", {}).get("Variables", {})
