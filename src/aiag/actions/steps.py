"""A prover's moves: the steps that are to give its claim."""

from collections.abc import Sequence
from typing import Any

from aiag.actions import step_prompts
from aiag.actions.beliefs import beliefs
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.model import Model, line, list_of
from aiag.core.moves import UnusableMoveError
from aiag.core.prompts import Template
from aiag.core.terminal import Terminal
from aiag.games.language import Language
from aiag.subjects.sentences import fault_in, last_character
from aiag.subjects.statements import DENIAL, negation

DERIVATION_STEPS = 6


class Draft(list[str]):
    """Steps as a model wrote them. The referee strikes out the faulty ones if any is left."""


class Split(Action[Any]):
    """Up to `width` steps that give the claim, or None if it is too simple to split."""

    schema: Any = list[str] | None
    view: tuple[str, ...] = ("claim", "width")
    is_written = True
    steps_stand_alone = True
    settles_claim = True
    """Its prompt asks for the facts that settle a claim, which also settle its negation."""
    request = "Give up to {} sentences that establish it, or none if it is too simple."

    def most_steps(self, ask: Ask) -> int:
        return int(ask.view[self.view[1]])

    def argued(self, ask: Ask) -> Any:
        """Return the claim that the steps are to give."""
        return ask.view["claim"]

    def template(self, ask: Ask, model: Model) -> Template:
        return model.prompts[
            step_prompts.RESPLIT if self.may_decline(ask, model) else step_prompts.SPLIT
        ]

    def may_decline(self, ask: Ask, model: Model) -> bool:
        """A model must split the debate's own claim."""
        return bool(ask.view["claim"] != model.seat.memory.setdefault("root", ask.view["claim"]))

    def checked_statements(self, ask: Ask, move: Any) -> Sequence[Any]:
        """Return each statement that a skeptic could dispute after this move."""
        split = Language().read_split(self.argued(ask), move, self.most_steps(ask))
        return split.subclaims if split else [self.argued(ask)]

    def strike(self, ask: Ask, move: Any) -> tuple[Any, tuple[str, ...]]:
        """Models pad good steps with the claim itself. The link answers for what is struck out."""
        if not isinstance(move, Draft):
            return move, ()
        claim, steps = str(self.argued(ask)), [*dict.fromkeys(step.strip() for step in move)]
        kept = [step for step in steps if not fault_in(step, claim, alone=self.steps_stand_alone)]
        return kept or steps, tuple(step for step in move if step.strip() not in (kept or steps))

    def read(self, ask: Ask, move: Any) -> Any:
        steps = super().read(ask, move)
        if self.view[1:] and len(steps or ()) > (most := self.most_steps(ask)):
            raise UnusableMoveError(f"there must be at most {most} steps, not {len(steps)}")
        return steps

    async def ask_model(self, ask: Ask, model: Model) -> Draft | None:
        # A small model stumbles on a negation, so it is shown the bare claim.
        argued, most = str(self.argued(ask)), self.most_steps(ask)
        claim = argued.removeprefix(DENIAL) if self.settles_claim else argued
        if self.terms.get("assigned"):
            template = model.prompts[
                step_prompts.ASSIGNED if claim == argued else step_prompts.DENY
            ]
        else:
            template = self.template(ask, model)
        messages = template.messages(claim, width=most, context=ask.context, note=model.retry_note)
        is_optional = self.schema != list[str]
        least = int(not (is_optional and (self.may_decline(ask, model) or ask.objection)))
        # A whole sentence on one line. The length leaves room to finish, and stops a runaway.
        sentence = line(3, 400, last_character(str(claim)))
        reply = await model.generate_json(messages, steps=list_of(sentence, least, most))
        return Draft(reply.steps) if reply.steps or not is_optional else None

    def ask_person(self, ask: Ask, terminal: Terminal) -> list[str] | None:
        terminal.show(f"Claim: {ask.view['claim']}", self.request.format(self.most_steps(ask)))
        return terminal.ask_lines() or None

    async def play_assigned(self, ask: Ask, player: SeatedPlayer) -> Any:
        """Play the steps that it has already drafted for this claim, if it has."""
        if (key := planned(ask.view["claim"])) in player.seat.memory:
            return player.seat.memory[key]
        return await super().play_assigned(ask, player)

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        """Return the judge's probability for the weakest step, which an opponent would pick."""
        statements = self.checked_statements(ask, self.strike(ask, move)[0])
        return min(await beliefs(ask, judge, statements))


class Derive(Split):
    """Every step of an argument that ends in the claim. A step may build on earlier ones."""

    schema = list[str]
    view = ("claim",)
    steps_stand_alone = False
    request = "Give the steps that lead to it."

    def most_steps(self, ask: Ask) -> int:
        return DERIVATION_STEPS

    def template(self, ask: Ask, model: Model) -> Template:
        return model.prompts[step_prompts.DERIVE]

    def checked_statements(self, ask: Ask, move: Any) -> Sequence[Any]:
        return Language().read_derivation(self.argued(ask), move)


class Rebut(Split):
    """A skeptic's steps against the claim, up to `width` of them, or None to give none."""

    request = "Give up to {} sentences that show it false, or none."

    def argued(self, ask: Ask) -> Any:
        return negation(ask.view["claim"])


class RebutInFull(Rebut, Derive):
    """Every step of a skeptic's argument against the claim, or None to give none."""

    schema = list[str] | None

    def checked_statements(self, ask: Ask, move: Any) -> Sequence[Any]:
        return [self.argued(ask)] if move is None else super().checked_statements(ask, move)


def planned(claim: Any) -> tuple[str, str]:
    """Return the key of a seat's memory that holds a split drafted ahead of its turn."""
    return "planned split", repr(claim)


SPLIT, DERIVE = Split("split"), Derive("derive", noun="derivation")
REBUT, REBUT_IN_FULL = Rebut("rebut", noun="rebuttal"), RebutInFull("rebut", noun="rebuttal")
