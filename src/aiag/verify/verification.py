"""`verify`: commit to the labels, draw the rows, hear the judge, and report."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, Unpack

from aiag.sync import run_sync
from aiag.tables import write_atomically, write_frame
from aiag.verify.answers import EMPTY
from aiag.verify.debate import LabelDebate, Labels
from aiag.verify.estimates import unjudged_rows
from aiag.verify.folder import Folder, opened
from aiag.verify.job import Job
from aiag.verify.judges import ColumnJudge, Judge, SheetJudge
from aiag.verify.results import RESULT_FILE, Verification
from aiag.verify.summary import summarise


class VerifyOptions(TypedDict, total=False):
    claimed: str | None
    """The column of labels. It is short for `prover="column:NAME"`."""
    prover: Any
    skeptic: Any
    answers: Sequence[Any] | None
    """By default, the values of the claimed column."""
    tolerance: float
    max_rulings: int
    seed: int | None
    """By default a fresh one, which the prover cannot foresee."""
    out: str | PathLike[str] | None
    """Keeps the draws and the rulings. The same call resumes."""
    unjudged: str | PathLike[str] | None
    """Where to write the rows with no ruling, the most doubtful first. By default, in `out`."""
    id: str | None
    encoding: str
    sheet: str | None


def verify(table: Any, ask: str, *, judge: Any, **options: Unpack[VerifyOptions]) -> Verification:
    """Decide whether `judge` would give the claimed answer on all but `tolerance` of the rows.

    `table` is a file or a data frame, and `ask` names its columns in braces. Whatever the prover
    and the skeptic do, a wrong verdict has a chance of at most 5%.

        verify("tickets.csv", "Which team? {text}", claimed="label", judge="column:truth")
    """
    return run_sync(averify(table, ask, judge=judge, **options))


async def averify(
    table: Any, ask: str, *, judge: Any, **options: Unpack[VerifyOptions]
) -> Verification:
    """The awaitable form of `verify`."""
    if unknown := options.keys() - VerifyOptions.__optional_keys__:
        raise TypeError(f"verify takes no argument {min(unknown)!r}")
    given = {name: each for name, each in {**options, "judge": judge}.items() if each is not None}
    job = Job(table, ask, given)
    settings, answers = job.settings, job.answers
    async with AsyncExitStack() as stack:
        path = settings.out or Path(stack.enter_context(TemporaryDirectory()))
        terms = job.terms({role: str(each) for role, each in job.players.items()})
        folder = stack.enter_context(opened(path, terms, settings.seed))
        ruler = _judge(job, folder)

        claimed = _labels(job, "prover").codes
        claimed[claimed >= len(answers.offered)] = EMPTY
        skeptic = _labels(job, "skeptic") if "skeptic" in job.players else None
        debate = LabelDebate(claimed, skeptic, settings.tolerance, folder.draw_seed())
        await debate.play(ruler, settings.max_rulings)

        rulings = {row: answers.name(code) for row, code in debate.rulings.items()}
        folder.keep_rulings({row: name for row, name in rulings.items() if name})
        result = summarise(job, debate, folder, {})
        write_atomically(path / RESULT_FILE, result.to_json())
        if job.unjudged:
            write_frame(job.unjudged, unjudged_rows(debate, answers, job.table.ids))
    return result


def _labels(job: Job, role: str) -> Labels:
    return Labels(job.answers.codes(job.table.column(job.columns[role])))


def _judge(job: Job, folder: Folder) -> Judge:
    if job.has_sheet:
        return SheetJudge(job.table, job.answers, folder, job.settings.encoding)
    return ColumnJudge(job.columns["judge"], job.table, job.answers, folder)
