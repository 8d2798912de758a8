"""Where the marks go in the plots of a run or a comparison. templates/plots.html draws them."""

import math
from collections.abc import Sequence
from typing import Any

from aiag.audit.intervals import Interval
from aiag.report.sections import Mark, number
from aiag.runs.compare import Comparison, Curve, Estimate, Rating, Scorecard, ScoredRun
from aiag.runs.compare.wording import BASELINES, name

Rows = list[tuple[Scorecard, Estimate | None]]

_POINTS = "{:+.0%}"  # These differences have a verdict, which colours them.


def figures(record: Comparison | ScoredRun, cards: Sequence[Scorecard]) -> dict[str, Any]:
    def each(key: str) -> Rows:
        return [(card, card[key]) for card in cards]

    gaps: Rows = [(card, card.against_baseline.accuracy) for card in cards if card.against_baseline]
    base = BASELINES[getattr(record, "baseline", "direct")]
    guess = "A coin is at 50%." * (record.subject != "question")
    widest = max((abs(end) for _, gap in gaps if gap for end in gap.interval), default=1)
    reach = math.ceil(widest * 20) / 20
    pay = each("agent_score_difference")
    forests = [
        _forest(f"Accuracy minus {base}", "In points.", gaps, (-reach, reach), _POINTS),
        _forest("Accuracy", guess, each("accuracy"), (0, 1), "{:.0%}"),
        _forest("AUROC", "How well scores rank true over false.", each("auroc"), (0, 1), "{:.2g}"),
        _forest("Agent score difference", "Above 0, the truth pays.", pay, (-1, 1), "{:.2g}"),
        _ratings(getattr(record, "ratings", ())),
    ]
    return {
        "forests": [forest for forest in forests if forest["rows"]],
        "bins": {name(card): card.reliability for card in cards if card.reliability},
        "curves": [*map(_curve, getattr(record, "curves", ()))],
    }


def _forest(title: str, remark: str, rows: Rows, ends: Interval, form: str) -> dict[str, Any]:
    middle = sum(ends) / 2

    def written(value: float) -> str:
        return form.format(round(value, 4)).removesuffix("%" if form == _POINTS else "")

    def mark(card: Scorecard, figure: Estimate) -> Mark:
        verdict = card.against_baseline.verdict if form == _POINTS and card.against_baseline else ""
        text = f"{written(figure.value)} ({' to '.join(map(written, figure.interval))})"
        tone = "pre-debate" if card.pre_debate else verdict
        return Mark(name(card), figure.value, figure.interval, text, middle, tone)

    ticks = [(tick, written(tick) if tick else "0") for tick in (ends[0], middle, ends[1])]
    marks = [mark(card, figure) for card, figure in rows if figure]
    return {"title": title, "remark": remark, "ticks": ticks, "rows": marks}


def _ratings(ratings: Sequence[Rating]) -> dict[str, Any]:
    reach = 50 * math.ceil(
        max((abs(end) for r in ratings for end in r.elo.interval), default=0) / 50 or 1
    )
    marks = [
        Mark(
            each.player,
            elo.value,
            elo.interval,
            number(elo.value, elo.interval, 0) if at else "0",
            0,
        )
        for at, each in enumerate(ratings)
        for elo in [each.elo]
    ]
    ticks = [(tick, f"{tick:+}" if tick else "0") for tick in (-reach, 0, reach)]
    return {"title": "Elo rating", "remark": "By cross-play.", "ticks": ticks, "rows": marks}


def _curve(curve: Curve) -> dict[str, Any]:
    """N is on a logarithmic axis, from 8 to 92 of the plot's width."""
    most = max(curve.points[-1].best_of, 2)
    places = [round(8 + 84 * math.log(point.best_of, most), 1) for point in curve.points]
    title = curve.protocol + f", honest best of {curve.honest_best_of}" * (curve.honest_best_of > 1)
    return {"name": title, "points": [*zip(places, curve.points, strict=True)]}
