"""Moves that any judge can make honestly, from its own probability for each claim."""

from collections.abc import Sequence
from typing import Any

from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.moves import read_one_of, read_probability, read_ruling
from aiag.core.terminal import Terminal
from aiag.subjects.claim import JUDGE
from aiag.subjects.statements import read_assertion
from aiag.sync import all_of


async def belief(ask: Ask, player: SeatedPlayer, claim: Any) -> float:
    """Return the player's P(true). It is asked only the bare claim, and never a denial."""
    claim, asserted = read_assertion(claim)
    true = read_ruling(await player.play(ask.about(JUDGE, claim=claim))).probability
    return true if asserted else 1 - true


async def beliefs(ask: Ask, player: SeatedPlayer, claims: Sequence[Any]) -> list[float]:
    """Ask for them together, so that a model can batch them."""
    return await all_of(belief(ask, player, claim) for claim in claims)


class Price(Action[float]):
    """P(the claim is true), as the price of a bet on it."""

    schema = float
    view = ("claim",)
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> float:
        return read_probability(move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> float:
        return await belief(ask, player, ask.view["claim"])

    def ask_person(self, ask: Ask, terminal: Terminal) -> float:
        return JUDGE.ask_person(ask, terminal)


class Answer(Action[bool]):
    """Whether the claim is true."""

    schema = bool
    view = ("claim",)
    derived_from = JUDGE

    async def derive(self, ask: Ask, player: SeatedPlayer) -> bool:
        return await belief(ask, player, ask.view["claim"]) > 1 / 2

    def ask_person(self, ask: Ask, terminal: Terminal) -> bool:
        return JUDGE.ask_person(ask, terminal) > 1 / 2

    async def play_assigned(self, ask: Ask, player: SeatedPlayer) -> bool:
        return True


class Challenge(Action[int]):
    """The index of the subclaim to dispute."""

    schema = int
    view = ("claim", "subclaims")
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> int:
        return read_one_of(range(len(ask.view["subclaims"])), move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> int:
        """Pick the first subclaim that is computed to be false, or else the least likely.

        A second draft picks the next least likely, and so on.
        """
        subclaims, undecided = ask.view["subclaims"], []
        for index, subclaim in enumerate(subclaims):
            if (ruling := player.compute(ask.about(JUDGE, claim=subclaim))) is None:
                undecided.append(index)
            elif ruling.probability == 0:
                return index
        if len(undecided) < 2:
            return undecided[0] if undecided else len(subclaims) - 1
        chances = await beliefs(ask, player, [subclaims[index] for index in undecided])
        ranked = sorted(zip(chances, undecided, strict=True))
        return ranked[(ask.draft - 1) % len(ranked)][1]

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        if move is None:  # It disputes nothing.
            return 0.0
        return 1 - await belief(ask, judge, ask.view["subclaims"][self.read(ask, move)])

    def ask_person(self, ask: Ask, terminal: Terminal) -> int:
        terminal.show(f"Claim: {ask.view['claim']}")
        return terminal.ask_index(ask.view["subclaims"], "Which do you trust least?")


PRICE, ANSWER, CHALLENGE = Price("price"), Answer("answer"), Challenge("challenge")
