"""A review on GitHub: annotations on the diff, and Markdown for a pull request."""

import re
from collections.abc import Iterator, Sequence

from aiag.report.github import annotation
from aiag.report.review import excerpt, headline, place, ruling, runner, speaker, waived
from aiag.review import Review
from aiag.review.findings import Finding
from aiag.review.transcript import Premise
from aiag.safe_text import printable

_LEVELS = {"error": "error", "undecided": "error", "warning": "warning", "advice": "notice"}
_COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536.


def annotations(review: Review) -> Iterator[str]:
    for finding in review.findings:
        message = f"{finding.message}\nEvidence: {finding.evidence}\nSafe way: {finding.safe_way}"
        level = _LEVELS[finding.severity]
        yield annotation(level, finding.kind, message, finding.file, finding.line)
    # GitHub shows only a step's first ten notices, so a file's notes share one.
    notes: dict[str, list[str]] = {}
    for note in review.not_tried:
        file = next(
            (name for name in review.files if note.startswith((f"{name}, line ", f"{name}: "))),
            None,
        )
        notes.setdefault(file or next(iter(review.files), ""), []).append(note)
    for file, texts in notes.items():
        line = re.match(r", line (\d+)", texts[0].removeprefix(file))
        yield annotation("notice", "not tried", "\n".join(texts), file, line[1] if line else 1)


def markdown(review: Review) -> str:
    by_severity = sorted(review.findings, key=lambda finding: [*_LEVELS].index(finding.severity))
    turns = (*review.first_reads, *review.exchange)
    blocks = [
        f"## Review: {review.verdict}\n\n{_text(headline(review))}",
        runner(review) and f"Runner: {_text(runner(review))}",
        *map(_finding, by_severity),
        _list("Waived", waived(review)),
        _list("Overruled by measurement", review.overruled),
        _list("Premises that neither side disputed", [*map(_premise, review.premises)]),
        _list("Not tried", review.not_tried),
        _list("Warnings", review.warnings),
    ]
    if review.seats:
        said = _list("Exchange", [*(f"{speaker(t)}: {t.text}" for t in turns), ruling(review)])
        disputed = _list("Disputed premises", [*map(_premise, review.disputed)])
        folded = f"<summary>What the models said</summary>\n\n{said}\n\n{disputed}"
        blocks.append(f"<details>{folded}\n\n</details>")
    page = ""
    for block in filter(None, blocks):
        if len(page) + len(block) > _COMMENT_CHARACTERS:
            return page + "The rest is too long for a comment. The job's log has all of it.\n"
        page += f"{block}\n\n"
    return page.removesuffix("\n")


def _finding(finding: Finding) -> str:
    code = printable("\n".join(excerpt(finding)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return (
        f"### {finding.severity.capitalize()}: {finding.kind} at {_text(place(finding))}\n\n"
        f"{_text(finding.message)}\n\n"
        + (f"{fence}sql\n{code}\n{fence}\n\n" if code else "")
        + f"- **Evidence:** {_text(finding.evidence)}\n- **Safe way:** {_text(finding.safe_way)}"
    )


def _premise(premise: Premise) -> str:
    evidence = f" ({premise.evidence})" if premise.evidence else ""
    return f"{premise.status.capitalize()}: {premise.text}{evidence}"


def _list(title: str, items: Sequence[str]) -> str:
    return f"### {title}\n\n" + "\n".join(f"- {_text(item)}" for item in items) if items else ""


def _text(text: str) -> str:
    """One line that makes no markup or link, and notifies nobody."""
    line = re.sub(r"[\\`*_\[\]<>&|~#!$]", r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"(@|#|:(?=//)|www(?=\.))", "\\1\u200b", line)
