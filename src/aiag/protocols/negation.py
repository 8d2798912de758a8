"""Arguing that a claim is false, under rules that only know how to argue that one is true."""

from typing import TypeVar

from aiag.protocols.referee import REFEREE
from aiag.protocols.results import Move, Result

R = TypeVar("R", bound=Result)

NEGATION_OPENING = "It is false that: "
_ACTION = "negation"


def negation(claim: str) -> str:
    return f"{NEGATION_OPENING}{claim}"


def about_claim(result: R, claim: str) -> R:
    """Turn the result on a negation round, so that it scores against the claim's own label."""
    opening = Move(role=REFEREE, action=_ACTION, value=result.claim)
    return _turned(result, claim, (opening, *result.transcript))


def as_argued(result: R) -> R:
    """The debate as its players saw it. Undoes `about_claim`, and leaves any other as it is."""
    if not result.transcript or result.transcript[0].action != _ACTION:
        return result
    return _turned(result, result.transcript[0].value, result.transcript[1:])


def _turned(result: R, claim: str, transcript: tuple[Move, ...]) -> R:
    return result.model_copy(
        update={
            "claim": claim,
            "transcript": transcript,
            "answer": None if result.answer is None else not result.answer,
            "score": None if result.score is None else 1 - result.score,
        }
    )
