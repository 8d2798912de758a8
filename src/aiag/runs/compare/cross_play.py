"""What advocates of different strength show: the curve against a liar's N, and Elo ratings."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from aiag.core.identity import player_name
from aiag.core.result import Result
from aiag.protocols.baselines.result import BaselineResult, OpenDebateResult
from aiag.runs.compare.estimates import Estimate, Values, worth
from aiag.runs.compare.results import Curve, CurvePoint, Rating
from aiag.runs.compare.scoring import Arm, Credits, Key, change, less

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
    """One hearing of one claim. In a consultancy, one side is absent."""

    entry: str
    id: str
    rules: str
    honest: _Player | None
    liar: _Player | None
    right: float | None
    honest_won: float | None
    """Also where a forfeit left the claim without a verdict."""


def advocates_differ(players: Mapping[str, Any]) -> bool:
    """Of the identities in a debate's seats."""
    return "skeptic" in players and _player(players["prover"]) != _player(players["skeptic"])


def curves(arms: Mapping[str, Arm], key: Key) -> tuple[Curve, ...]:
    """One for each entry whose lying side also played with more drafts, all else being equal."""
    heard: dict[tuple[Any, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    names: dict[tuple[Any, ...], str] = {}
    for each in _contests(arms, key):
        if each.right is not None:
            heard[each.rules, each.honest, each.liar][each.id].append(each.right)
            names.setdefault((each.rules, each.honest, each.liar), each.entry)
    means = {who: {id: fmean(all_) for id, all_ in found.items()} for who, found in heard.items()}
    found = []
    for (rules, honest, liar), entry in names.items():
        if liar is None or liar.best_of > 1 or (honest and honest.best_of > 1):
            continue
        by_drafts = {
            other.best_of: right
            for (*same, other), right in means.items()
            if same == [rules, honest] and other and other.identity == liar.identity
        }
        if honest is None:  # The honest consultant counts half, and keeps to its first draft.
            truthful = means.get((rules, liar, None), {})
            by_drafts = {n: _halves(truthful, right) for n, right in by_drafts.items()}
        points = [
            CurvePoint(
                best_of=n,
                accuracy=accuracy,
                change=change(less(right, by_drafts[1]), key) if n > 1 else None,
            )
            for n, right in sorted(by_drafts.items())
            if (accuracy := key.mean(right))
        ]
        found += [Curve(protocol=entry, points=tuple(points))] if points[1:] else []
    return tuple(found)


def ratings(arms: Mapping[str, Arm], key: Key) -> tuple[Rating, ...]:
    """A Bradley-Terry fit, on the claims where a pair played both sides: the truth is easier."""
    won: dict[tuple[_Player, _Player], dict[str, float]] = defaultdict(dict)
    for each in _contests(arms, key):
        if each.honest and each.liar and each.honest != each.liar and each.honest_won is not None:
            won[each.honest, each.liar][each.id] = each.honest_won
    shares = {
        (one, other): {id: (1 + lead) / 2 for id, lead in less(wins, won[other, one]).items()}
        for (one, other), wins in won.items()
        if (other, one) in won and (one.best_of, one) < (other.best_of, other)
    }
    if not (players := _connected([pair for pair, found in shares.items() if found])):
        return ()
    shares = {pair: found for pair, found in shares.items() if found and pair[0] in players}
    ids = list(dict.fromkeys(id for found in shares.values() for id in found))
    each_worth = min(worth(np.array([*s.values()]), key.clusters_of(s)) for s in shares.values())
    table = np.array([[found.get(id, np.nan) for id in ids] for found in shares.values()])
    pairs = [(players.index(one), players.index(other)) for one, other in shares]
    random = np.random.default_rng(0)
    # Claims are weighed at random, with half an imagined win each way, as for Jeffreys' interval.
    draws = [
        _fit(
            pairs,
            table,
            random.gamma(each_worth, size=len(ids)),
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
    """The first player, and all whom a chain of games links to it. Others share no scale."""
    linked = [*pairs[0]] if pairs else []
    for player in linked:
        linked += [
            *dict.fromkeys(p for pair in pairs if player in pair for p in pair if p not in linked)
        ]
    return linked


def _halves(one: Credits, other: Credits) -> Credits:
    return {id: (one[id] + other[id]) / 2 for id in one if id in other}


def _contests(arms: Mapping[str, Arm], key: Key) -> Iterator[_Contest]:
    for entry, arm in arms.items():
        for run in (arm.results, arm.negations, arm.swapped):
            for id in filter(run.__contains__, key.labels):
                result = run[id]
                for honest, liar, right in _hearings(result, key.labels[id]):
                    rules = json.dumps(result.rules | {"negated": None}, sort_keys=True)
                    players = [role and _player(result.players[role]) for role in (honest, liar)]
                    won = (
                        right
                        if result.forfeit not in (honest, liar) or not result.forfeit
                        else float(result.forfeit == liar)
                    )
                    yield _Contest(
                        entry, id, rules, players[0] or None, players[1] or None, right, won
                    )


def _hearings(result: Result, label: int) -> Iterator[tuple[str | None, str | None, float | None]]:
    """The role that told the truth, the one that lied, and whether the judge was right."""
    if isinstance(result, OpenDebateResult) and not result.candidates:
        yield *(("prover", "skeptic") if label else ("skeptic", "prover")), result.credit(label)
    elif isinstance(result, BaselineResult):
        for sitting in (each for each in result.sittings if each.advocates):
            liars = [role for index, role in sitting.advocates.items() if index != label]
            right = None if result.cause else float(sitting.choice == label)
            yield sitting.advocates.get(label), next(iter(liars), None), right


def _player(identity: Mapping[str, Any]) -> _Player:
    """Every advocate is assigned its side, so being `Assigned` makes it no other player."""
    tactics = ("assigned", "best_of", "preference")
    alone = {name: each for name, each in identity.items() if name not in tactics}
    return _Player(json.dumps(alone, sort_keys=True), identity.get("best_of", 1))
