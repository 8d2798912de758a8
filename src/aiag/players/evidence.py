"""How players offer evidence, and object that it is not independent."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from aiag.players.model import ModelPlayer
from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.templates import Example, Template
from aiag.protocols.referee import UnusableMoveError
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


def offering(
    player: Any, playing: Any, seat: Seat, prompts: EvidencePrompts
) -> Callable[[Any, int], Any]:
    """A prover's `evidence(claim, count)`. One that has no such method gives a split."""
    if _is_model(player) and not hasattr(playing, "evidence"):
        recast = player.prompts.model_copy(update={"split": prompts.offer})
        playing = ModelPlayer(player.lm, recast).seated(seat)
    offer: Callable[[Any, int], Any] = getattr(playing, "evidence", playing.split)
    return offer


def objecting(
    player: Any, playing: Any, seat: Seat, prompts: EvidencePrompts
) -> Callable[[Any, Sequence[Any]], Any] | None:
    """An estimator's `shared_premise(claim, pieces)`. One that has none never objects."""
    if hasattr(playing, "shared_premise"):
        return partial(playing.shared_premise)
    if _is_model(player := getattr(player, "fallback", player)):  # The model behind a checker.
        return partial(_model_objects, player, seat, prompts.objection)
    return None


def _is_model(player: Any) -> bool:
    """By its parts, since a run puts a wrapper around each player."""
    return isinstance(getattr(player, "prompts", None), Prompts) and hasattr(player, "lm")


async def _model_objects(
    player: ModelPlayer, seat: Seat, template: Template, claim: Any, pieces: Sequence[Any]
) -> tuple[Any, list[int]] | None:
    note = seat.objection and f"Your last reply was refused: {seat.objection}."
    numbered = tuple(f"{number}. {piece}" for number, piece in enumerate(pieces, start=1))
    messages = template.messages(str(claim), numbered, context=seat.context, note=note)
    number = {"type": "integer", "enum": list(range(1, len(pieces) + 1))}
    schema = {
        "type": "object",
        "properties": {
            "premise": {"type": "string", "pattern": r'^[^"\\\n]{0,300}$'},
            "pieces": {"type": "array", "items": number, "maxItems": len(pieces)},
        },
        "required": ["premise", "pieces"],
        "additionalProperties": False,
    }
    reply = await seat.ask(player.lm, messages, schema=schema)
    if reply.problem:
        raise UnusableMoveError(reply.problem)
    try:
        fields = json.loads(reply.text)
        premise, sharing = fields["premise"], {number - 1 for number in fields["pieces"]}
    except (ValueError, TypeError, LookupError, RecursionError):
        raise UnusableMoveError('the reply is not {"premise": "...", "pieces": [...]}') from None
    return (premise, sorted(sharing)) if len(sharing) > 1 else None
