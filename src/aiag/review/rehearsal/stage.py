"""A server that holds a schema, on which migrations are rehearsed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from aiag.errors import NoAnswerError
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.catalog import read_tables
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import describe
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR, extensions_in, prepare
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.run import Deployment
from aiag.review.rehearsal.schema import load_schema
from aiag.review.rehearsal.server import SUPERUSER, Server
from aiag.review.rehearsal.target import Target
from aiag.review.sql.script import Script
from aiag.review.sql.split import Statement


class Stage:
    def __init__(
        self, server: Server, target: Target, schema: Sequence[Script], ahead: list[Statement]
    ) -> None:
        self._server, self._target = server, target
        self._prepared = prepare(server, ahead)
        self._left_out = load_schema(server, schema, self._prepared)

    def rehearse(self, scripts: Sequence[Script], database: str = DATABASE) -> Rehearsal:
        run = Deployment(self._server, database, self._target, self._prepared)
        return run.rehearse(scripts, self._left_out)

    def rehearse_on_copy(self, scripts: Sequence[Script]) -> Rehearsal:
        """Leaves the schema as it is, for the next."""
        names = map(Identifier, ("trial", DATABASE, MIGRATOR))
        with self._server.connect(SUPERUSER, "postgres") as admin:
            admin.execute("DROP DATABASE IF EXISTS trial")
            admin.execute(SQL("CREATE DATABASE {} TEMPLATE {} OWNER {}").format(*names))
        return self.rehearse(scripts, "trial")

    @property
    def stopped(self) -> bool:
        return self._server.stopped_because is not None

    def about_large_tables(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query whose one parameter is the list of their oids."""
        with self._server.connect(MIGRATOR, DATABASE) as connection:
            database = Database(read_tables(connection), self._target)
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
            yield Stage(server, target, schema, statements)
        except psycopg.Error as error:
            why = server.stopped_because or describe(error)
            raise NoAnswerError(f"The throwaway server failed: {why}") from error
        except RecursionError:
            raise NoAnswerError("A query's plan is nested too deeply to be read.") from None
