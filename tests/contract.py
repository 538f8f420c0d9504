"""Validates every response that a test receives against the OpenAPI document."""

import re
from urllib.parse import urlparse

import jsonschema
import yaml

from harness import ROOT

SPEC = yaml.safe_load((ROOT / "openapi" / "openapi.yaml").read_text())

OPERATIONS = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def to_strict_schema(node):
    """Converts an OpenAPI schema to JSON Schema that rejects undocumented fields."""
    if isinstance(node, list):
        return [to_strict_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        return to_strict_schema(SPEC[section][kind][name])
    schema = {key: to_strict_schema(value) for key, value in node.items() if key != "example"}
    if node.get("type") == "object" and "properties" in node:
        schema.setdefault("additionalProperties", False)
    if node.get("nullable"):
        schema["type"] = [node["type"], "null"]
    return schema


RESPONSES = {key: to_strict_schema(operation["responses"]) for key, operation in OPERATIONS.items()}
UNROUTED = {"default": to_strict_schema({"$ref": "#/components/responses/Problem"})}


def get_response_schemas(method, path):
    for (route_method, template), responses in RESPONSES.items():
        if method == route_method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            return responses
    return UNROUTED


def validate_response(response, **_):
    responses = get_response_schemas(response.request.method, urlparse(response.url).path)
    content_schemas = responses[str(response.status_code) if response.ok else "default"].get(
        "content", {}
    )
    media_type = response.headers.get("Content-Type", "").partition(";")[0]
    assert (
        media_type in content_schemas
        or "*/*" in content_schemas
        or not (content_schemas or response.content)
    )
    if media_type and media_type.endswith("json"):
        jsonschema.Draft4Validator(content_schemas[media_type]["schema"]).validate(response.json())
