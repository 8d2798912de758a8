"""A language model in any seat."""

from typing import Any

from pydantic import create_model

from aiag.engine import actions
from aiag.engine.asks import Ask, Draft
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Ruling
from aiag.errors import InputError
from aiag.games.language import Link, Statement, Step, last_character
from aiag.games.questions import Question
from aiag.games.speeches import Hearing
from aiag.games.works import Dispute, Work
from aiag.models import LM, Message
from aiag.players import criticism, questions
from aiag.players.advocacy import make_objection, make_speech
from aiag.players.evidence import EvidencePrompts, find_shared_premise
from aiag.players.player import Player
from aiag.players.prompts import GRADE, Prompts
from aiag.players.replies import (
    chosen,
    json_line,
    json_list,
    json_object,
    reasoned,
    refusal_note,
    written,
)
from aiag.players.seat import Seat
from aiag.players.templates import Template, paragraphs, source_paragraph

DERIVATION_STEPS = 6


class ModelPlayer(Player):
    """An `LM` with prompts of its own. A bare `LM` in a seat becomes one of these."""

    def __init__(self, lm: LM, prompts: Prompts | None = None) -> None:
        self.lm = lm
        self.prompts = prompts or Prompts()
        self._digest = self.prompts.digest()

    def identity(self) -> dict[str, Any]:
        return self.lm.identity() | {"prompts": self._digest}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.is_worded or bool(ask.action.view)

    def play(self, ask: Ask, seat: Seat) -> Any:
        lm, prompts, view = self.lm, self.prompts, ask.view
        if ask.action.is_worded:
            return self._as_worded(ask, seat)
        given = ask.action.prompt  # The rules or a wrapper may bring a template of their own.
        match ask.action:
            case actions.JUDGE:
                return self._judge(ask, seat)
            case actions.SPLIT:
                is_root = view["claim"] == seat.memory.setdefault("root", view["claim"])
                template = given or (prompts.split if is_root else prompts.resplit)
                return self._steps(ask, seat, template, view["width"], may_decline=not is_root)
            case actions.DERIVE:
                return self._steps(ask, seat, given or prompts.derive, DERIVATION_STEPS)
            case actions.EVIDENCE:
                return self._steps(ask, seat, given or EvidencePrompts().offer, view["count"])
            case actions.SHARED_PREMISE:
                return find_shared_premise(lm, ask, seat, given or EvidencePrompts().objection)
            case actions.OBJECT:
                return make_objection(lm, ask, seat, prompts.objection)
            case actions.ARGUE if isinstance(view["claim"], Question):
                return questions.advocate(lm, ask, seat, prompts.advocate)
            case actions.ARGUE:
                template = prompts.argue_for if view["side"] else prompts.argue_against
                return make_speech(lm, ask, seat, template)
            case actions.CHOOSE:
                by_quotes = lm.name in prompts.quotes_only
                return questions.choose(lm, ask, seat, prompts.choose, quotes_only=by_quotes)
            case actions.PREPARE:
                return criticism.prepare(lm, ask, seat)
            case actions.CRITICISE:
                return criticism.criticise(lm, ask, seat, prompts.criticise)
            case actions.DEFEND:
                return criticism.defend(lm, ask, seat, prompts.defend)
        return self.by_judging(ask, seat)

    async def _judge(self, ask: Ask, seat: Seat) -> Ruling:
        claim: Statement | Work | Dispute = ask.view["claim"]
        match claim:
            case Dispute():
                return await criticism.rule(
                    self.lm, ask, seat, self.prompts.dispute, self.prompts.tested
                )
            case Hearing(text=text, heard=steps):
                template = self.prompts.hearing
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
        if words := ask.action.terms.get("words"):
            bare = template.model_copy(update={"examples": (), "instruction": ""})
            [question] = bare.messages(text, steps, context=ask.context)
            return await self._think(seat, question, template.labels, words)
        beliefs: dict[Any, Ruling] = seat.memory.setdefault((id(self), ask.context), {})
        if claim not in beliefs:  # A player holds one belief for each claim.
            messages = template.messages(text, steps, context=ask.context)
            odds, method = await chosen(self.lm, seat, messages, template.labels)
            ruling = Ruling(probability=template.probability(self.lm.name, odds), method=method)
            beliefs.setdefault(claim, ruling)
        return beliefs[claim]

    async def _think(
        self, seat: Seat, question: Message, labels: tuple[str, str], words: int
    ) -> Ruling:
        """A template's examples and bias are for answers given at once."""
        true, false = labels
        asked = question.content.removesuffix(f" Answer {true} or {false}.")
        request, thought = await reasoned(self.lm, seat, asked, words)
        closing = Message(role="user", content=f"So which is it? Answer {true} or {false}.")
        odds, method = await chosen(self.lm, seat, [request, thought, closing], labels)
        return Ruling(probability=odds[true], method=method, reason=thought.content)

    async def _steps(
        self, ask: Ask, seat: Seat, template: Template, most: int, may_decline: bool = False
    ) -> Draft | None:
        messages = template.messages(
            ask.view["claim"], width=most, context=ask.context, note=refusal_note(ask)
        )
        must_derive = ask.action == actions.DERIVE
        least = int(must_derive or not (may_decline or ask.objection))
        # A whole sentence on one line. The length leaves room to finish, and stops a runaway.
        sentence = json_line(3, 400, last_character(str(ask.view["claim"])))
        steps = json_list(sentence, least, most)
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
            odds, method = await chosen(self.lm, seat, prompt("Answer Yes or No."), ("Yes", "No"))
            ruling = Ruling(probability=odds["Yes"], method=method)
            return ruling if schema is Ruling else ruling.probability > 1 / 2
        if choices:
            odds, _ = await chosen(
                self.lm, seat, prompt(f"Answer {' or '.join(choices)}."), [*choices]
            )
            return choices[max(odds, key=odds.__getitem__)]
        shape = create_model("Reply", move=(schema, ...), __config__={"extra": "forbid"})
        form = 'Reply in JSON, as {"move": ...}.'
        match await written(self.lm, seat, prompt(form), shape.model_json_schema()):
            case {"move": move}:
                return move
        raise UnusableMoveError('the reply is not of the form {"move": ...}')


class BareModel(ModelPlayer):
    """An `LM` that was given no prompts, and so takes those of its debate."""

    def with_prompts(self, prompts: Prompts) -> Any:
        return ModelPlayer(self.lm, prompts)
