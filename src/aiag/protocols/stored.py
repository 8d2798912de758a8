"""Results as they are stored. Reading one imports no code that it names."""

import json
from collections.abc import KeysView
from functools import cache

from pydantic import ConfigDict

from aiag.engine.outline import Description, Scoring
from aiag.engine.results import Result
from aiag.protocols.questions import QuestionResult
from aiag.registry import PROTOCOLS


class StoredResult(Result):
    """The result of someone's own protocol, whose further keys are kept as JSON."""

    model_config = ConfigDict(extra="allow")

    _description: Description | None = None

    def keys(self) -> KeysView[str]:
        return (type(self).model_fields | (self.model_extra or {})).keys()

    def role_rewards(self) -> dict[str, float] | None:
        return self._description.rewards if self._description else super().role_rewards()

    @property
    def decision(self) -> int | None:
        return getattr(self, "choice", self.answer)

    def score_kind(self) -> Scoring:
        return self._description.scoring if self._description else super().score_kind()

    def describe(self) -> Description:
        return self._description or super().describe()


@cache
def own_result_type(protocol: str) -> type[Result] | None:
    """That of one of aiag's protocols, or None."""
    return PROTOCOLS.load(protocol).result_type if protocol in PROTOCOLS.built_in else None


def description_to_store(result: Result) -> str | None:
    """A result that only its plug-in could describe is stored with its description."""
    own = own_result_type(result.protocol)
    return None if own and type(result) in (own, QuestionResult) else result.describe().to_json()


def result_from_json(text: str, description: str | None = None) -> Result:
    """The inverse of `Result.to_json`. The values of moves stay as JSON has them."""
    fields = json.loads(text)
    if description is None and (kind := own_result_type(fields["protocol"])):
        return (QuestionResult if "candidates" in fields else kind).model_validate(fields)
    result = StoredResult.model_validate(fields)
    result._description = Description.model_validate_json(description) if description else None
    return result
