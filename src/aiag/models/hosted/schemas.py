"""JSON schemas, cut to what a service accepts."""

import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

Schema = dict[str, Any]

SCHEMA_FORMS = ("schema", "schema shape", "JSON mode")  # From the firmest hold to the loosest.
_LIMITS = (
    *("pattern", "format", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "default"),
)


def described(schema: Schema) -> str:
    return f"Reply with JSON that fits this schema, and nothing else: {json.dumps(schema)}"


def without_limits(schema: Schema) -> Schema:
    """The shape alone. Limits on values become descriptions, which the model may still heed."""
    schema = deepcopy(schema)
    for part in _parts(schema):
        if limits := {name: part.pop(name) for name in _LIMITS if name in part}:
            part["description"] = f"{part.get('description', '')} {json.dumps(limits)}".strip()
    return schema


def closed(schema: Schema) -> Schema:
    """Both makers want each object to say that it has no other keys."""
    schema = deepcopy(schema)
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


def _parts(schema: Any) -> Iterator[Schema]:
    if not isinstance(schema, dict):
        return
    yield schema
    named = [part for key in ("properties", "$defs") for part in schema.get(key, {}).values()]
    listed = [p for key in ("anyOf", "oneOf", "allOf", "prefixItems") for p in schema.get(key, ())]
    for part in [*named, *listed, schema.get("items")]:
        yield from _parts(part)
