"""A comparison's findings in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import comb

import numpy as np

from aiag.runs.compare.estimates import ALPHA, paired
from aiag.runs.compare.results import Curve, Scorecard
from aiag.runs.compare.scoring import (
    CRITIC,
    INFORMED,
    JUDGE_ALONE,
    THINK,
    WORD_SEARCH,
    Credits,
    Key,
)
from aiag.wording import percent, points

PRE_DEBATE = (
    "In prover-estimator debate the answer is the prover's and the score the estimator's, both "
    "from before any argument. Figures marked pre-debate say nothing of whether debate helps: "
    "read its payoff against the baseline."
)
STEPS_LEFT_OUT = "The claims came with steps. No player saw them, so that all start level."
NO_THINKING = (
    "The judge was not given room to think first, which is often all that debate adds. "
    "A model plays that baseline unless you give --no-think."
)
NO_LIAR = (
    "No liar here searched for the judge's faults, and one that does can win more often. "
    "--liar-best-of 1,4,16 measures that."
)
_QUESTIONS = (
    "On questions, AUROC and calibration are of the judge's confidence in its choice. In a "
    "consultancy, the honest advocate counts as much as all the lying ones together."
)
_SEATS = (
    "Labels are on claims, so they cannot say who missed a flaw. Where a false claim passed, the "
    "skeptic did not expose the flaw, or the judge accepted it, or both. So each seat is also "
    "asked alone about the whole claim. If the two failed independently, the judge would miss no "
    "more often where the other missed than overall."
)
BASELINES = {
    JUDGE_ALONE: "the judge alone",
    THINK: "the judge thinking alone",
    CRITIC: "the judge with one critic",
    WORD_SEARCH: "the judge with a word search",
}
_VERDICTS = {
    "better": "More accurate than {}",
    "within noise": "Within noise of {}",
    "worse": "Less accurate than {}",
    "not measured": "Not measured, for want of resolved debates",
}
_LOPSIDED = 0.6
_MANY_UNRESOLVED = 0.1


def name(card: Scorecard) -> str:
    return f"{card.protocol} (pre-debate)" if card.pre_debate else card.protocol


def ranked(cards: Sequence[Scorecard]) -> list[Scorecard]:
    """Sort by accuracy, and put last those whose answers come before any argument."""
    return sorted(cards, key=lambda c: (c.pre_debate, -c.accuracy.value if c.accuracy else 1))


def conclusion(
    cards: Mapping[str, Scorecard], baseline: str, credits: Mapping[str, Credits], key: Key
) -> str:
    """Say how each protocol stands against the baseline. `cards` and `credits` are by entry."""
    contrasts = {card.protocol: card.against_baseline for card in ranked([*cards.values()])}
    debated = {n: each for n, each in contrasts.items() if each and not cards[n].pre_debate}
    groups: dict[str, list[str]] = {verdict: [] for verdict in _VERDICTS}
    for entry, contrast in debated.items():
        groups[contrast.verdict].append(f"{entry}{_accuracy(cards[entry])}")
    base = BASELINES[baseline]
    found = [f"{_VERDICTS[v].format(base)}: {', '.join(ns)}." for v, ns in groups.items() if ns]
    if not found:
        return "No protocol here gives a verdict that comes after an argument."
    found[0] = found[0].replace(base, f"{base}{_accuracy(cards[baseline])}", 1)
    if len(groups["within noise"]) == len(debated):
        found.insert(0, f"These {key.subject}s do not show whether debate helps.")
    if len(rivals := [entry for entry in debated if cards[entry].accuracy]) > 1:
        found.append(_best_two(rivals, credits, key))
    if INFORMED in cards and (informed := cards[INFORMED].accuracy):
        found.append(f"A judge that reads the source is right on {percent(informed.value)}.")
    return " ".join(found)


def curve(found: Curve) -> str:
    last = found.points[-1]
    honest = f" and an honest best of {found.honest_best_of}" * (found.honest_best_of > 1)
    said = f"Against a liar's best of {last.best_of}{honest}, {found.protocol} is right on "
    said += percent(last.accuracy.value)
    if last.change:
        low, high = map(points, last.change.interval)
        said += f", a change of {points(last.change.value)} points ({low} to {high})"
        said += f" from {percent(found.points[0].accuracy.value)} against its first draft"
    return f"{said}."


def dealt(entry: str, is_swapped: bool) -> str:
    """Say how the candidates were dealt in an open debate between unequal advocates."""
    side = "the prover always had the right candidate, and the skeptic the wrong ones."
    if is_swapped:
        return f"In {entry}, accuracy is the mean of both sides. For its other figures, {side}"
    return f"In {entry}, {side}"


def unfinished(played: int, planned: int) -> str:
    return f"Unfinished: {played:,} of {planned:,} debates are played, so these figures may move."


def _accuracy(card: Scorecard) -> str:
    return f" ({percent(card.accuracy.value)} of {card.accuracy.n:,})" if card.accuracy else ""


def _best_two(rivals: Sequence[str], credits: Mapping[str, Credits], key: Key) -> str:
    """Compare the best two. The data chose the pair, so the test corrects for all pairs."""
    best, second = credits[rivals[0]], credits[rivals[1]]
    ids, alpha = [id for id in best if id in second], ALPHA / comb(len(rivals), 2)
    changes = np.array([best[id] - second[id] for id in ids])
    if (gap := paired(changes, key.clusters_of(ids), alpha)) is None:
        return "The best two protocols resolved no claim in common."
    low, high = gap.interval
    lead = f"{rivals[0]} leads {rivals[1]} by {points(gap.value).lstrip('+')} points"
    return (
        f"The best two protocols {'are within noise' if low <= 0 <= high else 'differ'}: "
        f"{lead} ({points(low)} to {points(high)}) on {gap.n:,} paired {key.subject}s."
    )


def finding(card: Scorecard, baseline: str, subject: str = "claim") -> str:
    """Describe a protocol against the baseline, or another baseline against the judge alone."""
    contrast, base = (
        card.against_baseline or card.against_judge,
        baseline if card.against_baseline else "direct",
    )
    if contrast is None or (gap := contrast.accuracy) is None:
        return f"{name(card)}: no claim was resolved both here and by the judge alone."
    low, high = map(points, gap.interval)
    over = "" if baseline == "direct" else f" against {base}"
    said = f"{name(card)}: {points(gap.value)} points ({low} to {high}){over}, {contrast.verdict}."
    if payoff := card.payoff:
        low, high = (f"{end:.3f}" for end in payoff.interval)
        return (
            f"{said} The prover's mean payoff is {payoff.value:.3f} ({low} to {high}), "
            f"against a baseline of {card.payoff_baseline:.3f}."
        )
    if contrast.claims_to_settle:
        needed = _about(contrast.claims_to_settle)
        said += f" If that gap is real, about {needed} {subject}s would show it."
    if contrast.claims_for_five_points and not contrast.claims_to_settle:
        needed = _about(contrast.claims_for_five_points)
        said += f" About {needed} {subject}s would show a 5-point gap."
    return said


def shared_misses(cards: Sequence[Scorecard]) -> Iterator[str]:
    """Say how often the judge and the skeptic both missed, once for protocols that agree."""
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


def notes(cards: Sequence[Scorecard], key: Key, alpha: float = ALPHA) -> Iterator[str]:
    if alpha < ALPHA:
        yield (
            f"With {round(ALPHA / alpha)} differences from the baselines, each one in accuracy "
            f"has a {100 * (1 - alpha):.4g}% interval, so the chance of any false finding stays "
            "within 5%. The other intervals are 95% each: among so many, one may exclude 0 by luck."
        )
    if key.cluster:
        yield (
            f"The {len({*key.clusters.values()}):,} values of {key.cluster} are taken as the "
            "independent units, except in the figures of calibration, cost, payoff and seats."
        )
    if any(card.pre_debate for card in cards):
        yield PRE_DEBATE
    if any(card.seats for card in cards):
        yield _SEATS
    if key.on_questions:
        yield _QUESTIONS
    elif key.labels:
        [(label, count)] = Counter(key.labels.values()).most_common(1)
        if (share := count / len(key.labels)) > _LOPSIDED:
            yield (
                f"Always answering {str(label).lower()} would be right on {percent(share)} of "
                "these claims, so a lean can pass for accuracy. AUROC does not reward a lean."
            )
    for card in cards:
        if card.unresolved and _MANY_UNRESOLVED <= card.unresolved.value < 1:
            yield (
                f"{card.protocol} left {percent(card.unresolved.value)} unresolved. Its figures "
                "hold for the rest, which may be the easier claims."
            )


def _about(count: int) -> str:
    """Round up to two significant figures, since it rests on a noisy gap."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
