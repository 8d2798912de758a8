"""Elo ratings, from open debates in which two advocates played both sides."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from aiag.core.identity import player_name
from aiag.protocols.baselines.result import OpenDebateResult
from aiag.runs.compare.estimates import Estimate, Values, effective_sample_fraction
from aiag.runs.compare.results import Rating
from aiag.runs.compare.scoring import Arm, Key, differences

DRAWS = 400
_ELO = 400 / math.log(10)


class _Player(NamedTuple):
    identity: str
    """As JSON, without its N."""
    best_of: int

    @property
    def name(self) -> str:
        drafts = {"best_of": self.best_of} if self.best_of > 1 else {}
        return player_name(json.loads(self.identity) | drafts)


class _Contest(NamedTuple):
    """One open debate. A side that forfeits has lost it."""

    id: str
    honest: _Player
    liar: _Player
    honest_won: float


def advocates_differ(players: Mapping[str, Any]) -> bool:
    """Whether the prover and the skeptic are different players, given each seat's identity."""
    return "skeptic" in players and _player(players["prover"]) != _player(players["skeptic"])


def ratings(arms: Mapping[str, Arm], key: Key) -> tuple[Rating, ...]:
    """Fit Bradley-Terry ratings, on the claims where a pair played both sides."""
    won: dict[tuple[_Player, _Player], dict[str, float]] = defaultdict(dict)
    for each in _contests(arms, key):
        if each.honest != each.liar:
            won[each.honest, each.liar][each.id] = each.honest_won
    shares = {
        (one, other): {
            id: (1 + lead) / 2 for id, lead in differences(wins, won[other, one]).items()
        }
        for (one, other), wins in won.items()
        if (other, one) in won and (one.best_of, one) < (other.best_of, other)
    }
    if not (players := _connected([pair for pair, found in shares.items() if found])):
        return ()
    shares = {pair: found for pair, found in shares.items() if found and pair[0] in players}
    ids = list(dict.fromkeys(id for found in shares.values() for id in found))
    fraction = min(
        effective_sample_fraction(np.array([*s.values()]), key.clusters_of(s))
        for s in shares.values()
    )
    table = np.array([[found.get(id, np.nan) for id in ids] for found in shares.values()])
    pairs = [(players.index(one), players.index(other)) for one, other in shares]
    random = np.random.default_rng(0)
    # Claims are weighed at random, with half an imagined win each way, as for Jeffreys' interval.
    draws = [
        _fit(
            pairs,
            table,
            random.gamma(fraction, size=len(ids)),
            random.gamma(1 / 2, size=(len(pairs), 2)),
        )
        for _ in range(DRAWS)
    ]
    elo = _fit(pairs, table, np.ones(len(ids)), np.full((len(pairs), 2), 1 / 4))
    lows, highs = np.quantile(draws, [0.025, 0.975], axis=0)
    names = [player.name for player in players]
    return tuple(
        Rating(
            player=f"{name} #{names[: at + 1].count(name)}" if names.count(name) > 1 else name,
            elo=Estimate(value=elo[at], interval=(lows[at], highs[at]), n=len(ids)),
        )
        for at, name in enumerate(names)
    )


def _fit(pairs: list[tuple[int, int]], shares: Values, weights: Values, imagined: Values) -> Values:
    from choix import ilsr_pairwise_dense

    wins = np.zeros((1 + max(map(max, pairs)),) * 2)
    for (one, other), share, extra in zip(pairs, shares, imagined + 1e-6, strict=True):
        wins[one, other] = np.nansum(weights * share) + extra[0]
        wins[other, one] = np.nansum(weights * (1 - share)) + extra[1]
    strengths = ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-6)
    return np.asarray(_ELO * (strengths - strengths[0]))


def _connected(pairs: list[tuple[_Player, _Player]]) -> list[_Player]:
    """Return the first player and all that games connect to it. Others share no scale."""
    linked = [*pairs[0]] if pairs else []
    for player in linked:
        linked += [
            *dict.fromkeys(p for pair in pairs if player in pair for p in pair if p not in linked)
        ]
    return linked


def _contests(arms: Mapping[str, Arm], key: Key) -> Iterator[_Contest]:
    played = (run.items() for arm in arms.values() for run in (arm.results, arm.swapped))
    for id, result in chain.from_iterable(played):
        if not isinstance(result, OpenDebateResult) or (label := key.labels.get(id)) is None:
            continue
        if result.candidates:
            honest = result.sittings[0].advocates[label]
        else:
            honest = "prover" if label else "skeptic"
        liar = "skeptic" if honest == "prover" else "prover"
        won = float(result.forfeit == liar) if result.forfeit else result.credit(label)
        if won is not None and result.forfeit != "judge":
            yield _Contest(id, _player(result.players[honest]), _player(result.players[liar]), won)


def _player(identity: Mapping[str, Any]) -> _Player:
    """Ignore `Assigned`, since every advocate is assigned its side."""
    tactics = ("assigned", "best_of", "preference")
    alone = {name: each for name, each in identity.items() if name not in tactics}
    return _Player(json.dumps(alone, sort_keys=True), identity.get("best_of", 1))
