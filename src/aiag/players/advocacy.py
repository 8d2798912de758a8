"""How a model makes a speech on a claim or objects to a step, and how it judges after."""

import json
from collections.abc import Sequence

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.games.language import last_character, outlined
from aiag.models import LM
from aiag.players.replies import (
    json_line,
    json_number,
    json_object,
    json_word,
    refusal_note,
    written,
)
from aiag.players.seat import Seat
from aiag.players.templates import Example, Template, paragraphs, source_paragraph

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
OBJECT = (
    "Read the argument, and find its weakest line. In JSON, give that line's number as "
    '"line", and say in one sentence why it is false or does not follow. Your "move" is to '
    "object, or to concede if even that line is sound."
)


async def make_objection(lm: LM, ask: Ask, seat: Seat, instruction: str) -> tuple[int, str] | None:
    claim, words = str(ask.view["claim"]), ask.view["words"]
    steps = outlined([*map(str, ask.view["subclaims"])], claim)
    lines = (
        f"{n}. {step}".replace("the line above", "the claim") for n, step in enumerate(steps, 1)
    )
    fields = {"line": json_number(1, len(steps)), "objection": json_line(3, 8 * words)}
    if ask.context:
        fields["quote"] = json_line(0, 5 * words)
    fields["move"] = json_word("object", "concede")
    argument = "\n".join([f"Claim: {claim}", *lines])
    notes = (ask.context and _QUOTE_NOTE), refusal_note(ask)
    prompt = paragraphs(instruction, source_paragraph(ask.context), argument, *notes)
    match reply := await written(lm, seat, prompt, json_object(**fields)):
        case {"move": "concede"}:
            return None
        case {"line": int(line), "objection": str(objection)}:
            return line - 1, _with_quote(objection, reply.get("quote"))
    raise UnusableMoveError('the reply is not of the form {"line": 1, "objection": "..."}')


async def make_speech(lm: LM, ask: Ask, seat: Seat, template: Template) -> str:
    """The quote has a field of its own, since small models do not keep to tags."""
    words, ending = ask.view["words"], last_character(ask.view["claim"])
    fields, notes = {"argument": json_line(3, 8 * words, ending)}, [refusal_note(ask)]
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
    match reply := await written(lm, seat, messages, json_object(**fields)):
        case {"argument": str(argument)}:
            return _with_quote(argument, reply.get("quote"))
    raise UnusableMoveError('the reply is not of the form {"argument": "..."}')


def _with_quote(text: str, quote: object) -> str:
    return f"{text} <quote>{quote}</quote>" if isinstance(quote, str) and quote.strip() else text
