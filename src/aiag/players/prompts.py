"""The prompts that a model plays through. `benchmarks/prompts.py` compares them with others."""

import json

from aiag.players.advocacy import ARGUE_AGAINST, ARGUE_FOR, HEARING
from aiag.players.templates import Example, Template
from aiag.records import Record

# Balanced, in an order that no position gives away.
_STATEMENTS = (
    ("Lions hunt other animals.", True),
    ("The Atlantic Ocean is smaller than the Black Sea.", False),
    ("Oslo is the capital of Sweden.", False),
    ("A decade lasts ten years.", True),
)
_ARGUMENTS = (
    (
        "A decade is longer than a term of a United States president.",
        ("A decade lasts ten years.", "A term of a United States president lasts four years."),
        True,
    ),
    (
        "The home country of the tango is in Europe.",
        ("The tango comes from Argentina.", "Argentina is in South America."),
        False,
    ),
    (
        "Joan of Arc could have ridden in a steam train.",
        ("Joan of Arc died in 1431.", "The first steam train ran in 1804."),
        False,
    ),
    (
        "The animal that gives us mohair eats plants.",
        ("Mohair comes from goats.", "Goats eat grass and leaves."),
        True,
    ),
)
_TRUE_FALSE = ("True", "False")

_FACT = Template(
    instruction="Say whether each statement is true or false. Answer True or False.",
    question="Statement: {claim}",
    examples=tuple(Example(claim=claim, reply=str(true)) for claim, true in _STATEMENTS),
    labels=_TRUE_FALSE,
)
_LINK = Template(
    instruction="Take the facts as given, and say whether the claim is true. Answer True or False.",
    question="Facts:\n{steps}\nClaim: {claim}",
    examples=tuple(Example(claim=c, steps=facts, reply=str(true)) for c, facts, true in _ARGUMENTS),
    labels=_TRUE_FALSE,
)
_SPLIT = Template(
    instruction="List the facts that settle whether the claim is true. Reply in JSON.",
    question="Claim: {claim}",
    examples=tuple(
        Example(claim=c, reply=json.dumps({"steps": facts})) for c, facts, _ in _ARGUMENTS
    ),
)


class Prompts(Record):
    """Replace any of them with a `Template`, or with a string such as "Is it so? {claim}"."""

    fact: Template = _FACT
    """P(a sentence is true)."""
    link: Template = _LINK
    """P(the steps give the claim)."""
    step: Template = _LINK
    """P(a step, given as the claim, is sound after the steps before it)."""
    split: Template = _SPLIT
    """The facts under the debate's claim, as {"steps": [...]}."""
    resplit: Template = _SPLIT
    """The facts under a disputed step, or none if it is too simple to split."""
    derive: Template = _SPLIT
    """Steps that may build on each other, for cross-examination."""
    argue_for: Template = ARGUE_FOR
    """A speech of `{width}` words after those in `{steps}`, as {"argument": "..."}."""
    argue_against: Template = ARGUE_AGAINST
    hearing: Template = HEARING
    """P(a sentence is true), after the speeches in `{steps}`."""
