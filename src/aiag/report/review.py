"""A review in the terminal, and the wording that its other views share."""

from collections.abc import Sequence

from aiag.report.terminal import console, plain
from aiag.review import Review
from aiag.review.findings import Finding
from aiag.review.transcript import Premise, ReviewTurn

_SHOWN_LINES = 6
_STYLES = {
    **dict.fromkeys(("safe", "confirmed"), "green"),
    **dict.fromkeys(("unsafe", "error", "refuted"), "red"),
    **dict.fromkeys(("undecided", "warning", "unchecked"), "yellow"),
    "advice": "cyan",
}


def headline(review: Review) -> str:
    """Return the sentence that follows the verdict."""
    if not review.files:
        return "There is no new migration to review."
    errors = sum(finding.severity == "error" for finding in review.findings)
    server = f"PostgreSQL {review.server_version}"
    if review.basis == "rehearsal":
        found = f"{errors} problem{'s' * (errors > 1)}" if errors else "no problem"
        apart = f", apart from {len(review.waived)} waived" if review.waived else ""
        return f"A rehearsal on {server} found {found}{apart}."
    if review.basis == "checker":
        stands = review.verdict != "undecided"
        return "A checked fact decides." if stands else "The ruling rests on a false premise."
    if any(finding.severity == "undecided" for finding in review.findings):
        left = ", so only opinion is left" if review.ruling else ""
        return f"The change could not be rehearsed in full{left}."
    if review.basis == "opinion":
        return "This is the judge's opinion, which no measurement confirms."
    return "The judge gave no ruling."


def runner(review: Review) -> str:
    if not review.server_version:
        return ""
    unknown = "not detected, so a file is one transaction unless it says otherwise (see --apply)"
    return f"{review.runner or unknown}."


def place(finding: Finding) -> str:
    """Name the line too, unless the finding is about a whole file, code or a command."""
    is_sql = finding.file.lower().endswith(".sql") or finding.file in {"stdin", "migration"}
    has_line = finding.line > 1 or (is_sql and finding.statement)
    return f"{finding.file}:{finding.line}" if has_line else finding.file


def excerpt(finding: Finding) -> list[str]:
    lines = [line[:200] for line in finding.statement.split("\n") if finding.statement]
    return lines if len(lines) <= _SHOWN_LINES else [*lines[: _SHOWN_LINES - 1], "..."]


def waived(review: Review) -> list[str]:
    return [f"{place(f)} [{f.kind}] {f.message} Reason: {f.waived}" for f in review.waived]


def speaker(turn: ReviewTurn) -> str:
    stance = f"round {turn.round}, for {turn.side}" if turn.round else turn.side
    return f"{turn.reviewer.capitalize()} ({stance})"


def ruling(review: Review) -> str:
    if not (said := review.ruling):
        return "The judge gave no ruling."
    reason = f" {said.reason}" if said.reason else ""
    return f"The judge ruled {said.verdict}, with confidence {said.confidence:.2f}.{reason}"


def print_review(review: Review) -> None:
    _line(f"{review.verdict.upper()}.", headline(review), f"bold {_STYLES[review.verdict]}")
    if named := runner(review):
        _line("Runner:", named)
    for finding in review.findings:
        _print_finding(finding)
    _section("Waived", waived(review))
    _section("Overruled by measurement", review.overruled)
    if review.seats:
        _section("First reads, each made alone", [_turn_line(turn) for turn in review.first_reads])
        _section("Exchange", [_turn_line(turn) for turn in review.exchange])
        _print_premises("Premises that neither side disputed", review.premises)
        _print_premises("Disputed premises", review.disputed)
        seats = "; ".join(f"{role}: {name}" for role, name in review.seats.items())
        _section("Ruling", [ruling(review), f"Seats: {seats}"])
    _section("Not tried", review.not_tried)
    _section("Warnings", review.warnings)


def _print_finding(finding: Finding) -> None:
    console().print()
    label = f"{place(finding)}: {finding.severity} [{finding.kind}]"
    _line(label, finding.message, f"bold {_STYLES[finding.severity]}")
    for number, text in enumerate(excerpt(finding), finding.line):
        _line(f"{number:>6} |", text, "dim")
    _line("  Evidence:", finding.evidence, "bold")
    _line("  Safe way:", finding.safe_way, "bold")


def _print_premises(title: str, premises: Sequence[Premise]) -> None:
    _title(title, premises)
    for premise in premises:
        evidence = f" ({premise.evidence})" if premise.evidence else ""
        _line(f"  {premise.status:<9}", premise.text + evidence, _STYLES[premise.status])


def _turn_line(turn: ReviewTurn) -> str:
    return f"{speaker(turn)}: {turn.text}"


def _section(title: str, lines: Sequence[str]) -> None:
    _title(title, lines)
    for text in lines:
        _line("  -", text)


def _title(title: str, content: Sequence[object]) -> None:
    if content:
        console().print(plain(f"\n{title}", "bold"))


def _line(label: str, text: str, style: str = "") -> None:
    """Each line starts with the report's own words, so that no text can pose as a finding."""
    out = console()
    line = plain("").append(plain(label.replace("\n", " "), style))
    out.print(line.append(plain(" " + text.replace("\n", " "))), soft_wrap=not out.is_terminal)
