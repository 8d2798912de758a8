"""A language model as a reviewer or a judge."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiag.core.action import Ask
from aiag.core.model import Model
from aiag.core.moves import UnusableMoveError
from aiag.core.player import Player
from aiag.core.prompts import Prompts
from aiag.core.seat import Seat
from aiag.models import LM, Prompt, Reply
from aiag.registry import service_of

TEMPERATURE = 0.8
"""For a local reviewer with none of its own: two greedy copies of a model would always agree."""

_FAMILIES = ("llama", "qwen", "gemma", "mistral", "granite", "smollm", "claude", "gemini", "gpt")


class ModelReviewer(Player):
    """In a study, copies of one reviewer share its `odds`, and never a draw from them."""

    def __init__(self, lm: LM, seed: int) -> None:
        self.lm, self.name, self.family, self._seed = lm, lm.name, _family(lm.name), seed
        self.odds: dict[str, Mapping[str, float]] = {}

    def identity(self) -> dict[str, Any]:
        return self.lm.identity()

    async def play(self, ask: Ask, seat: Seat) -> Any:
        temperature = ask.action.terms.get("temperature")
        if temperature is None and self.lm.settings.temperature is None:
            temperature = None if service_of(self.name) else TEMPERATURE
        model = _Sampled(self.lm, seat, Prompts(), self._seed, temperature)
        try:
            return await ask.action.under(known=self.odds).ask_model(ask, model)
        except UnusableMoveError as error:
            raise UnusableMoveError(f"{self.name} gave no usable reply: {error}") from None


@dataclass(frozen=True)
class _Sampled(Model):
    """Its seed is not the run's, so that a review comes out the same stored or not."""

    seed: int
    temperature: float | None

    async def call(self, prompt: Prompt, **options: Any) -> Reply:
        seat = self.seat
        draw = random.Random(
            f"{self.seed}/{seat.role}/{seat.count_repeat(str(prompt)) + 1}/{prompt}"
        )
        if "schema" in options:
            options |= {"temperature": self.temperature, "retry": bool(seat.answering.objection)}
        return await seat.send(
            self.lm, self.lm.request(prompt, seed=draw.getrandbits(31), **options)
        )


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
