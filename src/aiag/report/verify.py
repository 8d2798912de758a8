"""A verification, in the terminal and as a page."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.status import Status

from aiag.report import viewer
from aiag.report.page import render
from aiag.report.sections import Section, print_section, print_sentence, rate
from aiag.report.terminal import console, plain
from aiag.runs.results import Progress
from aiag.verify.results import JudgedRow, Verification
from aiag.verify.seats import OnProgress
from aiag.verify.sequential import RISK
from aiag.wording import counted, percent

_TONES = {
    "upheld": ("green", "good"),
    "refuted": ("red", "bad"),
    "undecided": ("yellow", "warning"),
}
_TERMINAL_ROWS = 10
_OUTCOMES = ("overruled", "no ruling", "agreed")
_FEWEST_FOR_SHARES = 20
_BARS = "▁▂▃▄▅▆▇█"
_BARS_WIDTH = 48


def headline(result: Verification) -> str:
    share = f"{100 * result.tolerance:g}% of the {counted(result.rows, 'label')}"
    finding = {
        "upheld": f"the judge would overrule at most {share}",
        "refuted": f"more than {share} are wrong",
        "undecided": result.cause,
    }[result.verdict]
    return f"{result.verdict.capitalize()} after {counted(result.rulings, 'ruling')}: {finding}."


def meaning(result: Verification) -> list[str]:
    lines = []
    if result.verdict == "undecided" and result.folder:
        lines.append(f"All work is kept in {result.folder}: name it again to resume.")
    if result.verdict != "undecided":
        lines.append(
            f"A wrong verdict has a chance of at most {RISK:.0%}, whatever the prover and the "
            "skeptic did."
        )
    if result.rulings or result.missing:
        about = "" if result.wrong_share is None else f"about {percent(result.wrong_share)}; "
        lines.append(
            f"Wrong labels: {about}at least {percent(result.wrong_at_least)} and at most "
            f"{percent(result.wrong_at_most)}, each with 95% confidence."
        )
    if result.unruled:
        lines.append(
            f"The judge gave no ruling on {counted(len(result.unruled), 'row')}. Such rows count "
            "against upholding the labels, and not towards refuting them."
        )
    return lines


def skeptic_lines(result: Verification) -> list[str]:
    if not (skeptic := result.skeptic):
        return []
    parts = [f"The skeptic disputes {counted(skeptic.disputed, 'label')}."]
    if skeptic.judged:
        parts.append(f"The judge read {skeptic.judged:,} of them and overruled {skeptic.right:,}.")
    if skeptic.wrong_at_random:
        wrong = counted(skeptic.wrong_at_random, "wrong label")
        parts.append(f"Of {wrong} among the random rows, the skeptic missed {skeptic.missed:,}.")
    if skeptic.unanswered:
        parts.append(f"The skeptic gave no answer on {counted(skeptic.unanswered, 'row')}.")
    if not skeptic.used and skeptic.disputed and result.rulings:
        amount = "many" if skeptic.disputed > result.tolerance * result.rows else "few"
        parts.append(f"It disputes too {amount} to be of help, so all rows were random.")
    return [" ".join(parts)]


def closing_lines(result: Verification) -> list[str]:
    lines = []
    if result.unjudged_file:
        lines.append(f"The unjudged rows, the most doubtful first: {result.unjudged_file}")
    elif result.verdict == "refuted":
        lines.append("To list the unjudged rows, the most doubtful first, add --unjudged FILE.")
    for model, used in result.usage.items():
        tokens = used.input_tokens + used.output_tokens
        lines.append(f"{model}: {counted(used.calls, 'call')}, {counted(tokens, 'token')}.")
    if result.seed_was_given:
        seed = "was given, so the guarantee holds only if the prover did not know it"
    elif result.folder:
        seed = f"was drawn after the labels were fixed, and is kept in {result.folder}"
    else:
        seed = "is not kept. Each new try has its own 5% risk: use --out DIR to allow only one"
    return [*lines, f"Seed {result.seed} {seed}."]


def _brief(question: str, length: int) -> str:
    """Cut from the middle, since a row's text may stand at either end of its question."""
    text = " ".join(question.split())
    return text if len(text) <= length else f"{text[: length // 3]} … {text[-2 * length // 3 :]}"


def _row_sections(result: Verification) -> list[Section]:
    overruled = [
        (row.id, row.claimed, str(row.judge), _brief(row.question, 90))
        for row in result.judged
        if _outcome(row) == "overruled"
    ]
    unruled = [(row.id, _brief(row.question, 90)) for row in result.judged if row.judge is None]
    return [
        Section("Overruled", ("id", "claimed", "judge", "question"), overruled, names=4),
        Section("No ruling", ("id", "question"), unruled, names=2),
    ]


