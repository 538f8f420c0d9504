import re

import jsonschema
import openapi_spec_validator
import pytest

from contract import OPERATIONS, SPEC, to_strict_schema
from harness import ROOT


def test_served_document_is_valid_and_matches_the_committed_one(server):
    assert server.request_json("GET", "/openapi.json") == SPEC
    openapi_spec_validator.validate(SPEC)
    assert server.request_json("GET", "/healthz")["version"] == SPEC["info"]["version"]


def test_routes_match_operations():
    sources = "".join(path.read_text() for path in (ROOT / "server" / "api").glob("*.c"))
    routes = re.findall(r'\{"(\w+)", \w+, \.(?:body|access) =', sources)
    assert sorted(routes) == sorted(operation["operationId"] for operation in OPERATIONS.values())


@pytest.mark.parametrize(("method", "template"), OPERATIONS)
def test_every_operation_is_routed_and_rejects_unknown_parameters(server, method, template):
    path = re.sub(r"\{\w+\}", "1", template)
    assert "no parameter 'colour'" in server.expect_error(400, method, path + "?colour=red")


def test_unknown_routes_and_methods(server):
    assert "/openapi.json" in server.expect_error(404, "GET", "/v1/smoke")
    response = server.send_request("GET", "/v1/detect")
    assert (response.status_code, response.headers["Allow"]) == (405, "POST")


def resolve_reference(node):
    while "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        node = SPEC[section][kind][name]
    return node


@pytest.mark.parametrize(("method", "template"), OPERATIONS)
def test_every_json_body_has_a_valid_example_and_errors_are_typed(method, template):
    operation = OPERATIONS[method, template]
    assert operation["responses"]["default"] == {"$ref": "#/components/responses/Problem"}
    for message in [operation.get("requestBody", {}), *operation["responses"].values()]:
        for media_type, content in resolve_reference(message).get("content", {}).items():
            if not media_type.endswith("json") or template == "/openapi.json":
                continue
            schema = resolve_reference(content["schema"])
            if "items" in schema["properties"]:  # a page shows its items' example
                schema = resolve_reference(schema["properties"]["items"]["items"])
            jsonschema.Draft4Validator(to_strict_schema(schema)).validate(schema["example"])
