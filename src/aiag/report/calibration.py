"""A new certificate, and what a gate would do with it, in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from aiag.audit import TrackRecord
from aiag.audit.intervals import clopper_pearson
from aiag.report.sections import Section, print_section, print_sentence, rate
from aiag.runs.calibration import Calibration
from aiag.wording import percent

_DECISIONS = {True: "certified", False: "refused", None: "no budget given"}


def print_calibration(result: Calibration, path: Path) -> None:
    certificate = result.certificate
    assert certificate.false_leaves and certificate.true_leaves
    print_sentence(_headline(result), "bold")

    def side(name: str, ruling: str, record: TrackRecord, stands: bool | None) -> list[str]:
        figures = [f"{record.items:,}", _share(record.failures, record.items)]
        return [name, f"{ruling}: {_DECISIONS[stands]}", *figures, percent(record.certified)]

    print_section(
        Section(
            "The vote's record",
            ("Leaves", "A ruling of", "n", "Failed (95% interval)", "Limit"),
            [
                side("false", "true", certificate.false_leaves, result.certifies_true),
                side("true", "false", certificate.true_leaves, result.certifies_false),
            ],
            f"Each limit holds at {100 * certificate.confidence:g}% confidence, for these players "
            f"and rules on claims drawn like these. Labels by: {certificate.labelled_by}.",
            names=2,
        )
    )
    if len(result.members) > 1:
        rows = [(m.name, f"{m.voted:,}", _share(m.wrong, m.voted)) for m in result.members]
        overall = certificate.overall
        rows.append(("the panel", f"{overall.items:,}", _share(overall.failures, overall.items)))
        print_section(Section("Its members", ("", "n", "Failed (95% interval)"), rows))
    print()
    for note in _notes(result):
        print_sentence(note)
    print_sentence(f"Saved as {path}.")


def _headline(result: Calibration) -> str:
    passes, rejects = (percent(result.certificate.limit(ruling)) for ruling in (True, False))
    record = f"The vote fails on at most {passes} of false leaves, and {rejects} of true ones."
    if result.max_failure is None:
        return record
    decision = {
        (True, True): "certifies every ruling",
        (True, False): "certifies rulings of true, and refuses rulings of false",
        (False, True): "refuses rulings of true, and certifies rulings of false",
        (False, False): "refuses every ruling",
    }[bool(result.certifies_true), bool(result.certifies_false)]
    return f"At a budget of {100 * result.max_failure:g}%, the gate {decision}. {record}"


def _notes(result: Calibration) -> Iterator[str]:
    overall = result.certificate.overall
    yield (
        f"Debates: {result.debates:,}. Claims that came to a vote, at one leaf each: "
        f"{result.leaves:,}. In the record: {overall.items:,}."
    )
    if result.ties:
        yield f"Ties, which count as failures: {result.ties:,}."
    if result.blank:
        yield (
            f"Blank above the last label, and so counted as failures: {result.blank:,}. "
            "Label them to tighten the limits."
        )
    if result.missing:
        yield (
            f"Missing from the labels, and left out: {result.missing:,}. The limits do not hold "
            "if rows were removed for what they say."
        )
    if result.unknown_ids:
        yield f"Ids that are not among this run's leaves, and were ignored: {result.unknown_ids:,}."
    steady = [member for member in result.members if member.voted == overall.items]
    if len(result.members) > 1 and steady:
        best = min(steady, key=lambda member: member.wrong)
        if best.wrong <= overall.failures:
            yield f"On these leaves the panel does no better than {best.name} alone."
    if False in (result.certifies_true, result.certifies_false):
        yield f"With no failure, this budget takes {result.clean_leaves_needed:,} leaves a side."


def _share(count: int, total: int) -> str:
    return f"{count:,} = {rate(count / total, clopper_pearson(count, total))}" if total else "n/a"
