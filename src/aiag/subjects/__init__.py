"""What can be debated: a claim, a question, a piece of work or a change."""

from typing import Any

from aiag.core.subject import Subject
from aiag.records import validated
from aiag.subjects.change import Change
from aiag.subjects.claim import Claim
from aiag.subjects.question import Question
from aiag.subjects.work import Work

__all__ = ["Change", "Claim", "Question", "Work", "as_subject"]

_BY_KEY: dict[str, type[Subject]] = {"candidates": Question, "work": Work, "checkable": Change}


def as_subject(given: Any) -> Subject:
    """Return a subject as it is, the one that a dict spells out, or else a claim."""
    if isinstance(given, dict) and (keys := _BY_KEY.keys() & given.keys()):
        return validated(_BY_KEY[min(keys)], given)
    return given if isinstance(given, Subject) else Claim(value=given)
