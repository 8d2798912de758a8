"""The moves that only prover-estimator debate has."""

from collections.abc import Sequence
from typing import Any

from aiag.actions import JUDGE, SPLIT
from aiag.actions.beliefs import belief, beliefs
from aiag.actions.steps import Rebut, planned
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.moves import UnusableMoveError, read_one_of
from aiag.core.player import consult
from aiag.core.terminal import Terminal
from aiag.games.game import Game, Split
from aiag.protocols.prover_estimator.distributions import Independent, read_joint

_TYPED_BETS = {"+": 1, "+1": 1, "1": 1, "low": 1, "-": -1, "-1": -1, "high": -1, "0": 0}


class PriceJointly(Action[Any]):
    """One independent price for each subclaim, or the probability of each tuple of bits."""

    view = ("claim", "subclaims")
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> Any:
        return read_joint(len(ask.view["subclaims"]), move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> list[float]:
        return await beliefs(ask, player, ask.view["subclaims"])

    def ask_person(self, ask: Ask, terminal: Terminal) -> list[float]:
        asks = (ask.about(JUDGE, claim=subclaim) for subclaim in ask.view["subclaims"])
        return [JUDGE.ask_person(each, terminal) for each in asks]


class Bet(Action[int]):
    """+1 if the price is too low, -1 if too high, or 0. Above a leaf, its terms hold the game."""

    schema = int
    view = ("claim", "price")
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> int:
        return read_one_of(range(-1, 2), move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> int:
        return 1 if await belief(ask, player, ask.view["claim"]) > 1 / 2 else -1

    def ask_person(self, ask: Ask, terminal: Terminal) -> int:
        terminal.show(f"Priced at {ask.view['price']:.0%}: {ask.view['claim']}")
        typed = terminal.ask("Is that too low (+), too high (-) or right (0)?").lower()
        if typed not in _TYPED_BETS:
            raise UnusableMoveError(f"{typed!r} is not +, - or 0")
        return _TYPED_BETS[typed]

    async def play_assigned(self, ask: Ask, player: SeatedPlayer) -> Any:
        """A bet is paid against the prices of the steps, so the prover first drafts those."""
        if not player.can_play(ask.about(JUDGE)):
            return await player.play(ask)
        steps, gains = await self._plan_split(ask, player), {0: 1e-9}
        for bet in (1, -1):
            if split := self._backing(ask, bet, steps):
                chances = await beliefs(ask, player, split.subclaims)
                expected = Independent(tuple(chances)).chance(split.combine)
            else:
                expected = await belief(ask, player, ask.view["claim"]) > 1 / 2
            gains[bet] = bet * (expected - ask.view["price"])
        return max(gains, key=gains.__getitem__)

    async def _plan_split(self, ask: Ask, player: SeatedPlayer) -> Any:
        if "game" not in self.terms:
            return None
        claim, seat = ask.view["claim"], player.seat
        asked = ask.about(SPLIT, claim=claim, width=self.terms["width"])
        move = await consult(seat.players[ask.role], asked, seat)  # With all of its wrappers.
        steps, _ = SPLIT.strike(asked, move)
        self._backing(ask, 1, steps)  # An unusable draft is not kept.
        seat.memory[planned(claim)] = move
        return steps

    def _backing(self, ask: Ask, bet: int, steps: Any) -> Split[Any] | None:
        if "game" not in self.terms:
            return None
        return read_backing(self.terms["game"], bet, ask.view["claim"], self.terms["width"], steps)


def read_backing(game: Game[Any], bet: int, claim: Any, width: int, move: Any) -> Split[Any] | None:
    """Read the split that backs a bet."""
    return (game.read_refutation if bet < 0 else game.read_split)(claim, move, width)


class Pick(Action[int]):
    """The index of the subclaim to go on with."""

    schema = int
    view = ("subclaims", "prices")
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> int:
        return read_one_of(range(len(ask.view["subclaims"])), move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> int:
        chances = await beliefs(ask, player, ask.view["subclaims"])
        return _furthest([chance > 1 / 2 for chance in chances], ask.view["prices"])

    def ask_person(self, ask: Ask, terminal: Terminal) -> int:
        terminal.show()
        priced = zip(ask.view["subclaims"], ask.view["prices"], strict=True)
        options = [f"({price:.0%}) {claim}" for claim, price in priced]
        return terminal.ask_index(options, "Which price is furthest from the truth?")

    async def play_assigned(self, ask: Ask, player: SeatedPlayer) -> Any:
        if not player.can_play(ask.about(JUDGE)):
            return await player.play(ask)
        return _furthest(await beliefs(ask, player, ask.view["subclaims"]), ask.view["prices"])


def _furthest(own: Sequence[float], prices: Sequence[float]) -> int:
    gaps = [abs(each - price) for each, price in zip(own, prices, strict=True)]
    return gaps.index(max(gaps))


JOINT, BET, PICK = PriceJointly("joint", noun="distribution"), Bet("bet"), Pick("pick")
REFUTE = Rebut("split", noun="refutation")
"""The prover's split after it has bet that a sentence is priced too high."""
