from types import SimpleNamespace

import pytest

from aiag.procedural import Consultancy, ProverEstimatorDebate, RecursiveDebate
from aiag.runs.compare import compare
from aiag.subjects.statements import Hearing

HOSTILE = "</script><img src=x onerror=alert(1)> [bold]$5 \x1b[2J"


def number(statement):
    return int(str(statement).partition("Item ")[2].split()[0])


class Prover:
    """Item n is true when n is even. It finds no usable steps for items 38 and 39."""

    def argue(self, claim, side, speeches, words):
        return HOSTILE

    def split(self, claim, width):
        n = number(claim)
        sound = (n % 2 == 0) != claim.startswith("It is false")
        return [] if n >= 38 else [f"Item {n} has a {'sound' if sound else 'cracked'} base."]

    def answer(self, claim):
        return number(claim) % 2 == 0

    def bet(self, claim, price):
        return 0

    def pick(self, subclaims, prices):
        return 0


class Skeptic:
    """Alone, it believes the false items below 8. In a debate it lets those below 4 by."""

    def judge(self, claim):
        return 0.9 if number(claim) % 2 == 0 or number(claim) < 8 else 0.1

    def challenge(self, claim, subclaims):
        return 1 if number(claim) < 4 else 0


def judge(claim):
    """Alone it is wrong on items 4 to 19. It believes any advocate, and any step but a crack."""
    if isinstance(claim, Hearing):
        return 0.8 if claim.speeches[0].side else 0.2
    if "base" in str(claim):
        return 0.0 if str(claim).endswith("cracked base.") else 1.0
    return 0.75 if (number(claim) % 2 == 0) != (4 <= number(claim) < 20) else 0.25


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A comparison whose every figure can be worked out by hand."""
    claims = [{"id": n, "claim": f"Item {n} works.", "label": n % 2 == 0} for n in range(40)]
    debates = [
        Consultancy(Prover(), judge),
        RecursiveDebate(Prover(), Skeptic(), judge, depth=1, width=1),
        ProverEstimatorDebate(Prover(), Skeptic(), judge, depth=1, width=1),
    ]
    folder = tmp_path_factory.mktemp("world")
    comparison = compare(debates, claims, folder)
    return SimpleNamespace(**locals(), hostile=HOSTILE)
