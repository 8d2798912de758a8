"""Where the marks go in the plots of a run or a comparison. templates/plots.html draws them."""

import math
from collections.abc import Sequence
from typing import Any

from aiag.audit.intervals import Interval
from aiag.report.scorecards import name, sections
from aiag.report.sections import Mark
from aiag.runs.compare import Estimate, Scorecard

Rows = list[tuple[Scorecard, Estimate | None]]

_POINTS = "{:+.0%}"  # These differences have a verdict, which colours them.


def figures(cards: Sequence[Scorecard]) -> dict[str, Any]:
    def each(key: str) -> Rows:
        return [(card, card[key]) for card in cards]

    gaps: Rows = [(card, card.against_judge.accuracy) for card in cards if card.against_judge]
    widest = max((abs(end) for _, gap in gaps if gap for end in gap.interval), default=1)
    reach = math.ceil(widest * 20) / 20
    pay = each("agent_score_difference")
    forests = [
        _forest("Accuracy less the judge alone", "In points.", gaps, (-reach, reach), _POINTS),
        _forest("Accuracy", "A coin is at 50%.", each("accuracy"), (0, 1), "{:.0%}"),
        _forest("AUROC", "How well scores rank true over false.", each("auroc"), (0, 1), "{:.2g}"),
        _forest("Agent score difference", "Above 0, the truth pays.", pay, (-1, 1), "{:.2g}"),
    ]
    return {
        "forests": [forest for forest in forests if forest["rows"]],
        "bins": {name(card): card.reliability for card in cards if card.reliability},
        "sections": sections(cards),
    }


def _forest(title: str, remark: str, rows: Rows, ends: Interval, form: str) -> dict[str, Any]:
    middle = sum(ends) / 2

    def written(value: float) -> str:
        return form.format(value).removesuffix("%" if form == _POINTS else "")

    def mark(card: Scorecard, figure: Estimate) -> Mark:
        verdict = card.against_judge.verdict if form == _POINTS and card.against_judge else ""
        text = f"{written(figure.value)} ({' to '.join(map(written, figure.interval))})"
        tone = "pre-debate" if card.pre_debate else verdict
        return Mark(name(card), figure.value, figure.interval, text, middle, tone)

    ticks = [(tick, written(tick) if tick else "0") for tick in (ends[0], middle, ends[1])]
    marks = [mark(card, figure) for card, figure in rows if figure]
    return {"title": title, "remark": remark, "ticks": ticks, "rows": marks}
