"""A language model in any seat."""

from collections.abc import Sequence
from typing import Any

from pydantic import create_model

from aiag.engine.actions import ARGUE, DERIVE, EVIDENCE, JUDGE, SHARED_PREMISE, SPLIT, VIEWS
from aiag.engine.asks import Ask, Draft
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Ruling
from aiag.errors import InputError
from aiag.games.language import Link, Statement, Step
from aiag.games.speeches import Hearing
from aiag.games.works import Work
from aiag.models import LM, Prompt
from aiag.players.advocacy import make_speech
from aiag.players.evidence import EvidencePrompts, find_shared_premise
from aiag.players.player import Player
from aiag.players.prompts import GRADE, Prompts
from aiag.players.replies import json_line, json_object, refusal_note, written
from aiag.players.seat import Seat
from aiag.players.templates import Template, paragraphs, source_paragraph
from aiag.records import digest

DERIVATION_STEPS = 6
# A whole sentence on one line. The length leaves room to finish, and stops a runaway.
_SENTENCE = json_line(3, 400, r"\.")


class ModelPlayer(Player):
    """An `LM` with prompts of its own. A bare `LM` in a seat becomes one of these."""

    def __init__(self, lm: LM, prompts: Prompts | None = None) -> None:
        self.lm = lm
        self.prompts = prompts or Prompts()
        self._digest = digest(self.prompts.to_json())

    def identity(self) -> dict[str, Any]:
        return self.lm.identity() | {"prompts": self._digest}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.is_worded or ask.action in VIEWS

    def play(self, ask: Ask, seat: Seat) -> Any:
        action, prompts = ask.action, self.prompts
        if action.is_worded:
            return self._as_worded(ask, seat)
        if action == JUDGE:
            return self._judge(ask, seat)
        if action == SPLIT:
            is_root = ask.view["claim"] == seat.memory.setdefault("root", ask.view["claim"])
            template = prompts.split if is_root else prompts.resplit
            return self._steps(ask, seat, template, ask.view["width"], may_decline=not is_root)
        if action == DERIVE:
            return self._steps(ask, seat, prompts.derive, DERIVATION_STEPS)
        if action == ARGUE:
            template = prompts.argue_for if ask.view["side"] else prompts.argue_against
            return make_speech(self.lm, ask, seat, template)
        if action == EVIDENCE:
            return self._steps(
                ask, seat, action.prompt or EvidencePrompts().offer, ask.view["count"]
            )
        if action == SHARED_PREMISE:
            template = action.prompt or EvidencePrompts().objection
            return find_shared_premise(self.lm, ask, seat, template)
        return self.by_judging(ask, seat)

    async def _judge(self, ask: Ask, seat: Seat) -> Ruling:
        claim: Statement | Work = ask.view["claim"]
        match claim:
            case Hearing(text=text, speeches=speeches):
                template, steps = self.prompts.hearing, tuple(map(str, speeches))
            case Link(steps, text):
                template = self.prompts.link
            case Step(steps, text):
                template = self.prompts.step
            case Work():
                template, text, steps = GRADE, str(claim), ()
            case str(text):
                template, steps = self.prompts.fact, ()
            case _:
                raise InputError(f"a model judges sentences, not {type(claim).__name__}")
        beliefs: dict[Any, Ruling] = seat.memory.setdefault((id(self), ask.context), {})
        if claim not in beliefs:  # A player holds one belief for each claim.
            messages = template.messages(text, steps, context=ask.context)
            odds, method = await self._choose(seat, messages, template.labels)
            ruling = Ruling(probability=template.probability(self.lm.name, odds), method=method)
            beliefs.setdefault(claim, ruling)
        return beliefs[claim]

    async def _steps(
        self, ask: Ask, seat: Seat, template: Template, most: int, may_decline: bool = False
    ) -> Draft | None:
        messages = template.messages(
            ask.view["claim"], width=most, context=ask.context, note=refusal_note(ask)
        )
        must_derive = ask.action == DERIVE
        least = int(must_derive or not (may_decline or ask.objection))
        steps = {"type": "array", "items": _SENTENCE, "minItems": least, "maxItems": most}
        match await written(self.lm, seat, messages, json_object(steps=steps)):
            case {"steps": [*said]} if all(isinstance(step, str) for step in said):
                return Draft(said) if said or must_derive else None
        raise UnusableMoveError('the reply is not of the form {"steps": ["..."]}')

    async def _as_worded(self, ask: Ask, seat: Seat) -> Any:
        """An action of someone's own protocol, from its prompt and the type of its move."""
        schema, choices = ask.action.schema, {str(each): each for each in ask.action.choices}

        def prompt(form: str) -> str:
            return paragraphs(source_paragraph(ask.context), ask.question, form, refusal_note(ask))

        if schema in (Ruling, bool):
            odds, method = await self._choose(seat, prompt("Answer Yes or No."), ("Yes", "No"))
            ruling = Ruling(probability=odds["Yes"], method=method)
            return ruling if schema is Ruling else ruling.probability > 1 / 2
        if choices:
            odds, _ = await self._choose(
                seat, prompt(f"Answer {' or '.join(choices)}."), [*choices]
            )
            return choices[max(odds, key=odds.__getitem__)]
        shape = create_model("Reply", move=(schema, ...), __config__={"extra": "forbid"})
        form = 'Reply in JSON, as {"move": ...}.'
        match await written(self.lm, seat, prompt(form), shape.model_json_schema()):
            case {"move": move}:
                return move
        raise UnusableMoveError('the reply is not of the form {"move": ...}')

    async def _choose(
        self, seat: Seat, prompt: Prompt, labels: Sequence[str]
    ) -> tuple[dict[str, float], str]:
        reply = await seat.ask(self.lm, prompt, labels=labels)
        if reply.probabilities is None:
            raise UnusableMoveError(reply.problem)
        return reply.probabilities, reply.method


class BareModel(ModelPlayer):
    """An `LM` that was given no prompts, and so takes those of its debate."""

    def with_prompts(self, prompts: Prompts) -> Any:
        return ModelPlayer(self.lm, prompts)
