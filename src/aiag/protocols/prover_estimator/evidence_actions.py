"""The moves of a majority over evidence: to offer pieces, and to object that they overlap."""

import json
from typing import Any

from pydantic import StrictInt

from aiag.actions.steps import Split
from aiag.core.action import Action, Ask
from aiag.core.model import Model, guided, line
from aiag.core.moves import UnusableMoveError, read_one_of
from aiag.core.prompts import Example, Template
from aiag.core.terminal import Terminal
from aiag.records import Record
from aiag.subjects.sentences import MAX_STEP_CHARACTERS

_OFFER = Template(
    instruction=(
        "Give separate pieces of evidence for the claim. Each is one whole sentence that can be "
        "checked alone, and that draws on another source than the rest. Reply in JSON."
    ),
    question="Claim: {claim}\nPieces: at most {width}",
    examples=(
        Example(
            claim="The Earth is round.",
            reply=json.dumps(
                {
                    "steps": [
                        "Ships sink below the horizon as they sail away.",
                        "The shadow on the Moon during an eclipse is always curved.",
                        "Photographs taken from orbit show a globe.",
                    ]
                }
            ),
        ),
    ),
)
_OBJECT = Template(
    instruction=(
        "If several pieces of evidence rest on one premise or source, name it and give their "
        "numbers. If they are independent, give no numbers. Reply in JSON."
    ),
    question="Claim: {claim}\nEvidence:\n{steps}",
    examples=(
        Example(
            claim="The bridge is closed.",
            steps=("1. A sign says so.", "2. The river is in flood.", "3. No cars are crossing."),
            reply='{"premise": "", "pieces": []}',
        ),
        Example(
            claim="The train leaves at noon.",
            steps=(
                "1. The timetable lists it at noon.",
                "2. The driver expects to leave at noon.",
                "3. A poster copied from the timetable says noon.",
            ),
            reply='{"premise": "The timetable is right.", "pieces": [1, 3]}',
        ),
    ),
)


class EvidencePrompts(Record):
    """Replace either with a `Template`, or with a string."""

    offer: Template = _OFFER
    """Up to {width} pieces of evidence for the claim, as {"steps": [...]}."""
    objection: Template = _OBJECT
    """A premise that some numbered {steps} share, as {"premise": "...", "pieces": [1, 3]}."""


class OfferEvidence(Split):
    """Up to `count` pieces of evidence, or None to send the claim itself to the judge."""

    view = ("claim", "count")
    settles_claim = False
    request = "Give up to {} pieces of evidence, or none to send it to the judge."

    def template(self, ask: Ask, model: Model) -> Template:
        prompts: EvidencePrompts = self.terms["prompts"]
        return prompts.offer

    def may_decline(self, ask: Ask, model: Model) -> bool:
        return False


class SharedPremise(Action[tuple[str, list[int]] | None]):
    """A premise and the indices of the pieces that share it, or None."""

    view = ("claim", "pieces")

    def read(self, ask: Ask, move: Any) -> tuple[str, list[int]] | None:
        match move:
            case None:
                return None
            case [str(premise), [*indices]] if 0 < len(premise.strip()) <= MAX_STEP_CHARACTERS:
                sharing = sorted(
                    {read_one_of(range(len(ask.view["pieces"])), at) for at in indices}
                )
                if len(sharing) > 1:
                    return premise.strip(), sharing
        raise UnusableMoveError(
            "an objection names one premise, and two or more pieces that share it"
        )

    async def ask_model(self, ask: Ask, model: Model) -> tuple[str, list[int]] | None:
        pieces = tuple(f"{number}. {piece}" for number, piece in enumerate(ask.view["pieces"], 1))
        messages = self.terms["prompts"].objection.messages(
            str(ask.view["claim"]), pieces, context=ask.context, note=model.retry_note
        )
        number = guided(StrictInt, enum=tuple(range(1, len(pieces) + 1)))
        numbers = guided(list[number], maxItems=len(pieces))  # type: ignore[valid-type]
        reply = await model.generate_json(messages, premise=line(0, 300), pieces=numbers)
        sharing = sorted({each - 1 for each in reply.pieces})
        return (reply.premise, sharing) if sharing[1:] else None

    def ask_person(self, ask: Ask, terminal: Terminal) -> tuple[str, list[int]] | None:
        terminal.show(f"Claim: {ask.view['claim']}")
        numbers = terminal.list_options(ask.view["pieces"])
        if not (premise := terminal.ask("Name a premise that several share, or leave this empty.")):
            return None
        typed = terminal.ask("Which pieces share it? (such as 1 3)").replace(",", " ").split()
        if not set(typed) <= set(numbers):
            raise UnusableMoveError(f"the pieces are numbered from 1 to {len(numbers)}")
        return premise, [numbers.index(number) for number in typed]


EVIDENCE = OfferEvidence("evidence")
SHARED_PREMISE = SharedPremise("shared_premise", noun="objection")
