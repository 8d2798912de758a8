"""A comparison's findings in plain words."""

from collections.abc import Iterator, Sequence

from aiag.audit.wording import percent, points
from aiag.runs.compare.estimates import ALPHA
from aiag.runs.compare.results import Scorecard
from aiag.runs.compare.scoring import Labels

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
_LOPSIDED = 0.6
_MANY_UNRESOLVED = 0.1


def conclusion(cards: Sequence[Scorecard], played: int, planned: int) -> str:
    if played < planned:
        return (
            f"Unfinished: {played:,} of {planned:,} debates are played, so these figures may move."
        )
    debated = [(c.protocol, c.against_judge) for c in cards if c.against_judge and not c.pre_debate]

    def named(verdict: str) -> str:
        return ", ".join(name for name, contrast in debated if contrast.verdict == verdict)

    found = [
        f"{opening}: {named(verdict)}."
        for verdict, opening in [
            ("better", "More accurate than the judge alone"),
            ("worse", "Less accurate than the judge alone"),
            ("within noise", "Within noise of the judge alone"),
            ("not measured", "Not measured, for want of resolved debates"),
        ]
        if named(verdict)
    ]
    if debated and all(contrast.verdict == "within noise" for _, contrast in debated):
        found.insert(0, "These claims do not show whether debate helps.")
    return " ".join(found) or "No protocol here gives a verdict that comes after an argument."


def finding(card: Scorecard) -> str:
    """One protocol against the judge alone."""
    name = f"{card.protocol} (pre-debate)" if card.pre_debate else card.protocol
    contrast = card.against_judge
    if contrast is None or (gap := contrast.accuracy) is None:
        return f"{name}: no claim was resolved both here and by the judge alone."
    low, high = map(points, gap.interval)
    said = f"{name}: {points(gap.value)} points ({low} to {high}), {contrast.verdict}."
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
