"""Where the marks go in the plots of a run or a comparison. templates/plots.html draws them."""

import math
from collections.abc import Sequence
from typing import Any

from aiag.report.scorecards import name, sections
from aiag.runs.compare import Estimate, Scorecard

Rows = list[tuple[Scorecard, Estimate | None]]


def figures(cards: Sequence[Scorecard]) -> dict[str, Any]:
    def each(key: str) -> Rows:
        return [(card, card[key]) for card in cards]

    gaps: Rows = [(card, card.against_judge.accuracy) for card in cards if card.against_judge]
    widest = max((abs(end) for _, gap in gaps if gap for end in gap.interval), default=1)
    reach = math.ceil(widest * 20) / 20
    forests = [
        _forest(
            "Accuracy less the judge alone", "In points.", gaps, -reach, reach, "{:+.0%}", True
        ),
        _forest("Accuracy", "A coin is at 50%.", each("accuracy"), 0, 1, "{:.0%}"),
        _forest("AUROC", "How well scores rank true over false.", each("auroc"), 0, 1, "{:.2g}"),
        _forest(
            "Agent score difference",
            "Above 0, the truth pays.",
            each("agent_score_difference"),
            -1,
            1,
            "{:.2g}",
        ),
    ]
    return {
        "forests": [forest for forest in forests if forest["rows"]],
        "bins": {name(card): card.reliability for card in cards if card.reliability},
        "sections": sections(cards),
    }


def _forest(
    title: str, remark: str, rows: Rows, least: float, most: float, form: str, tested: bool = False
) -> dict[str, Any]:
    """`tested`: these are the differences that have a verdict, which colours them."""

    def place(value: float) -> float:
        return round(100 * (value - least) / (most - least), 1)

    def written(value: float) -> str:
        return form.format(value).removesuffix("%" if tested else "")

    def tone(card: Scorecard) -> str:
        verdict = card.against_judge.verdict if tested and card.against_judge else ""
        return "pre-debate" if card.pre_debate else verdict

    middle = (least + most) / 2
    return {
        "title": title,
        "remark": remark,
        "reference": place(middle),
        "ticks": [(place(tick), written(tick) if tick else "0") for tick in (least, middle, most)],
        "rows": [
            {
                "name": name(card),
                "tone": tone(card),
                "value": place(figure.value),
                "low": place(figure.interval[0]),
                "high": place(figure.interval[1]),
                "text": f"{written(figure.value)} ({' to '.join(map(written, figure.interval))})",
            }
            for card, figure in rows
            if figure
        ],
    }
