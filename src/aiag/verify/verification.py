"""`verify`: commit to the labels, draw the rows, hear the judge, and report."""

import hashlib
from collections.abc import Sequence
from contextlib import AsyncExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from aiag.errors import NoAnswerError
from aiag.runs.runner import LimitOptions, read_options
from aiag.sync import run_sync
from aiag.tables import write_atomically, write_frame
from aiag.verify.answers import EMPTY, Codes
from aiag.verify.debate import LabelDebate, Labels
from aiag.verify.estimates import unjudged_rows
from aiag.verify.folder import Folder, opened
from aiag.verify.job import Job
from aiag.verify.judges import ColumnJudge, Judge, SheetJudge
from aiag.verify.results import RESULT_FILE, Verification
from aiag.verify.seats import OnProgress, Seats, seated
from aiag.verify.summary import summarise


class VerifyOptions(LimitOptions, total=False):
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
    progress: OnProgress | None
    """Called with a role and its progress, after each row that is put to it."""


def verify(table: Any, ask: str, *, judge: Any, **options: Unpack[VerifyOptions]) -> Verification:
    """Decide whether `judge` would give the claimed answer on all but `tolerance` of the rows.

    `table` is a file or a data frame, and `ask` names its columns in braces. A player is an `LM`,
    a `Panel`, a `Person`, a function of the question or "column:NAME", and the judge may be
    "sheet". Whatever the prover and the skeptic do, a wrong verdict has a chance of at most 5%.

        verify("tickets.csv", "Which team? {text}", claimed="label", judge="column:truth")
    """
    return run_sync(averify(table, ask, judge=judge, **options))


async def averify(
    table: Any, ask: str, *, judge: Any, **options: Unpack[VerifyOptions]
) -> Verification:
    """The awaitable form of `verify`."""
    limits, given = read_options(options, VerifyOptions, "verify")
    job = Job(table, ask, given | ({} if judge is None else {"judge": judge}))
    settings, answers = job.settings, job.answers
    async with AsyncExitStack() as stack:
        path = settings.out or Path(stack.enter_context(TemporaryDirectory()))
        folder = stack.enter_context(opened(path, job.terms(), settings.seed))
        seats = await stack.enter_async_context(seated(job.debates, job.table, path, limits, given))
        ruler = _judge(job, folder, seats)

        try:
            debate = await _commit(job, folder, seats)
        except NoAnswerError as error:
            kept = (
                f"Finished work is kept in {path}" if settings.out else "--out DIR keeps such work"
            )
            raise NoAnswerError(f"{error}. {kept}.") from error
        await _hear(debate, ruler, job, folder)
        result = summarise(job, debate, folder, seats)
        write_atomically(path / RESULT_FILE, result.to_json())
        if job.unjudged:
            write_frame(job.unjudged, unjudged_rows(debate, answers, job.table.ids))
    return result


async def _commit(job: Job, folder: Folder, seats: Seats) -> LabelDebate:
    """Take the prover's and the skeptic's answers to all rows, and then draw the seed."""
    commitment = hashlib.sha256()

    async def labels(role: str, claimed: Codes | None = None) -> Labels:
        if role in job.columns:
            return Labels(job.answers.codes(job.table.column(job.columns[role])))
        given = await seats[role].answer_all(claimed, is_committed=folder.stored.seed is not None)
        commitment.update(given.codes.astype("<i4").tobytes())
        return given

    claimed = (await labels("prover")).codes
    skeptic = await labels("skeptic", claimed) if "skeptic" in job.players else None
    seed = folder.draw_seed(commitment.hexdigest())
    return LabelDebate(claimed, skeptic, job.settings.tolerance, seed)


async def _hear(debate: LabelDebate, judge: Judge, job: Job, folder: Folder) -> None:
    """Go on from the rulings that the folder has counted. A verdict, once reached, is final."""
    stored, answers = folder.stored, job.answers
    final = dict.fromkeys(stored.decided_on, EMPTY)
    final |= {row: answers.code(name) for row, name in stored.rulings.items()}
    limit = max(job.settings.max_rulings, len(stored.decided_on))
    await debate.play(judge, judge.earlier | final, limit)
    rulings = {row: answers.names[code] for row, code in debate.rulings.items() if code != EMPTY}
    folder.keep_rulings(rulings, [] if debate.cause else debate.rows_read)


def _judge(job: Job, folder: Folder, seats: Seats) -> Judge:
    if job.has_sheet:
        return SheetJudge(job.table, job.answers, folder)
    if "judge" in job.columns:
        return ColumnJudge(job.columns["judge"], job.table, job.answers, folder)
    return seats["judge"]
