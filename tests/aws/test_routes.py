"""The template and cargo-lambda's router send each route to the function that declares it."""

import json
import tomllib

import pytest
from support import HARNESS, ROOT, get_template_routes, run


@pytest.fixture(scope="module")
def declared():
    """Maps each `METHOD /path` of the OpenAPI document to its function."""
    return {
        f"{method.upper()} {path}": operation["x-function"]
        for path, operations in json.loads(run(HARNESS, "openapi"))["paths"].items()
        for method, operation in operations.items()
    }


def test_the_template(declared):
    assert get_template_routes() == declared


def test_the_router_of_make_watch(declared):
    router = tomllib.loads((ROOT / "CargoLambda.toml").read_text())["watch"]["router"]

    def get_function_name(method, path):
        if isinstance(router[path], str):
            return router[path]
        return {item["method"]: item["function"] for item in router[path]}[method]

    assert set(router) == {route.split()[1] for route in declared}
    assert {route: get_function_name(*route.split()) for route in declared} == declared
