"""Run a migration command in the sandbox, where the throwaway server is all that it can reach."""

import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from aiag.errors import NoAnswerError
from aiag.review.apply.log import SETTINGS, Query, read_queries
from aiag.review.apply.relay import HOST, PORT, Relay
from aiag.review.rehearsal.privileges import MIGRATOR
from aiag.review.rehearsal.server import FILE_TIMEOUTS, Server
from aiag.sandbox import Limits, Run, Sandbox

_SELF_WAIT_SECONDS = 5
_OUTPUT_LINES, _OUTPUT_CHARACTERS = 4, 600
_TRACEBACK_HEADINGS = ("Traceback (", "The above exception", "During handling of")
_WAITING_ON_ITSELF = """
SELECT waiting.pid FROM pg_stat_activity waiting, pg_stat_activity holder
WHERE waiting.wait_event_type = 'Lock' AND holder.pid = ANY(pg_blocking_pids(waiting.pid))
    AND holder.state <> 'active'
    AND greatest(waiting.query_start, holder.state_change) < now() - %s * interval '1 s'
"""
_DISCONNECT = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s"


@dataclass(frozen=True)
class Outcome:
    run: Run
    connected: bool
    queries: list[Query]
    blocked: Query | None
    """The query that waited on a lock of the tool's own. `queries` end before it."""

    @property
    def ok(self) -> bool:
        return self.run.ok and self.connected and not self.blocked

    @property
    def error(self) -> Query | None:
        """The last query that the server refused."""
        return next((query for query in reversed(self.queries) if query.sqlstate), None)

    def describe(self) -> str:
        """Say how the command ended, with its last lines that are not part of a stack trace."""
        lines = [line for line in self.run.output.splitlines() if line[:1].strip()]
        lines = [line for line in lines if not line.startswith(_TRACEBACK_HEADINGS)]
        last = " ".join(lines[-_OUTPUT_LINES:])[-_OUTPUT_CHARACTERS:]
        stopped = self.run.stopped
        ending = f"It was stopped: {stopped}." if stopped else f"Exit status {self.run.status}."
        return f"{ending} Its output ends: {last}" if last else f"{ending} It printed nothing."


@dataclass(frozen=True)
class Command:
    text: str
    sandbox: Sandbox
    folder: Path
    """Where it starts, from the root of the sandbox's copy."""
    timeout: float
    """Seconds for one statement."""

    def run(self, server: Server, database: str, record: bool = True) -> Outcome:
        for name, value in {
            "auto_explain.log_min_duration": -1,
            **(SETTINGS if record else {}),
        }.items():
            server.admin.execute(f"ALTER DATABASE {database} SET {name} = '{value}'")
        url = f"postgresql://{MIGRATOR}:unused@{HOST}:{PORT}/{database}"
        variables = {"DATABASE_URL": url, "PGHOST": HOST, "PGPORT": str(PORT), "PGUSER": MIGRATOR}
        variables |= {"PGPASSWORD": "unused", "PGDATABASE": database, "PGSSLMODE": "disable"}
        text = self.text.replace("{url}", url).replace("{host}", HOST).replace("{port}", str(PORT))
        line = f"{Relay.opening_command()} && cd ./{shlex.quote(str(self.folder))} || exit\n{text}"
        logged = server.log.stat().st_size
        with (
            Relay(self.sandbox.folder, server.socket, database) as relay,
            self._watching_locks(server) as blocked,
        ):
            run = self.sandbox.run(line, Limits(FILE_TIMEOUTS * self.timeout), variables=variables)
        if server.stopped_because:
            raise NoAnswerError(f"The command was stopped: {server.stopped_because}.")
        server.admin.execute(_DISCONNECT, [MIGRATOR])
        queries = read_queries(server.log.read_bytes()[logged:].decode(errors="replace"))
        if waited := [index for index, query in enumerate(queries) if query.process in blocked]:
            return Outcome(run, True, queries[: waited[-1]], queries[waited[-1]])
        return Outcome(run, relay.connections > 0, queries, None)

    @contextmanager
    def _watching_locks(self, server: Server) -> Iterator[list[int]]:
        """Disconnect a tool that waits on its own idle connection, and name the waiting process."""
        blocked: list[int] = []
        ended, seconds = threading.Event(), min(_SELF_WAIT_SECONDS, self.timeout / 2)

        def watch() -> None:
            with suppress(psycopg.Error):  # The server was stopped, which `run` reports.
                while not ended.wait(0.25):
                    if waiting := server.admin.execute(_WAITING_ON_ITSELF, [seconds]).fetchone():
                        blocked.append(waiting[0])
                        server.admin.execute(_DISCONNECT, [MIGRATOR])

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield blocked
        finally:
            ended.set()
            watcher.join()
