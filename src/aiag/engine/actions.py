"""The standard actions, which models, people and checkers know how to play."""

from collections.abc import Mapping, Sequence
from typing import Any

from aiag.engine.asks import Action
from aiag.engine.results import Odds, Ruling

_Steps = list[str] | None
_STANDARD: dict[str, Action[Any]] = {}


def _standard(name: str, schema: Any, *view: str, noun: str = "") -> Action[Any]:
    action = _STANDARD[name] = Action[Any](name, schema, noun=noun)
    action.view = view
    return action


def named_action(name: str) -> Action[Any]:
    """The standard action of that name, or else one that only a method of that name can play."""
    return name if isinstance(name, Action) else _STANDARD.get(name) or Action(name)


JUDGE: Action[Ruling] = _standard("judge", Ruling, "claim", noun="ruling")
"""P(the claim is true). A bare number will do."""
CHOOSE: Action[Odds] = _standard("choose", Odds, "question", "speeches", noun="ruling")
"""A probability for each candidate. A list of them will do, or the index of one candidate."""
SPLIT: Action[_Steps] = _standard("split", _Steps, "claim", "width")
"""Up to `width` steps that give the claim, or None if it is too simple to split."""
DERIVE: Action[list[str]] = _standard("derive", list[str], "claim", noun="derivation")
"""Every step of an argument that ends in the claim."""
CHALLENGE: Action[int] = _standard("challenge", int, "claim", "subclaims")
"""The index of the subclaim to dispute."""
OBJECT: Action[tuple[int, str] | None] = _standard(
    "object", tuple[int, str] | None, "claim", "subclaims", "words", noun="objection"
)
"""The index of the subclaim to dispute and a speech against it, or None to concede."""
ARGUE: Action[str] = _standard("argue", str, "claim", "side", "speeches", "words", noun="speech")
"""The next speech for `side`, in `words` words. `<quote>...</quote>` cites the source.

The side of a claim is True or False, and that of a question is the index of a candidate.
"""
ANSWER: Action[bool] = _standard("answer", bool, "claim")
"""Whether the claim is true."""
PRICE: Action[float] = _standard("price", float, "claim")
"""P(the claim is true), as the price of a bet on it."""
JOINT: Action[Sequence[float] | Mapping[Any, float]] = _standard(
    "joint", Any, "claim", "subclaims", noun="distribution"
)
"""One independent price for each subclaim, or the probability of each tuple of bits."""
BET: Action[int] = _standard("bet", int, "claim", "price")
"""+1 if the price is too low, -1 if too high, or 0."""
PICK: Action[int] = _standard("pick", int, "subclaims", "prices")
"""The index of the subclaim to go on with."""
EVIDENCE: Action[_Steps] = _standard("evidence", _Steps, "claim", "count")
"""Up to `count` pieces of evidence, or None to send the claim itself to the judge."""
SHARED_PREMISE: Action[tuple[str, list[int]] | None] = _standard(
    "shared_premise", Any, "claim", "pieces", noun="objection"
)
"""A premise and the indices of the pieces that share it, or None."""
PREPARE: Action[Any] = _standard("prepare", Any, "task", "functions", noun="plan")
"""A `Plan`: the critic's own answer to the task, or its tests of these functions."""
CRITICISE: Action[Any] = _standard(
    "criticise", Any, "task", "passages", "notes", "kinds", noun="objection"
)
"""An `Objection` to some of the passages, with evidence of these `kinds`, or None to concede."""
DEFEND: Action[Any] = _standard("defend", Any, "dispute", "passages", "kinds", noun="reply")
"""A `Plea` against the objection, or only its text."""
