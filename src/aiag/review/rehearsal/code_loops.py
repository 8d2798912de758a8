"""Rules for a data migration in code, whose loops show only as a series of statements."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.problems import Problem
from aiag.review.rehearsal.trial import Step
from aiag.review.sql.script import ENDS

_SMALLEST_PAGE = 25  # ORMs look up one row with a smaller LIMIT.
_ONE_TRANSACTION = (
    "Run the migration outside a transaction, take a few thousand rows at a time with a LIMIT, "
    "and commit each batch."
)


def add_loop_problems(steps: list[Step], database: Database) -> None:
    """`steps` are those of a trial on invented rows."""
    for _, group in groupby(steps, key=lambda step: id(step.script)):
        migration = list(group)
        if migration[0].script.from_code:
            for rule in (_unbatched_writes, _deletes_all, _unreached_writes):
                if found := next(rule(migration, database), None):
                    found[0].problems.append(found[1])


def _unbatched_writes(steps: list[Step], database: Database) -> Iterator[tuple[Step, Problem]]:
    read_earlier = read_in_transaction = False
    changed: Counter[int] = Counter()
    pages: set[str] = set()
    for step in steps:
        statement, effects, access = step.statement, step.effects, step.effects.access
        if statement.starts(ENDS) or (access.touched and not effects.in_transaction):
            read_in_transaction, changed, pages = False, Counter(), set()
        if database.large(access.paged):
            page = statement.shape if access.largest_batch >= _SMALLEST_PAGE else statement.text
            for table in database.large(changed) if page in pages else ():
                message = f"Changes batch after batch of {table.name}, all in one transaction."
                evidence = "It went on for as long as it found rows."
                yield step, Problem("backfill", message, evidence, table, remedy=_ONE_TRANSACTION)
            pages.add(page)
        changed += effects.changes
        for table in database.large(effects.changes.keys() - access.written_whole):
            if read_in_transaction:
                message = f"Changes the rows of {table.name} that it has read, in one transaction."
                evidence = "No key, key range or LIMIT bounds the SELECT before it."
                yield step, Problem("backfill", message, evidence, table, remedy=_ONE_TRANSACTION)
            elif read_earlier and changed[table.oid] > 1:
                message = f"Whether it changes {table.name} in batches could not be seen."
                evidence = "It reads without a bound, and the invented rows fit in any one batch."
                yield step, Problem("unrehearsed", message, evidence, table)
        if database.large(access.returned_whole):
            read_earlier, read_in_transaction = True, effects.in_transaction


def _deletes_all(steps: list[Step], database: Database) -> Iterator[tuple[Step, Problem]]:
    read_all: set[int] = set()
    for step in steps:
        access = step.effects.access
        read_all |= access.unconditional | (access.paged - access.filtered)
        for oid in sorted((step.effects.emptied & read_all) - access.filtered):
            if oid in database.existing and not database.is_bookkeeping(oid):
                table = database.existing[oid]
                message = f"Destroys stored data: it deletes every row of {table.name}."
                yield step, Problem("data-loss", message, "It left no invented row.", table)


def _unreached_writes(steps: list[Step], database: Database) -> Iterator[tuple[Step, Problem]]:
    first_read = None
    for step in steps:
        tables = [oid for oid in step.effects.access.touched if not database.is_bookkeeping(oid)]
        writes = (tables or step.row_error) and not step.statement.starts("SELECT|ALTER|CREATE")
        if first_read and writes:
            return
        if (
            not first_read
            and step.statement.starts("SELECT")
            and any(map(database.has_rows, tables))
        ):
            first_read = step
    if first_read and not steps[-1].ends_trial:
        message = "Its code reads rows and then writes nothing, so any change was not rehearsed."
        yield first_read, Problem("unrehearsed", message, "No invented row led it on to a write.")
