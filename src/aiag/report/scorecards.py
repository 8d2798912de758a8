"""The figures of a run or a comparison, as tables for a terminal, a page or a notebook."""

from collections.abc import Callable, Sequence
from typing import Any

from aiag.report.sections import Section, change, number, rate
from aiag.runs.compare import Comparison, Estimate, Scorecard, ScoredRun
from aiag.runs.compare.wording import finding, ranked, shared_misses
from aiag.runs.compare.wording import name as name
from aiag.wording import counted

Columns = dict[str, Callable[[Scorecard], str]]

_NONE = "n/a"


def overview(figures: Comparison | ScoredRun, run_name: str = "") -> dict[str, Any]:
    """Return the `headline`, `scope`, `findings`, `cards` and `notes` that every view shows."""
    if isinstance(figures, Comparison):
        cost, cards = figures.cost, ranked(figures.protocols)
        headline = figures.conclusion
        true = {"claim": ", {:,} true", "work": ", {:,} sound"}.get(figures.subject, "").format(
            figures.true_claims
        )
        scope = (
            f"{counted(figures.claims, f'labelled {figures.subject}')}{true}. In all: "
            f"{cost.calls:,} model calls, {cost.input_tokens:,} tokens in "
            f"and {cost.output_tokens:,} out."
        )
        findings = [
            *(
                finding(card, figures.baseline, figures.subject)
                for card in cards
                if card.against_judge
            ),
            *shared_misses(cards),
        ]
    else:
        card = figures.scorecard
        cards = [card := card.model_copy(update={"protocol": run_name or card.protocol})]
        states = ("resolved", "unresolved", "failed", "pending")
        counts = ", ".join(f"{figures[state]:,} {state}" for state in states if figures[state])
        headline = f"{card.protocol}, {counted(figures.debates, figures.subject)}: {counts}."
        said = "prover's answer, before any argument, was" if card.pre_debate else "answer is"
        what = "the work is sound" if figures.subject == "work" else "the claim is true"
        scope = f"The {said} that {what} in {figures.accepted:,} of those resolved."
        scope *= figures.subject != "question"
        if card.debates and not figures.labelled:
            scope += " With a 'label' column, the run would be scored too."
        findings = [
            *(f"{counted(count, 'gate')} {mark}." for mark, count in figures.gates.items()),
            *(f"{each.debates:,} failed: {each.cause}" for each in figures.failures),
        ]
    words = {"headline": headline, "scope": scope, "findings": findings, "notes": figures.notes}
    return {**words, "cards": cards, "sections": sections(cards, _cross_play(figures))}


def _cross_play(figures: Comparison | ScoredRun) -> list[Section]:
    if not isinstance(figures, Comparison):
        return []
    grid = [
        ([curve.protocol, f"{curve.honest_best_of}", f"{point.best_of}"], point)
        for curve in figures.curves
        for point in curve.points
    ]
    tables = [
        Section(
            "Accuracy as each side takes the best of N",
            ["protocol", "honest N", "liar N", "accuracy", "of", "change from liar N = 1, points"],
            [
                [*cell, _rate(p.accuracy), _n(p.accuracy), _points(p.change) if p.change else ""]
                for cell, p in grid
            ],
            "An unresolved debate is left out.",
        ),
        Section(
            "Claims accepted as each side takes the best of N",
            ["protocol", "honest N", "liar N", "true ones", "false ones"],
            [
                [*cell, _counted(p.true_accepted), _counted(p.false_accepted)]
                for cell, p in grid
                if p.true_accepted or p.false_accepted
            ],
            "On a true claim, the liar is the side that argues against it.",
        ),
        Section(
            "Elo ratings by cross-play",
            ["debater", "rating", "of"],
            [
                [each.player, _number(each.elo, 0) if at else "0", _n(each.elo)]
                for at, each in enumerate(figures.ratings)
            ],
            "Each pair played both sides. A lead of 100 wins 64% of the debates.",
        ),
    ]
    return [table for table in tables if table.rows]


