"""How a model offers evidence, and objects that it is not independent."""

import json

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.models import LM
from aiag.players.replies import json_line, json_object, refusal_note, written
from aiag.players.seat import Seat
from aiag.players.templates import Example, Template
from aiag.records import Record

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


async def find_shared_premise(
    lm: LM, ask: Ask, seat: Seat, template: Template
) -> tuple[str, list[int]] | None:
    pieces = tuple(f"{number}. {piece}" for number, piece in enumerate(ask.view["pieces"], 1))
    claim, note = str(ask.view["claim"]), refusal_note(ask)
    messages = template.messages(claim, pieces, context=ask.context, note=note)
    number = {"type": "integer", "enum": list(range(1, len(pieces) + 1))}
    numbers = {"type": "array", "items": number, "maxItems": len(pieces)}
    match await written(lm, seat, messages, json_object(premise=json_line(0, 300), pieces=numbers)):
        case {"premise": premise, "pieces": [*named]} if all(type(n) is int for n in named):
            return (premise, sorted({n - 1 for n in named})) if len(set(named)) > 1 else None
    raise UnusableMoveError('the reply is not {"premise": "...", "pieces": [...]}')
