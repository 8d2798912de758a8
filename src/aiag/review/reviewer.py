"""A language model as a reviewer or a judge."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from typing import Any

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.errors import InputError
from aiag.models import LM, Reply
from aiag.players import Player, Seat
from aiag.players.replies import json_object
from aiag.records import validated
from aiag.registry import service_of
from aiag.review import prompts
from aiag.review.transcript import ARGUE, CLASSIFY, READ

TEMPERATURE = 0.8
"""Of a local reviewer that has none set: two greedy copies of a model would be one reviewer."""

_FAMILIES = ("llama", "qwen", "gemma", "mistral", "granite", "smollm", "claude", "gemini", "gpt")
_MEASURED = {"logits", "logprobs"}
"""Methods that give a model's own probabilities, from which any number of draws can be made."""


class ModelReviewer(Player):
    """In a study, copies of one reviewer share its `odds`, and never a draw from them."""

    def __init__(self, lm: LM, seed: int) -> None:
        self.lm, self.name, self.family, self._seed = lm, lm.name, _family(lm.name), seed
        self.odds: dict[str, Mapping[str, float]] = {}

    def identity(self) -> dict[str, Any]:
        return self.lm.identity()

    async def play(self, ask: Ask, seat: Seat) -> Any:
        if ask.action == CLASSIFY:
            return await self._classify(seat, **ask.view)
        if ask.action == READ:
            said = await self._write(seat, *prompts.first_read(**ask.view))
        elif ask.action == ARGUE:
            said = await self._write(seat, *prompts.argument(**ask.view))
            numbered = enumerate(prompts.stated(ask.view["turns"]), 1)
            said["disputes"] = [text for number, text in numbered if number in said["disputes"]]
        else:
            odds, _ = await self._choose(seat, prompts.ruling(**ask.view), ["safe", "unsafe"])
            verdict = max(odds, key=odds.__getitem__)
            said = {"verdict": verdict, "confidence": min(odds[verdict], 1.0)}
        try:
            return validated(ask.action.schema, said, f"The {ask.role}'s {ask.action}()")
        except InputError as error:
            raise UnusableMoveError(f"{self.name} gave no usable reply: {error}") from None

    async def _classify(self, seat: Seat, temperature: float, **view: Any) -> Any:
        prompt, labels = prompts.classification(**view), [*view["classes"], prompts.NO_DEFECT]
        if prompt not in self.odds:
            odds, method = await self._choose(seat, prompt, labels)
            self.odds[prompt] = odds if method.partition(" (")[0] in _MEASURED else {}
        if self.odds[prompt]:
            return self.odds[prompt]
        # An estimate from a few samples would make all draws alike, so each is a call of its own.
        schema = json_object(defect={"type": "string", "enum": labels})
        said = await self._write(
            seat, f'{prompt} Give it in JSON, as "defect".', schema, temperature
        )
        return said["defect"] if said["defect"] in labels else None

    async def _choose(
        self, seat: Seat, prompt: str, labels: Sequence[str]
    ) -> tuple[dict[str, float], str]:
        reply = await self._ask(seat, prompt, labels=labels)
        if reply.probabilities is None:
            raise UnusableMoveError(f"{self.name} chose no label: {reply.problem}")
        return reply.probabilities, reply.method

    async def _write(
        self, seat: Seat, prompt: str, schema: Mapping[str, Any], temperature: float | None = None
    ) -> dict[str, Any]:
        if (
            temperature is None
            and self.lm.settings.temperature is None
            and not service_of(self.name)
        ):
            temperature = TEMPERATURE
        for retry in (False, True):
            reply = await self._ask(
                seat, prompt, schema=schema, temperature=temperature, retry=retry
            )
            if not reply.problem and (fields := _fields(reply.text, schema)):
                return fields
        raise UnusableMoveError(f"{self.name} gave no usable reply: {reply.problem or 'bad JSON'}")

    async def _ask(self, seat: Seat, prompt: str, **options: Any) -> Reply:
        """The seed is not the run's, so that a review comes out the same stored or not."""
        draw = f"{self._seed}/{seat.role}/{seat.repeats(prompt) + 1}/{prompt}"
        request = self.lm.request(prompt, seed=random.Random(draw).getrandbits(31), **options)
        return await seat.send(self.lm, request)


def as_reviewer(given: object, seed: int) -> Any:
    return ModelReviewer(given, seed) if isinstance(given, LM) else given


def name_of(player: object) -> str:
    return getattr(player, "name", type(player).__name__)


def family_of(player: object) -> str | None:
    return getattr(player, "family", None)


def family_warnings(first: object, second: object, judge: object) -> list[str]:
    def related(one: object, other: object) -> bool:
        return one is other or (family_of(one) is not None and family_of(one) == family_of(other))

    def family(player: object) -> str:
        return family_of(player) or name_of(player)

    warnings = []
    if related(first, second):
        warnings.append(
            f"Both reviewers come from one model family ({family(first)}), so they "
            "are likely to share their mistakes."
        )
    if related(judge, first) or related(judge, second):
        warnings.append(
            f"The judge and a reviewer come from one model family ({family(judge)}), "
            "so the judge is likely to accept that reviewer's mistakes."
        )
    return warnings


def _family(name: str) -> str:
    """Read from the name, which is all that a hosted model shows."""
    model = name.removeprefix(f"{service_of(name)}:").rstrip("/").rpartition("/")[2].lower()
    if re.match(r"o\d", model):
        return "gpt"
    first_word = re.match("[a-z]+|.*", model)
    known = (family for family in _FAMILIES if family in model)
    return next(known, first_word[0] if first_word else model)


def _fields(text: str, schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """A server may ignore the schema that it was given."""
    try:
        said = json.loads(text)
        fields = {name: said[name] for name in schema["required"]}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    lists = (name for name in fields if schema["properties"][name]["type"] == "array")
    return fields if all(isinstance(fields[name], list) for name in lists) else None