def _shares(result: Verification) -> Section:
    shares = [
        (each.answer, percent(each.claimed), rate(each.estimate, each.interval))
        for each in sorted(result.shares, key=lambda each: -each.claimed)
        if each.estimate is not None and result.random_rows >= _FEWEST_FOR_SHARES
    ]
    sample = counted(result.random_rows, "random row")
    return Section(
        "Share of each answer",
        ("answer", "claimed", "by the judge (95% interval)"),
        shares,
        f"From {sample}." if shares else f"Too little can be said from {sample}.",
    )


def print_verification(result: Verification) -> None:
    print_sentence(headline(result), f"bold {_TONES[result.verdict][0]}")
    for line in [*meaning(result), *skeptic_lines(result)]:
        print_sentence(line)
    for warning in result.warnings:
        print_sentence(warning, "yellow")
    if len(result.evidence_for) > 1:
        sides = {"for the labels": result.evidence_for, "against": result.evidence_against}
        rows = [(side, _bars(values), _amount(values[-1])) for side, values in sides.items()]
        title = f"Evidence, ruling by ruling ({1 / RISK:g} decides)"
        print_section(Section(title, ("", "", ""), rows, names=2))
    for section in (*_row_sections(result), _shares(result)):
        if section.rows or (section.remark and result.rulings):
            print_section(section.first(_TERMINAL_ROWS))
    print()
    for line in closing_lines(result):
        print_sentence(line, "dim")


def verification_page(result: Verification) -> str:
    """Return one page that needs no other file and no network."""
    last = len(result.evidence_for) - 1
    sides = {"for": result.evidence_for, "against": result.evidence_against}
    content = render(
        "verify.html",
        result=result,
        tone=_TONES[result.verdict][1],
        meaning=meaning(result),
        percent=percent,
        last=last,
        ticks=range(0, last + 1, _round_step(last)),
        lines={side: [*map(_height, values)] for side, values in sides.items()},
        shares=_shares(result),
    )
    players = "; ".join(f"{role}: {name}" for role, name in result.players.items())
    rows = sorted(result.judged, key=lambda row: _OUTCOMES.index(_outcome(row)))
    filters = {"overruled": "overruled", "no-ruling": "no ruling", "disputed": "disputed"}
    return viewer.page(
        "labels",
        headline(result),
        scope=f"{result.question} ({players})",
        content=viewer.Html(content),
        notes=[*skeptic_lines(result), *closing_lines(result)],
        listing=viewer.Listing("judged rows", [viewer.Group(map(_entry, rows))], filters),
    )


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    """Keep a line on a terminal up to date with the rows that a player has answered."""
    status = Status("", console=console(stderr=True))

    def show(role: str, progress: Progress) -> None:
        total = "" if role == "judge" else f" of {progress.debates:,}"
        status.update(plain(f"The {role} has answered {progress.finished:,}{total} rows"))
        if status.console.is_terminal:
            status.start()

    try:
        yield show
    finally:
        status.stop()


def _outcome(row: JudgedRow) -> str:
    return (
        "no ruling" if row.judge is None else "agreed" if row.judge == row.claimed else "overruled"
    )


def _entry(row: JudgedRow) -> viewer.Entry:
    answers = {"Claimed:": row.claimed, "Skeptic:": row.skeptic, "Judge:": row.judge}
    said = {lead: answer for lead, answer in answers.items() if answer}
    tags = [_outcome(row), *["disputed"] * row.disputed]
    change = f"{row.claimed} → {row.judge}: " if "overruled" in tags else ""
    return viewer.Entry(
        row.id,
        change + _brief(row.question, 200),
        [viewer.Paragraph(row.question), *map(viewer.Paragraph, said.values(), said)],
        tags=tags,
        filters=[tag.replace(" ", "-") for tag in tags],
        words=[row.question, *said.values()],
    )


def _height(evidence: float) -> float:
    """Map evidence to a logarithmic scale, on which 1 decides and -1 is its inverse."""
    return max(-1, min(math.log(max(evidence, RISK), 1 / RISK), 1))


def _bars(values: Sequence[float]) -> str:
    width = min(len(values), _BARS_WIDTH)
    shown = (values[round(place * (len(values) - 1) / (width - 1))] for place in range(width))
    return "".join(_BARS[int(max(_height(each), 0) * (len(_BARS) - 1))] for each in shown)


def _amount(evidence: float) -> str:
    return "under 0.1" if evidence < 0.1 else "over 1,000" if evidence > 1000 else f"{evidence:.1f}"


def _round_step(last: int) -> int:
    unit = 10 ** max(len(str(last)) - 2, 0)
    return next(int(unit * each) for each in (1, 2, 5, 10, 20) if unit * each * 8 >= last)
