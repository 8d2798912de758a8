"""Results as they are stored. Reading one imports no code that it names."""

import json
from collections.abc import KeysView
from functools import cache

from pydantic import ConfigDict

from aiag.core.outline import Description, Scoring
from aiag.core.result import Result
from aiag.errors import InputError
from aiag.migrations import RESULT, migrate
from aiag.records import validated
from aiag.registry import PROTOCOLS


class StoredResult(Result):
    """The result of someone's own protocol, whose further keys are kept as JSON."""

    model_config = ConfigDict(extra="allow")

    _description: Description | None = None

    def keys(self) -> KeysView[str]:
        return (type(self).model_fields | (self.model_extra or {})).keys()

    def role_rewards(self) -> dict[str, float] | None:
        return self._description.rewards if self._description else super().role_rewards()

    def score_kind(self) -> Scoring:
        return self._description.scoring if self._description else super().score_kind()

    def describe(self) -> Description:
        return self._description or super().describe()


@cache
def built_in_result_type(protocol: str) -> type[Result] | None:
    """Return a built-in protocol's result class, or None."""
    return PROTOCOLS.load(protocol).result_type if protocol in PROTOCOLS.built_in else None


def description_to_store(result: Result) -> str | None:
    """A result that only its plug-in could describe is stored with its description."""
    is_built_in = type(result) is built_in_result_type(result.protocol)
    return None if is_built_in else result.describe().to_json()


def result_from_json(text: str | bytes, description: str | None = None) -> Result:
    """Read a result that any aiag saved with `to_json` or `--json`.

    The values of its moves stay as JSON has them.
    """
    try:
        fields = migrate(json.loads(text), RESULT, "this result")
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("this is not the JSON of a debate's result") from None
    if description is None and (kind := built_in_result_type(str(fields.get("protocol")))):
        return validated(kind, fields, "this result is damaged")
    result = validated(StoredResult, fields, "this result is damaged")
    result._description = Description.model_validate_json(description) if description else None
    return result
