"""The actions that several protocols share. One that is a protocol's own is in its folder."""

from aiag.actions.beliefs import ANSWER, CHALLENGE, PRICE
from aiag.actions.objection import OBJECT
from aiag.actions.speech import ARGUE
from aiag.actions.steps import DERIVE, SPLIT
from aiag.subjects.claim import JUDGE
from aiag.subjects.question import CHOOSE

__all__ = ["ANSWER", "ARGUE", "CHALLENGE", "CHOOSE", "DERIVE", "JUDGE", "OBJECT", "PRICE", "SPLIT"]