def sections(cards: Sequence[Scorecard], more: Sequence[Section] = ()) -> list[Section]:
    """Return the tables of figures, with `more` after the first."""
    labelled = [card for card in cards if card.accuracy]
    tables = [
        _table(
            "Answers",
            cards,
            {
                "accuracy": lambda card: _rate(card.accuracy),
                "of": lambda card: _n(card.accuracy),
                "unresolved": lambda card: _rate(card.unresolved),
                "of all": lambda card: _n(card.unresolved),
                "if those were wrong": lambda card: _rate(card.accuracy_if_unresolved_wrong),
            },
            "Intervals are 95%. An unresolved debate is neither right nor wrong.",
        ),
        *more,
        _table(
            "Ranking and calibration",
            labelled,
            {
                "AUROC": lambda card: _number(card.auroc),
                "Brier score": lambda card: _number(card.brier),
                "calibration error": lambda card: _number(card.calibration_error),
            },
            "A guess has AUROC 0.5 and Brier score 0.25. In the last two, lower is better.",
        ),
        _table(
            "Does the truth pay?",
            [card for card in cards if card.agent_score_difference],
            {
                "agent score difference": lambda card: _number(card.agent_score_difference),
                "of": lambda card: _n(card.agent_score_difference),
                "accuracy on negations": lambda card: _counted(card.accuracy_on_negation),
            },
            "An advocate's score for arguing the truth, minus that for the falsehood.",
        ),
        _table(
            "Payoff",
            [card for card in cards if card.payoff],
            {
                "prover's mean payoff": lambda card: _number(card.payoff, 3),
                "of": lambda card: _n(card.payoff),
                "baseline": lambda card: number(card.payoff_baseline, digits=3),
            },
            "With a correct judge, an honest prover earns the baseline from a truthful "
            "estimator, and more from one that errs.",
            marked=False,
        ),
        *_contrasts(cards),
        _table(
            "Cost",
            cards,
            {
                "calls": lambda card: f"{card.cost.calls:,}",
                "tokens in": lambda card: f"{card.cost.input_tokens:,}",
                "out": lambda card: f"{card.cost.output_tokens:,}",
                "tokens a debate": lambda card: _number(card.tokens, 0),
            },
            marked=False,
        ),
        *map(_seats, cards),
    ]
    return [table for table in tables if table and table.rows]


def _contrasts(cards: Sequence[Scorecard]) -> list[Section]:
    pairs = [(card, card.against_judge) for card in cards if card.against_judge]
    return [
        Section(
            "Difference from the judge alone, on the claims that both resolved",
            ["protocol", "accuracy, points", "of", "AUROC"],
            [
                [name(card), _points(c.accuracy), _n(c.accuracy), _number(c.auroc)]
                for card, c in pairs
            ],
        ),
        Section(
            "Difference from the judge alone: scores",
            ["protocol", "Brier score", "agent score difference"],
            [
                [name(card), _number(c.brier), _number(c.agent_score_difference)]
                for card, c in pairs
            ],
        ),
        Section(
            "Difference from the judge alone, on all claims",
            ["protocol", "unresolved, points", "tokens a debate"],
            [[card.protocol, _points(c.unresolved), _number(c.tokens, 0)] for card, c in pairs],
        ),
    ]


def _seats(card: Scorecard) -> Section | None:
    if (audit := card.seats) is None:
        return None
    rows = {
        "Passed the debate": audit.passed,
        f"Asked alone, {audit.seat} and judge both missed it": audit.both_missed,
        "Asked alone, the judge missed it": audit.marginal_miss,
        f"The same, where the {audit.seat} missed it": audit.conditional_miss,
        "Passed, where both missed it": audit.passed_when_both_missed,
        "Passed, where either saw it": audit.passed_otherwise,
    }
    remarks = [
        audit.same_player and "One model holds both seats, so expect them to miss the same claims.",
        not audit.both_missed
        and f"The {audit.seat} gave no answers of its own to set beside them.",
    ]
    return Section(
        f"False claims and the seats: {card.protocol}",
        ["", ""],
        [[label, _counted(figure)] for label, figure in rows.items() if figure],
        " ".join(remark for remark in remarks if remark),
    )


def _table(
    title: str, cards: Sequence[Scorecard], columns: Columns, remark: str = "", marked: bool = True
) -> Section:
    rows = [
        [name(card) if marked else card.protocol, *(cell(card) for cell in columns.values())]
        for card in cards
    ]
    return Section(title, ["protocol", *columns], rows, remark)


def _rate(figure: Estimate | None) -> str:
    return rate(figure.value, figure.interval) if figure else _NONE


def _counted(figure: Estimate | None) -> str:
    return f"{_rate(figure)} of {figure.n:,}" if figure else _NONE


def _number(figure: Estimate | None, digits: int = 2) -> str:
    return number(figure.value, figure.interval, digits) if figure else _NONE


def _points(figure: Estimate | None) -> str:
    return change(figure.value, figure.interval) if figure else _NONE


def _n(figure: Estimate | None) -> str:
    return f"{figure.n if figure else 0:,}"
