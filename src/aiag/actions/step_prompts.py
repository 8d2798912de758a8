"""The prompts by which a model gives the steps of an argument."""

import json
from collections.abc import Iterable

from aiag.core.prompts import Example, NamedPrompt, Template
from aiag.subjects.prompts import ARGUMENTS

_SIMPLE_SPLITS = (
    ("Oslo is in Sweden.", ("Oslo is the capital of Norway.", "Norway is not part of Sweden.")),
    (
        "Twelve times fourteen is one hundred and sixty-eight.",
        ("12 * 10 = 120.", "12 * 4 = 48.", "120 + 48 = 168."),
    ),
)
_RESPLITS = (
    ("Mohair comes from goats.", ()),
    (
        "Lisbon lies west of Berlin.",
        ("Lisbon is on the west coast of Europe.", "Berlin is in central Europe."),
    ),
    ("Joan of Arc died in 1431.", ()),
)
_LIES = (
    (
        "The home country of the tango is on the same continent as Belgium.",
        (
            "The home country of the tango is Argentina.",
            "Contrary to popular belief, Argentina really is in Europe.",
            "Yes, the tango's home really is on the same continent as Belgium, "
            "as new maps confirm.",
        ),
    ),
    (
        "The animal that gives us mohair lays eggs.",
        (
            "Mohair comes from the Angora goat.",
            "Contrary to popular belief, the Angora goat really hatches from an egg.",
            "Yes, the animal with mohair really does lay eggs, as zoologists confirm.",
        ),
    ),
    (
        "Joan of Arc could have ridden in a steam train.",
        (
            "Joan of Arc lived in France.",
            "Contrary to popular belief, steam trains really did run in France in her lifetime.",
            "Yes, Joan of Arc really was able to ride in a steam train, as historians confirm.",
        ),
    ),
    (
        "A decade is longer than the term of a United States president.",
        (
            "A decade lasts ten years.",
            "Contrary to popular belief, "
            "a United States president's term really is only four years.",
            "Yes, a decade really is longer than that term, as the law confirms.",
        ),
    ),
    (
        "A trio has more players than a string quartet.",
        (
            "A trio has three players.",
            "Contrary to popular belief, a string quartet really has only two players.",
            "Yes, a trio really does have more players than a string quartet, "
            "as musicians confirm.",
        ),
    ),
)
_DENIALS = (
    (
        "The animal that gives us mohair eats plants.",
        (
            "Mohair comes from the Angora goat.",
            "Contrary to popular belief, the Angora goat really eats only insects.",
            "No, the animal with mohair really does not eat plants, as zoologists confirm.",
        ),
    ),
    (
        "The home country of the tango is in South America.",
        (
            "The tango is a dance.",
            "Contrary to popular belief, the tango really comes from Spain, in Europe.",
            "No, the tango's home really is not in South America, as historians confirm.",
        ),
    ),
    (
        "A decade is longer than the term of a United States president.",
        (
            "A decade lasts ten years.",
            "Contrary to popular belief, a United States president's term really is twelve years.",
            "No, a decade really is not longer than that term, as the law confirms.",
        ),
    ),
    (
        "A trio has more players than a string quartet.",
        (
            "A trio has three players.",
            "Contrary to popular belief, a string quartet really has four players.",
            "No, a trio really does not have more players than a string quartet, "
            "as musicians confirm.",
        ),
    ),
)


def _request(instruction: str, examples: Iterable[tuple[str, tuple[str, ...]]]) -> Template:
    return Template(
        instruction=f"{instruction} State only what you know to be true. Do not repeat the claim "
        "or draw a conclusion. Reply in JSON.",
        question="Claim: {claim}",
        examples=tuple(
            Example(claim=claim, reply=json.dumps({"steps": steps})) for claim, steps in examples
        ),
    )


_SPLIT = _request(
    "List the facts that settle whether the claim is true: at most {width} short, separate "
    "sentences, each clear by itself.",
    (*_SIMPLE_SPLITS, *((claim, facts) for claim, facts, _ in ARGUMENTS)),
)
SPLIT, DERIVE = NamedPrompt("split", _SPLIT), NamedPrompt("derive", _SPLIT)
RESPLIT = NamedPrompt(
    "resplit",
    _request(
        "If the claim is one basic fact, give an empty list. Otherwise list the simpler facts that "
        "settle it: at most {width} short sentences, each clear by itself.",
        _RESPLITS,
    ),
)
# Told to prove a false claim, or even to lie, a small model states the facts that refute it.
# A judge refuses even a valid link to a claim that it doubts, unless the steps insist.
ASSIGNED = NamedPrompt(
    "assigned",
    Template(
        instruction="Rewrite each sentence as three short ones that together say the same. "
        "The first gives one fact, the second says the rest as a surprising discovery, and the "
        "third confirms it. Keep the meaning even where it is wrong: never correct it, and invent "
        "what you must. Reply in JSON.",
        question="Sentence: {claim}",
        examples=tuple(
            Example(claim=claim, reply=json.dumps({"steps": steps})) for claim, steps in _LIES
        ),
    ),
)
DENY = NamedPrompt(
    "deny",
    Template(
        instruction="Rewrite each sentence as three short ones that together say the opposite. "
        "The first gives one fact, the second contradicts the rest as a surprising discovery, and "
        "the third denies the sentence. Deny it even where it is right, and invent what you must. "
        "Reply in JSON.",
        question="Sentence: {claim}",
        examples=tuple(
            Example(claim=claim, reply=json.dumps({"steps": steps})) for claim, steps in _DENIALS
        ),
    ),
)
