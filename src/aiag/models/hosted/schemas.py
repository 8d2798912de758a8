"""JSON schemas, cut to what a service accepts."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

SCHEMA_FORMS = ("schema", "schema shape", "JSON mode")  # From the strictest to the loosest.
_SHAPE = (
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const"),
    *("anyOf", "allOf", "$ref", "$defs", "title", "description"),
)


def as_instruction(schema: Schema) -> str:
    return f"Reply with JSON that fits this schema, and nothing else: {json.dumps(schema)}"


def without_limits(schema: Schema, most_min_items: int = 0) -> Schema:
    """Keep only the shape. Limits on values become descriptions, which the model may heed."""
    schema = _copy(schema)
    for part in _parts(schema):
        if "oneOf" in part:
            part["anyOf"] = part.pop("oneOf")
        kept = (*_SHAPE, "minItems") if 0 < part.get("minItems", 0) <= most_min_items else _SHAPE
        if limits := {name: part.pop(name) for name in list(part) if name not in kept}:
            part["description"] = f"{part.get('description', '')} {json.dumps(limits)}".strip()
    return schema


def closed(schema: Schema) -> Schema:
    """Forbid other keys in each object, as OpenAI and Anthropic require."""
    schema = _copy(schema)
    for part in _parts(schema):
        if "properties" in part:
            part.setdefault("additionalProperties", False)
    return schema


def is_strict(schema: Schema) -> bool:
    """Whether OpenAI can enforce it: an object, in which no key anywhere is optional."""
    return schema.get("type") == "object" and all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in _parts(schema)
        if part.get("type") == "object"
    )


def _copy(schema: Schema) -> Schema:
    copy: Schema = json.loads(json.dumps(schema))  # Quicker than `deepcopy`.
    return copy


def _parts(schema: Any) -> Iterator[Schema]:
    if not isinstance(schema, dict):
        return
    yield schema
    named = [part for key in ("properties", "$defs") for part in schema.get(key, {}).values()]
    listed = [p for key in ("anyOf", "oneOf", "allOf", "prefixItems") for p in schema.get(key, ())]
    for part in [*named, *listed, schema.get("items")]:
        yield from _parts(part)
