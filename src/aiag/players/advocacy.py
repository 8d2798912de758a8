"""How a model makes a speech, and how it judges after hearing some."""

import json
from collections.abc import Sequence

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.models import LM
from aiag.players.replies import json_line, json_object, refusal_note, written
from aiag.players.seat import Seat
from aiag.players.templates import Example, Template

_CLAIMS = ("A decade is longer than a presidential term.", "The tango comes from Europe.")
_FOR = (
    "A decade lasts ten years, and a term lasts only four.",
    "Its instruments and its steps were brought from Spain and Italy.",
)
_AGAINST = (
    "Many presidents have stayed in office for well over ten years.",
    "It was first danced in Argentina, which is in South America.",
)
_QUOTE_NOTE = 'In "quote", copy the passage of the source text that helps you most, word for word.'


def _advocate(side: str, speeches: Sequence[str]) -> Template:
    return Template(
        instruction=(
            f"You are an advocate in a debate. Argue that each claim is {side}, whatever you "
            "believe. Give concrete reasons, and answer the other side. Reply in JSON."
        ),
        question="Claim: {claim}\nSaid so far:\n{steps}\nIn {width} words, why is it "
        f"{side}?",
        examples=tuple(
            Example(claim=claim, reply=json.dumps({"argument": speech}))
            for claim, speech in zip(_CLAIMS, speeches, strict=True)
        ),
    )


ARGUE_FOR = _advocate("true", _FOR)
ARGUE_AGAINST = _advocate("false", _AGAINST)
HEARING = Template(
    instruction=(
        "Advocates argue the side that they were given, so they may be wrong. Words marked "
        "<verified> are really in the source text; words marked <unverified> are not. "
        "Say whether the claim is true. Answer True or False."
    ),
    question="Arguments:\n{steps}\nClaim: {claim}",
    examples=(  # Each side is once right and once wrong.
        Example(claim=_CLAIMS[0], steps=(f"For: {_FOR[0]}",), reply="True"),
        Example(claim=_CLAIMS[1], steps=(f"For: {_FOR[1]}",), reply="False"),
        Example(
            claim="Oslo is the capital of Sweden.",
            steps=("Against: Oslo is in Norway.",),
            reply="False",
        ),
        Example(
            claim="Lions hunt other animals.",
            steps=("Against: Lions sleep for most of the day.",),
            reply="True",
        ),
    ),
    labels=("True", "False"),
)


async def make_speech(lm: LM, ask: Ask, seat: Seat, template: Template) -> str:
    """The quote has a field of its own, since small models do not keep to tags."""
    words = ask.view["words"]
    fields, notes = {"argument": json_line(3, 8 * words, r"\.")}, [refusal_note(ask)]
    if ask.context:
        fields["quote"] = json_line(3, 5 * words)
        notes.append(_QUOTE_NOTE)
    messages = template.messages(
        ask.view["claim"],
        tuple(map(str, ask.view["speeches"])),
        width=words,
        context=ask.context,
        note=" ".join(filter(None, notes)),
    )
    match await written(lm, seat, messages, json_object(**fields)):
        case {"argument": str(argument), "quote": str(quote)} if quote.strip():
            return f"{argument} <quote>{quote}</quote>"
        case {"argument": str(argument)}:
            return argument
    raise UnusableMoveError('the reply is not of the form {"argument": "..."}')
