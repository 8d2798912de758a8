"""Put a language model, or a plain object, in a reviewer's or a judge's seat."""

import inspect
import json
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from aiag.errors import InputError, NoAnswerError
from aiag.models import LM, Reply, Usage
from aiag.models.lm import HOSTED_PREFIXES
from aiag.records import Record, validated
from aiag.review import prompts
from aiag.review.transcript import Change, Premise, Side, Turn

TEMPERATURE = 0.8
"""Of a local reviewer that has none set: two greedy copies of a model would be one reviewer."""

_FAMILIES = ("llama", "qwen", "gemma", "mistral", "granite", "smollm", "claude", "gemini", "gpt")

R = TypeVar("R", bound=Record)


class UnusableReply(NoAnswerError):
    """The model answered, but not in a form that can be read."""


class ModelPlayer:
    """A model as a reviewer or a judge."""

    def __init__(self, lm: LM, seed: str) -> None:
        self.lm, self.name, self.family = lm, lm.name, _family(lm.name)
        self.usage = Usage()
        self._seed = seed
        self._asked: Counter[str] = Counter()

    async def read(self, change: Change) -> dict[str, Any]:
        return await self.write(*prompts.first_read(change))

    async def argue(self, change: Change, side: Side, turns: Sequence[Turn]) -> dict[str, Any]:
        said = await self.write(*prompts.argument(change, side, turns))
        numbered = enumerate(prompts.stated(turns), 1)
        return said | {
            "disputes": [text for number, text in numbered if number in said["disputes"]]
        }

    async def rule(
        self, change: Change, turns: Sequence[Turn], premises: Sequence[Premise]
    ) -> dict[str, Any]:
        reply = await self.choose(prompts.ruling(change, turns, premises), ["safe", "unsafe"])
        odds = reply.probabilities or {}
        verdict = max(odds, key=odds.__getitem__)
        return {"verdict": verdict, "confidence": min(odds[verdict], 1.0)}

    async def choose(self, prompt: str, labels: Sequence[str]) -> Reply:
        reply = await self._ask(prompt, labels=labels)
        if reply.probabilities is None:
            raise UnusableReply(f"{self.name} chose no label: {reply.problem}")
        return reply

    async def write(
        self, prompt: str, schema: Mapping[str, Any], temperature: float | None = None
    ) -> dict[str, Any]:
        unset = self.lm.settings.temperature is None and not self.name.startswith(HOSTED_PREFIXES)
        if temperature is None and unset:
            temperature = TEMPERATURE
        for retry in (False, True):
            reply = await self._ask(prompt, schema=schema, temperature=temperature, retry=retry)
            if not reply.problem and (fields := _fields(reply.text, schema)):
                return fields
        raise UnusableReply(f"{self.name} gave no usable reply: {reply.problem or 'bad JSON'}")

    async def _ask(self, prompt: str, **options: Any) -> Reply:
        self._asked[prompt] += 1  # The same question again is a new draw.
        seed = random.Random(f"{self._seed}/{self._asked[prompt]}/{prompt}").getrandbits(31)
        reply = await self.lm.ask(self.lm.request(prompt, seed=seed, **options))
        self.usage += reply.usage
        return reply


class Seat:
    def __init__(self, role: str, player: object, seed: object, *methods: str) -> None:
        self.role = role
        self.player = ModelPlayer(player, f"{seed}/{role}") if isinstance(player, LM) else player
        self.name: str = getattr(self.player, "name", type(player).__name__)
        self.family: str | None = getattr(self.player, "family", None)
        if missing := [method for method in methods if not hasattr(self.player, method)]:
            raise InputError(f"The {role} must be an LM, or have the method {missing[0]}().")

    async def ask(self, kind: type[R], method: str, *arguments: object) -> R:
        said = await answered(getattr(self.player, method)(*arguments))
        try:
            return validated(kind, said, f"The {self.role}'s {method}()")
        except InputError as error:
            if isinstance(self.player, ModelPlayer):
                raise UnusableReply(f"{self.name} gave no usable reply: {error}") from None
            raise


async def answered(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def family_warnings(first: Seat, second: Seat, judge: Seat) -> list[str]:
    def related(one: Seat, other: Seat) -> bool:
        return one.player is other.player or (one.family is not None and one.family == other.family)

    warnings = []
    if related(first, second):
        warnings.append(
            f"Both reviewers come from one model family ({first.family or first.name}), so they "
            "are likely to share their mistakes."
        )
    if related(judge, first) or related(judge, second):
        warnings.append(
            f"The judge and a reviewer come from one model family ({judge.family or judge.name}), "
            "so the judge is likely to accept that reviewer's mistakes."
        )
    return warnings


def _family(name: str) -> str:
    """Read from the name, which is all that a hosted model shows."""
    provider = next((prefix for prefix in HOSTED_PREFIXES if name.startswith(prefix)), "")
    model = name.removeprefix(provider).rstrip("/").rpartition("/")[2].lower()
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
