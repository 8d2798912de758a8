"""A server that holds a schema, on which migrations are rehearsed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from aiag.errors import NoAnswerError
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.catalog import read_tables
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import describe
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR, Prepared, extensions_in, prepare
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.rules import listing
from aiag.review.rehearsal.run import rehearse_in_trials
from aiag.review.rehearsal.schema import load_schema
from aiag.review.rehearsal.server import Server
from aiag.review.rehearsal.target import Target
from aiag.review.rehearsal.trial import Trial
from aiag.review.sql.script import Script


class Stage:
    def __init__(
        self, server: Server, target: Target, prepared: Prepared, left_out: list[str]
    ) -> None:
        self._server, self._target = server, target
        self._prepared, self._left_out = prepared, left_out
        with server.connect(MIGRATOR, DATABASE) as connection:
            self._tables = read_tables(connection)

    def rehearse_on_copy(self, scripts: Sequence[Script]) -> Rehearsal:
        """Leaves the schema as it is, for the next."""

        def new_trial() -> Trial:
            return Trial(self._server, Database(self._tables, self._target), self._prepared)

        database, notes = Database(self._tables, self._target), [*self._left_out]
        for table in database.unknown(self._target.small):
            notes.append(f"No table is called {table}, which was given as small.")
        if unknown := database.unknown(self._target.rows):
            notes.append(f"Row counts match no table: {listing(unknown)}.")
        return rehearse_in_trials(scripts, new_trial, notes)

    @property
    def stopped(self) -> bool:
        return self._server.stopped_because is not None

    def about_large_tables(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query whose one parameter is the list of their oids."""
        with self._server.connect(MIGRATOR, DATABASE) as connection:
            database = Database(self._tables, self._target)
            oids = [table.oid for table in database.large(database.tables)]
            return connection.execute(query.encode(), [oids]).fetchall()


@contextmanager
def staged(target: Target, schema: Sequence[Script], ahead: Sequence[Script]) -> Iterator[Stage]:
    """`ahead` are the scripts to come, whose roles and extensions must be made first."""
    statements = [statement for script in (*schema, *ahead) for statement in script.statements]
    folder = None if target.pg_bin is None else Path(target.pg_bin)
    binaries = find_binaries(target.pg_version, folder, extensions_in(statements))
    with Server(binaries, target) as server:
        try:
            prepared = prepare(server, statements)
            yield Stage(server, target, prepared, load_schema(server, schema, ahead, prepared))
        except psycopg.Error as error:
            why = server.stopped_because or describe(error)
            raise NoAnswerError(f"The throwaway server failed: {why}") from error
        except RecursionError:
            raise NoAnswerError("A query's plan is nested too deeply to be read.") from None
