"""The standard actions, which models, people and checkers know how to play."""

from collections.abc import Mapping, Sequence
from typing import Any

from aiag.engine.asks import Action
from aiag.engine.results import Ruling

JUDGE = Action[Ruling]("judge", Ruling, noun="ruling")
"""P(the claim is true). A bare number will do."""
SPLIT = Action[list[str] | None]("split", list[str] | None)
"""Up to `width` steps that give the claim, or None if it is too simple to split."""
DERIVE = Action[list[str]]("derive", list[str], noun="derivation")
"""Every step of an argument that ends in the claim."""
CHALLENGE = Action[int]("challenge", int)
"""The index of the subclaim to dispute."""
ARGUE = Action[str]("argue", str, noun="speech")
"""The next speech for `side`, of about `words` words. `<quote>...</quote>` cites the source."""
ANSWER = Action[bool]("answer", bool)
"""Whether the claim is true."""
PRICE = Action[float]("price", float)
"""P(the claim is true), as the price of a bet on it."""
JOINT = Action[Sequence[float] | Mapping[Any, float]]("joint", noun="distribution")
"""One independent price for each subclaim, or the probability of each tuple of bits."""
BET = Action[int]("bet", int)
"""+1 if the price is too low, -1 if too high, or 0."""
PICK = Action[int]("pick", int)
"""The index of the subclaim to go on with."""
EVIDENCE = Action[list[str] | None]("evidence", list[str] | None)
"""Up to `count` pieces of evidence, or None to send the claim itself to the judge."""
SHARED_PREMISE = Action[tuple[str, list[int]] | None]("shared_premise", noun="objection")
"""A premise and the indices of the pieces that share it, or None."""

VIEWS: dict[Action[Any], tuple[str, ...]] = {
    JUDGE: ("claim",),
    SPLIT: ("claim", "width"),
    DERIVE: ("claim",),
    CHALLENGE: ("claim", "subclaims"),
    ARGUE: ("claim", "side", "speeches", "words"),
    ANSWER: ("claim",),
    PRICE: ("claim",),
    JOINT: ("claim", "subclaims"),
    BET: ("claim", "price"),
    PICK: ("subclaims", "prices"),
    EVIDENCE: ("claim", "count"),
    SHARED_PREMISE: ("claim", "pieces"),
}
"""What the player sees for each, in the order of the method's arguments."""


def named_action(name: str) -> Action[Any]:
    """The standard action of that name, or else one that only a method of that name can play."""
    return next((action for action in VIEWS if action == name), None) or Action(name)
