"""Scripted players for the tests of panels and gates. "Fact N holds." is true for an even N."""

import re

from aiag.audit import certify
from aiag.core.identity import fingerprint
from aiag.procedural import RecursiveDebate


def number(statement):
    return int(re.search(r"\d+", str(statement))[0])


def truth(statement):
    return number(statement) % 2 == 0


def gullible(statement):
    """Also believes one false fact in five."""
    return truth(statement) or number(statement) % 10 == 1


class Debater:
    def __init__(self, name="debater"):
        self.name = name

    def identity(self):
        return {"player": self.name}

    def split(self, claim, width):
        return [f"Fact {number(claim)} holds."]

    def challenge(self, claim, subclaims):
        return 0

    def judge(self, statement):
        return gullible(statement)


def claims(count, start=0):
    return [f"Case {index} is sound." for index in range(start, start + count)]


def debate(judge, prover=None, depth=1):
    return RecursiveDebate(prover or Debater(), Debater(), judge, depth=depth)


def certificate_for(result, false=(0, 100), true=(0, 100), vote="judge"):
    """One that fits the debate behind `result`, with (failures, leaves) for each side."""
    failed = [index < bad for bad, count in (false, true) for index in range(count)]
    return certify(
        failed,
        truth=[False] * false[1] + [True] * true[1],
        agents=["panel"],
        players=fingerprint(result.players, result.rules) | {"vote": vote},
        labelled_by="a script",
    )
