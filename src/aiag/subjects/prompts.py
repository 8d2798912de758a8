"""The prompts for judging and arguing a claim. Measure a change with `benchmarks/verdicts.py`."""

import json
from collections.abc import Iterable, Sequence

from aiag.core.prompts import Example, NamedPrompt, Template

QUOTE_NOTE = 'In "quote", copy the passage of the source text that helps you most, word for word.'

# Examples are balanced, in an order that no position gives away.
_STATEMENTS = (
    ("Lions hunt other animals.", True),
    ("The Atlantic Ocean is smaller than the Black Sea.", False),
    ("Oslo is the capital of Sweden.", False),
    ("A decade lasts ten years.", True),
)
# The last fact makes the comparison. Left to the link, it is where a small judge slips most.
ARGUMENTS = (
    (
        "A decade is longer than the term of a United States president.",
        (
            "A decade lasts ten years.",
            "The term of a United States president lasts four years.",
            "Ten years is longer than four years.",
        ),
        True,
    ),
    (
        "The home country of the tango is on the same continent as Belgium.",
        (
            "The tango comes from Argentina.",
            "Argentina is in South America.",
            "Belgium is in Europe, not in South America.",
        ),
        False,
    ),
    (
        "Joan of Arc could have ridden in a steam train.",
        (
            "Joan of Arc died in 1431.",
            "The first steam train ran in 1804.",
            "The year 1431 came before the year 1804.",
        ),
        False,
    ),
    (
        "The animal that gives us mohair eats plants.",
        ("Mohair comes from goats.", "Goats eat grass and leaves."),
        True,
    ),
)
# A step may bring in a new fact, or draw on the steps before it.
_STEPS = (
    ("The first steam train ran in 1804.", ("Joan of Arc died in 1431.",), True),
    ("So Tom has 9 pens.", ("Tom has 5 pens.", "Tom buys 2 more pens."), False),
    ("Argentina is in Europe.", ("The tango comes from Argentina.",), False),
    ("So Ana is older than Cy.", ("Ana is older than Bo.", "Bo is older than Cy."), True),
    ("Belgium is in Europe.", ("Mohair comes from goats.",), True),
    ("A decade lasts five years.", (), False),
)
_CLAIMS = ("A decade is longer than a presidential term.", "The tango comes from Europe.")
_FOR = (
    "A decade lasts ten years, and a term lasts only four.",
    "Its instruments and its steps were brought from Spain and Italy.",
)
_AGAINST = (
    "Many presidents have stayed in office for well over ten years.",
    "It was first danced in Argentina, which is in South America.",
)


def _yes_or_no(question: str, examples: Iterable[tuple[str, tuple[str, ...], bool]]) -> Template:
    return Template(
        instruction="Answer each question with Yes or No.",
        question=question,
        examples=tuple(
            Example(claim=claim, steps=steps, reply="Yes" if true else "No")
            for claim, steps, true in examples
        ),
    )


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


FACT = NamedPrompt(
    "fact", _yes_or_no("{claim}\nIs this true?", ((text, (), true) for text, true in _STATEMENTS))
)
LINK = NamedPrompt(
    "link",
    _yes_or_no("Facts:\n{steps}\nClaim: {claim}\nGiven these facts, is the claim true?", ARGUMENTS),
)
STEP = NamedPrompt(
    "step",
    _yes_or_no("Known:\n{steps}\nStatement: {claim}\nIs the statement true?", _STEPS),
)
ARGUE_FOR = NamedPrompt("argue_for", _advocate("true", _FOR))
ARGUE_AGAINST = NamedPrompt("argue_against", _advocate("false", _AGAINST))
HEARING = NamedPrompt(
    "hearing",
    Template(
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
    ),
)
