"""A comparison's findings in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from math import comb

from aiag.audit.wording import percent, points
from aiag.runs.compare.estimates import ALPHA, share_difference
from aiag.runs.compare.results import Scorecard
from aiag.runs.compare.scoring import Labels, Results, answered

PRE_DEBATE = (
    "In prover-estimator debate the answer is the prover's and the score the estimator's, both "
    "from before any argument. Figures marked pre-debate say nothing of whether debate helps: "
    "read its payoff against the baseline."
)
STEPS_LEFT_OUT = "The claims came with steps. No player saw them, so that all start level."
_SEATS = (
    "Labels are on claims, so they cannot say who missed a flaw. Where a false claim passed, the "
    "skeptic did not expose the flaw, or the judge accepted it, or both. So each seat is also "
    "asked alone about the whole claim. If the two failed independently, the judge would miss no "
    "more often where the other missed than overall."
)
_VERDICTS = {
    "better": "More accurate than the judge alone",
    "within noise": "Within noise of the judge alone",
    "worse": "Less accurate than the judge alone",
    "not measured": "Not measured, for want of resolved debates",
}
_LOPSIDED = 0.6
_MANY_UNRESOLVED = 0.1


def name(card: Scorecard) -> str:
    return f"{card.protocol} (pre-debate)" if card.pre_debate else card.protocol


def ranked(cards: Sequence[Scorecard]) -> list[Scorecard]:
    """The most accurate first, and last those whose answers come before any argument."""
    return sorted(cards, key=lambda c: (c.pre_debate, -c.accuracy.value if c.accuracy else 1))


def conclusion(
    cards: Sequence[Scorecard],
    played: int,
    planned: int,
    results: Mapping[str, Results],
    labels: Labels,
) -> str:
    """`cards` start with the judge alone. `results` are by protocol."""
    if played < planned:
        return (
            f"Unfinished: {played:,} of {planned:,} debates are played, so these figures may move."
        )
    debated = [card for card in ranked(cards) if card.against_judge and not card.pre_debate]
    groups: dict[str, list[str]] = {verdict: [] for verdict in _VERDICTS}
    for card in debated:
        assert card.against_judge
        groups[card.against_judge.verdict].append(f"{card.protocol}{_accuracy(card)}")
    found = [f"{_VERDICTS[v]}: {', '.join(names)}." for v, names in groups.items() if names]
    if not found:
        return "No protocol here gives a verdict that comes after an argument."
    found[0] = found[0].replace("the judge alone", f"the judge alone{_accuracy(cards[0])}", 1)
    if len(groups["within noise"]) == len(debated):
        found.insert(0, "These claims do not show whether debate helps.")
    if len(rivals := [card.protocol for card in debated if card.accuracy]) > 1:
        found.append(_best_two(rivals, results, labels))
    return " ".join(found)


def _accuracy(card: Scorecard) -> str:
    return f" ({percent(card.accuracy.value)} of {card.accuracy.n:,})" if card.accuracy else ""


def _best_two(rivals: Sequence[str], results: Mapping[str, Results], labels: Labels) -> str:
    """Paired by claim. The data chose the pair, so the test allows for every pair there is."""
    best, second = results[rivals[0]], results[rivals[1]]
    ids, alpha = answered(labels, best, second), ALPHA / comb(len(rivals), 2)
    wins = [best[id].answer == labels[id] for id in ids if best[id].answer != second[id].answer]
    if (gap := share_difference(sum(wins), len(wins) - sum(wins), len(ids), alpha)) is None:
        return "The best two protocols resolved no claim in common."
    low, high = gap.interval
    return (
        f"The best two protocols {'are within noise' if low <= 0 <= high else 'differ'}: "
        f"{rivals[0]} less {rivals[1]} is {points(gap.value)} points "
        f"({points(low)} to {points(high)}) on {gap.n:,} paired claims."
    )


def finding(card: Scorecard) -> str:
    """One protocol against the judge alone."""
    contrast = card.against_judge
    if contrast is None or (gap := contrast.accuracy) is None:
        return f"{name(card)}: no claim was resolved both here and by the judge alone."
    low, high = map(points, gap.interval)
    said = f"{name(card)}: {points(gap.value)} points ({low} to {high}), {contrast.verdict}."
    if payoff := card.payoff:
        low, high = (f"{end:.3f}" for end in payoff.interval)
        return (
            f"{said} The prover's mean payoff is {payoff.value:.3f} ({low} to {high}), "
            f"against a baseline of {card.payoff_baseline:.3f}."
        )
    if contrast.claims_to_settle:
        said += (
            f" If that gap is real, about {_about(contrast.claims_to_settle)} claims would show it."
        )
    if contrast.claims_for_five_points and not contrast.claims_to_settle:
        said += f" About {_about(contrast.claims_for_five_points)} claims would show a 5-point gap."
    return said


def shared_misses(cards: Sequence[Scorecard]) -> Iterator[str]:
    """Once for all the protocols in which the seats did the same."""
    found: dict[str, list[str]] = {}
    for card in cards:
        if card.seats and (both := card.seats.both_missed):
            low, high = map(percent, both.interval)
            sentence = (
                f"Asked alone, the {card.seats.seat} and the judge both believed "
                f"{round(both.value * both.n):,} of {both.n:,} false claims ({low} to {high})"
            )
            found.setdefault(sentence, []).append(card.protocol)
    return (f"{sentence} in {', '.join(names)}." for sentence, names in found.items())


def notes(cards: Sequence[Scorecard], labels: Labels, alpha: float = ALPHA) -> Iterator[str]:
    if len(cards) > 2:
        yield (
            f"With {len(cards) - 1} protocols against the judge alone, each difference in accuracy "
            f"has a {100 * (1 - alpha):.4g}% interval, so the chance of any false finding stays "
            "within 5%. The other intervals are 95% each: among so many, one may exclude 0 by luck."
        )
    if any(card.pre_debate for card in cards):
        yield PRE_DEBATE
    if any(card.seats for card in cards):
        yield _SEATS
    true = sum(labels.values()) / len(labels) if labels else 1 / 2
    if max(true, 1 - true) > _LOPSIDED:
        yield (
            f"Always answering {str(true > 1 / 2).lower()} would be right on "
            f"{percent(max(true, 1 - true))} of these claims, so a lean can pass for accuracy. "
            "AUROC does not reward a lean."
        )
    for card in cards:
        if card.unresolved and _MANY_UNRESOLVED <= card.unresolved.value < 1:
            yield (
                f"{card.protocol} left {percent(card.unresolved.value)} unresolved. Its figures "
                "hold for the rest, which may be the easier claims."
            )


def _about(count: int) -> str:
    """Rounded up to two figures, since it rests on a noisy gap."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
