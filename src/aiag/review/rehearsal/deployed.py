"""A server that holds the deployed schema, on copies of which migrations are rehearsed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from aiag.errors import NoAnswerError
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.catalog import read_tables
from aiag.review.rehearsal.database import TOOL_TABLES, Database
from aiag.review.rehearsal.execute import QUERY, describe
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR, Prepared, extensions_in, prepare
from aiag.review.rehearsal.problems import join_names
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.schema import LeftOut, load_schema
from aiag.review.rehearsal.server import Server
from aiag.review.rehearsal.target import Target
from aiag.review.rehearsal.trial import Filling, Trial
from aiag.review.rehearsal.trials import rehearse_in_trials
from aiag.review.sql.script import Script, check_scripts
from aiag.review.sql.sources import Sources
from aiag.review.sql.split import words


class DeployedSchema:
    def __init__(
        self, server: Server, target: Target, prepared: Prepared, left_out: list[LeftOut]
    ) -> None:
        self.server, self._target = server, target
        self._prepared, self._left_out = prepared, left_out
        self.tool_tables = TOOL_TABLES
        self.read_tables()

    def read_tables(self) -> None:
        """Call it again once a command has changed the schema."""
        with self.server.connect(MIGRATOR, DATABASE) as connection:
            self._tables = read_tables(connection)

    def database(self) -> Database:
        return Database(self._tables, self._target, self.tool_tables)

    def new_trial(self) -> Trial:
        """Make a fresh copy, in place of the last one."""
        return Trial(self.server, self.database(), self._prepared)

    def rehearse_on_copy(self, scripts: Sequence[Script], met: Filling | None = None) -> Rehearsal:
        result = rehearse_in_trials(scripts, self.new_trial, met)
        notes = (*self._notes_on_schema(result), *result.not_tried)
        return result.model_copy(update={"not_tried": notes})

    def _notes_on_schema(self, result: Rehearsal) -> Iterator[str]:
        """Yield only what may have changed this result."""
        touched = {name.rpartition(".")[2] for each in result.observations for name in each.locks}
        failures = (each for each in result.findings if each.kind in {"failure", "stopped"})
        missed = {word for f in failures for word in words(f.statement) & words(f.evidence)}
        for each in self._left_out:
            relevant = missed if each.statement.starts(QUERY) else missed | touched
            if relevant & words(each.statement.text):
                yield each.note
        if any(finding.table and finding.severity == "error" for finding in result.findings):
            for table in self.database().unknown(self._target.small):
                yield f"No table is called {table}, which was given as small."
            if unknown := self.database().unknown(self._target.rows):
                yield f"Row counts match no table: {join_names(unknown)}."

    @property
    def stopped(self) -> bool:
        return self.server.stopped_because is not None

    def query_large_tables(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query whose one parameter is the list of their oids."""
        with self.server.connect(MIGRATOR, DATABASE) as connection:
            database = self.database()
            oids = [table.oid for table in database.large(database.tables)]
            return connection.execute(query.encode(), [oids]).fetchall()


@contextmanager
def deploy(
    target: Target, schema: Sequence[Script], ahead: Sequence[Script]
) -> Iterator[DeployedSchema]:
    """Start a server and load the schema.

    `ahead` are the scripts to come, whose roles and extensions must be made first.
    """
    statements = [statement for script in (*schema, *ahead) for statement in script.statements]
    folder = None if target.pg_bin is None else Path(target.pg_bin)
    binaries = find_binaries(target.pg_version, folder, extensions_in(statements))
    with Server(binaries, target) as server:
        try:
            prepared = prepare(server, statements)
            yield DeployedSchema(
                server, target, prepared, load_schema(server, schema, ahead, prepared)
            )
        except psycopg.Error as error:
            why = server.stopped_because or describe(error)
            raise NoAnswerError(f"The throwaway server failed: {why}") from error
        except RecursionError:
            raise NoAnswerError("A query's plan is nested too deeply to be read.") from None


def rehearse_files(sources: Sources, target: Target) -> Rehearsal:
    """A rehearsal that cannot run is undecided, with a finding that gives the cause."""
    scripts, result = sources.migrations, Rehearsal(complete=False)
    check_scripts(scripts)
    try:
        if scripts:
            with deploy(target, sources.schema, scripts) as deployed:
                result = deployed.rehearse_on_copy(scripts)
    except NoAnswerError as error:
        result = Rehearsal.not_run(scripts[0].name, error)
    return result.with_more(sources.findings, sources.not_tried)
