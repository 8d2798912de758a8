"""A language model in any seat."""

import hashlib
import json
from typing import Any

from aiag.errors import InputError
from aiag.models import LM
from aiag.models.text import is_utf8
from aiag.players.advocacy import make_speech
from aiag.players.prompts import Prompts
from aiag.players.scoring import Scorer
from aiag.players.seat import Seat
from aiag.players.templates import Template
from aiag.protocols.baselines import Hearing, Speech
from aiag.protocols.language import Link, Statement, Step, fault_in
from aiag.protocols.referee import UnusableMoveError
from aiag.protocols.results import Ruling

DERIVATION_STEPS = 6
# A whole sentence on one line. The length leaves room to finish, and stops a runaway.
_SENTENCE = {"type": "string", "pattern": r'^[^"\\\n]{3,400}\.$'}


class ModelPlayer:
    """An `LM` with prompts of its own. A bare `LM` in a seat becomes one of these."""

    def __init__(self, lm: LM, prompts: Prompts | None = None) -> None:
        self.lm = lm
        self.prompts = prompts or Prompts()
        self._digest = hashlib.sha256(self.prompts.to_json().encode()).hexdigest()[:16]

    def identity(self) -> dict[str, Any]:
        return self.lm.identity() | {"prompts": self._digest}

    def seated(self, seat: Seat) -> "_SeatedModel":
        return _SeatedModel(self.lm, self.prompts, seat)


class _SeatedModel(Scorer):
    def __init__(self, lm: LM, prompts: Prompts, seat: Seat) -> None:
        super().__init__(self._judge)
        self._lm, self._prompts, self._seat = lm, prompts, seat
        self._rulings: dict[Statement, Ruling] = {}  # A player holds one belief per claim.
        self._root: str | None = None

    async def split(self, claim: str, width: int) -> list[str] | None:
        self._root = self._root or claim
        is_root = claim == self._root
        template = self._prompts.split if is_root else self._prompts.resplit
        may_decline = not is_root or self._seat.objection is not None
        return await self._steps(template, claim, 0 if may_decline else 1, width, True) or None

    async def derive(self, claim: str) -> list[str]:
        return await self._steps(self._prompts.derive, claim, 1, DERIVATION_STEPS, False)

    async def argue(self, claim: str, side: bool, speeches: tuple[Speech, ...], words: int) -> str:
        template = self._prompts.argue_for if side else self._prompts.argue_against
        return await make_speech(self._lm, self._seat, template, claim, speeches, words)

    async def _judge(self, claim: Statement) -> Ruling:
        match claim:
            case _ if claim in self._rulings:
                return self._rulings[claim]
            case Hearing(text=text, speeches=speeches):
                template, steps = self._prompts.hearing, tuple(map(str, speeches))
            case Link(steps, text):
                template = self._prompts.link
            case Step(steps, text):
                template = self._prompts.step
            case str(text):
                template, steps = self._prompts.fact, ()
            case _:
                raise InputError(f"a model judges sentences, not {type(claim).__name__}")
        messages = template.messages(text, steps, context=self._seat.context)
        reply = await self._seat.ask(self._lm, messages, labels=template.labels)
        if reply.probabilities is None:
            raise UnusableMoveError(reply.problem)
        probability = template.probability(self._lm.name, reply.probabilities)
        return self._rulings.setdefault(claim, Ruling(probability=probability, method=reply.method))

    async def _steps(
        self, template: Template, claim: str, least: int, most: int, alone: bool
    ) -> list[str]:
        objection = self._seat.objection
        messages = template.messages(
            claim,
            width=most,
            context=self._seat.context,
            note=objection and f"Your last reply was refused: {objection}.",
        )
        steps = {"type": "array", "items": _SENTENCE, "minItems": least, "maxItems": most}
        schema = {
            "type": "object",
            "properties": {"steps": steps},
            "required": ["steps"],
            "additionalProperties": False,
        }
        reply = await self._seat.ask(self._lm, messages, schema=schema)
        if reply.problem:
            raise UnusableMoveError(reply.problem)
        draft = _read_steps(reply.text)
        # Models pad good steps with the claim itself. The link answers for what is left out.
        return [step for step in draft if not fault_in(step, claim, alone=alone)] or draft


def _read_steps(text: str) -> list[str]:
    try:
        steps = json.loads(text)["steps"]
    except (ValueError, TypeError, LookupError, RecursionError):
        steps = None
    if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
        raise UnusableMoveError('the reply is not of the form {"steps": ["..."]}')
    if not all(map(is_utf8, steps)):
        raise UnusableMoveError("the reply is not valid UTF-8")
    return list(dict.fromkeys(step.strip() for step in steps))
