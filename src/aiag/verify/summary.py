"""Turn a finished or stopped debate into its result."""

from collections.abc import Iterator

from aiag.verify import estimates
from aiag.verify.answers import EMPTY
from aiag.verify.debate import LabelDebate
from aiag.verify.folder import Folder
from aiag.verify.job import Job
from aiag.verify.results import JudgedRow, Verification
from aiag.verify.seats import Seats
from aiag.wording import counted, listing

_MOST_EVIDENCE = 1e6  # JSON has no infinity.


def summarise(job: Job, debate: LabelDebate, folder: Folder, seats: Seats) -> Verification:
    trace, answers = debate.trace, job.answers
    # A sheet may hold rulings beyond those that the verdict needed.
    rows = dict.fromkeys([*debate.rows_read, *sorted(debate.rulings)])
    judged = [
        JudgedRow(
            id=job.table.ids[row],
            question=job.table.question(row),
            claimed=answers.names[debate.claimed[row]],
            skeptic=answers.name(debate.skeptic.codes[row]) if debate.skeptic else None,
            judge=answers.name(debate.rulings[row]),
            disputed=bool(debate.disputed[row]),
        )
        for row in rows
    ]
    share, at_least, at_most = estimates.wrong_share(debate)
    return Verification(
        verdict=trace.verdict,
        cause=debate.cause,
        rulings=sum(row.judge is not None for row in judged),
        wrong=tuple(row.id for row in judged if row.judge not in (None, row.claimed)),
        unruled=tuple(row.id for row in judged if row.judge is None),
        rows=len(job.table),
        missing=debate.missing,
        tolerance=job.settings.tolerance,
        wrong_share=share,
        wrong_at_least=at_least,
        wrong_at_most=at_most,
        random_rows=len(debate.test.samples(debate.is_read)[0]),
        shares=tuple(estimates.answer_shares(debate, answers)),
        skeptic=estimates.skeptic_record(debate),
        judged=tuple(judged),
        evidence_for=tuple(trace.evidence_for.clip(max=_MOST_EVIDENCE).tolist()),
        evidence_against=tuple(trace.evidence_against.clip(max=_MOST_EVIDENCE).tolist()),
        question=job.ask,
        answers=answers.offered,
        players=folder.stored.terms.players,
        usage=seats.usage,
        seed=debate.seed,
        seed_was_given=folder.stored.seed_was_given,
        folder=str(job.settings.out) if job.settings.out else None,
        unjudged_file=str(job.unjudged) if job.unjudged else None,
        warnings=tuple(_warnings(job, debate, seats)),
    )


def _warnings(job: Job, debate: LabelDebate, seats: Seats) -> Iterator[str]:
    answers = job.answers
    if debate.missing:
        first = job.table.ids.filter(debate.claimed == EMPTY)
        yield (
            f"No label among the answers for {counted(debate.missing, 'row')}, counted as wrong: "
            f"{listing(first, 3)}."
        )
    if debate.missing and "prover" in job.columns:
        cells = job.table.column(job.columns["prover"]).filter(debate.claimed == EMPTY)
        if len(written := cells.drop_nulls().unique().sort()):
            yield f"Read as no label: {listing(written)}. If that is wrong, use --answer."
    for role, seat in seats.items():
        if seat.problem:
            yield f"The {role} left rows unanswered. On the last: {seat.problem.rstrip('.')}."
    if "judge" in job.columns and debate.cause and EMPTY in debate.rulings.values():
        keep = "" if job.settings.out else " Without --out DIR, that run would draw other rows."
        yield (
            "Rows are drawn at random, so rulings on other rows cannot stand in for these. Fill in "
            f"{job.columns['judge']!r:.60} for those with no ruling, and run again.{keep}"
        )
    is_provers_list = "prover" in job.columns and not answers.is_complete
    if is_provers_list and "judge" not in job.columns and debate.trace.verdict == "upheld":
        yield (
            f"The judge could give only the answers that the prover uses: "
            f"{listing(answers.offered, 20)}. If that list is not yours, give --answer for each."
        )
    if job.players["judge"] == job.players["prover"]:
        yield "The judge is the prover, so its agreement shows nothing about the labels."
    new = sorted({answers.names[c] for c in debate.rulings.values() if c >= len(answers.offered)})
    if new:
        yield (
            f"The judge answered {listing(new)}, which the prover never does. That counts as "
            "overruling. If it means no ruling, list the real answers with --answer."
        )
