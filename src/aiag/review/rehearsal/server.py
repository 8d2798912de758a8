"""A throwaway PostgreSQL server, under limits, that leaves nothing behind."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg

from aiag.errors import NoAnswerError
from aiag.review.rehearsal.binaries import Binaries, is_world_accessible
from aiag.review.rehearsal.target import Target

Connection = psycopg.Connection[tuple[Any, ...]]

SUPERUSER = "aiag_superuser"
_PORT = 5432  # Only names the socket's file: nothing listens on the network.
_NOBODY = 65534
_START_SECONDS = 120
FILE_TIMEOUTS = 20  # A whole file may take this many times a statement's limit.
_SESSIONS = "SELECT FROM pg_stat_activity WHERE datname IN (%s, %s)"

# The supervisor outlives this process. However this process ends, even by SIGKILL, the supervisor's
# input closes, and it stops the server and removes the folder.
_SUPERVISOR = f"""
folder=$1 bin=$2; shift 2
trap '' PIPE
ulimit -c 0
ulimit -v {4 * 2**20} 2>/dev/null
if "$bin/initdb" -D data -U {SUPERUSER} -A trust -E UTF8 --locale=C --no-sync </dev/null; then
    ("$bin/postgres" -D data "$@" </dev/null; : >ended) &
else
    : >ended
fi
read -r _
until [ -e ended ] || [ ! -d "$folder" ]; do
    pid=$(head -n 1 data/postmaster.pid) && kill -QUIT "$pid"
    sleep 0.02
done
wait
cd / && rm -rf "$folder"
"""

_SETTINGS = {
    "listen_addresses": "",
    "port": _PORT,
    "unix_socket_permissions": "0700",
    "max_connections": 24,
    "max_wal_senders": 0,
    "max_locks_per_transaction": 4096,
    "shared_buffers": "64MB",
    "dynamic_shared_memory_type": "mmap",
    "fsync": "off",
    "full_page_writes": "off",
    "max_wal_size": "128MB",
    "autovacuum": "off",
    "max_worker_processes": 0,  # A worker's scans would not show in this backend's counters.
    "max_parallel_workers_per_gather": 0,
    # On a few rows, plan as for many: through an index wherever there is one.
    "enable_seqscan": "off",
    "enable_sort": "off",
    "timezone": "UTC",
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "log_line_prefix": "%p|%v|%e|%a|",  # Process, transaction, SQLSTATE and application.
    # Sends the plan of each query to the client, also from within functions and triggers.
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_nested_statements": "on",
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_verbose": "on",
    "auto_explain.log_format": "json",
}


class Server:
    """Listens only on a socket in a private folder, as an unprivileged user."""

    def __init__(self, binaries: Binaries, target: Target) -> None:
        self.binaries = binaries
        self.stopped_because: str | None = None
        self._target = target
        self._deadline = self._file_deadline = float("inf")
        self._closing = threading.Event()
        self._owner = _NOBODY if os.geteuid() == 0 else None

    def __enter__(self) -> Self:
        if self._owner and not is_world_accessible(self.binaries.folder):
            raise NoAnswerError(
                f"PostgreSQL refuses to run as root, and no other user can enter "
                f"{self.binaries.folder}. Move it (see AIAG_PG_CACHE), or run as another user."
            )
        self.folder = self.make_folder(self._parent())
        self.log, self.socket = self.folder / "log", self.folder / f".s.PGSQL.{_PORT}"
        try:
            self._supervisor = self._start_supervisor()
        except OSError as error:
            shutil.rmtree(self.folder)
            raise NoAnswerError(f"PostgreSQL could not be started: {error}") from None
        try:
            self._await_start()
        except BaseException:
            self.__exit__()
            raise
        # No SQL of the user's reaches the databases that initdb made, which hold half the files.
        unused = {str(path) for path in self.folder.glob("data/base/[0-9]*")}
        threading.Thread(target=self._watch, args=[unused], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._supervisor.wait()
        if hasattr(self, "admin"):
            self.admin.close()

    def connect(self, user: str, database: str) -> Connection:
        return psycopg.connect(
            host=str(self.folder),
            port=_PORT,
            user=user,
            dbname=database,
            autocommit=True,
            prepare_threshold=None,
            # Spelled out, so that no PG* variable can lead to another server or change this one.
            hostaddr="",
            options="-c client_min_messages=error",
            sslmode="disable",
            gssencmode="disable",
            channel_binding="disable",
            target_session_attrs="any",
            client_encoding="UTF8",
        )

    def copy_database(self, template: str, name: str, owner: str) -> None:
        """Replace the database `name` with a copy of `template`."""
        for _ in range(
            50
        ):  # The server would itself wait for closed sessions, but 0.1 s at a time.
            if not self.admin.execute(_SESSIONS, [template, name]).rowcount:
                break
            time.sleep(0.002)
        self.admin.execute(f"DROP DATABASE IF EXISTS {name}")
        self.admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} OWNER {owner}")

    def make_folder(self, parent: Path) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="aiag-pg-", dir=parent))
        if self._owner:
            os.chown(folder, self._owner, self._owner)
        return folder

    @contextmanager
    def timing_file(self) -> Iterator[None]:
        """Stop the server if the block, or a statement timed within it, takes too long."""
        self._file_deadline = time.monotonic() + FILE_TIMEOUTS * self._target.timeout
        try:
            yield
        finally:
            self._deadline = self._file_deadline = float("inf")

    def time_statement(self) -> None:
        """Start the clock for one statement."""
        self._deadline = time.monotonic() + self._target.timeout

    def _parent(self) -> Path:
        usual = Path(tempfile.gettempdir()).resolve()
        fits_socket = len(bytes(usual)) < 60 and "," not in str(usual)
        # Under root the supervisor is nobody, who must be able to enter the folder and remove it.
        usable = not self._owner or (is_world_accessible(usual) and usual.stat().st_mode & 0o002)
        return usual if fits_socket and usable else Path("/tmp")

    def _start_supervisor(self) -> subprocess.Popen[bytes]:
        settings = _SETTINGS | {"unix_socket_directories": f'"{self.folder}"'}
        if self.binaries.major >= 12:  # Only a custom plan shows the values of variables.
            settings |= {"jit": "off", "plan_cache_mode": "force_custom_plan"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        folders = self.folder, self.binaries.folder
        with self.log.open("ab") as log:
            return subprocess.Popen(
                ["/bin/sh", "-c", _SUPERVISOR, "supervisor", *folders, *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env={"PATH": os.defpath, "LC_ALL": "C"},  # No secret of the caller's.
                user=self._owner,
                group=self._owner,
                extra_groups=[] if self._owner else None,
                start_new_session=True,
            )

    def _await_start(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        reason = ""
        while time.monotonic() < deadline and not (self.folder / "ended").exists():
            if self.socket.exists():
                try:
                    self.admin = self.connect(SUPERUSER, "postgres")
                    return
                except psycopg.OperationalError as error:
                    reason = str(error)
                    if "starting up" not in reason and "refused" not in reason:
                        break
            time.sleep(0.01)
        log = self.log.read_text(errors="replace").strip().splitlines()
        raise NoAnswerError(
            f"PostgreSQL {self.binaries.version} did not start: {reason or ' '.join(log[-3:])}"
        )

    def _watch(self, unused: set[str]) -> None:
        """Enforce the limits from outside: SQL can lift a timeout, and catch a cancellation."""
        allowed = _disk_use(self.folder, unused) + self._target.disk_mb * 2**20
        seconds = self._target.timeout
        while not self._closing.wait(0.25):
            if time.monotonic() > self._deadline:
                self.stopped_because = f"it ran for over {seconds:g} s (--timeout)"
            elif time.monotonic() > self._file_deadline:
                self.stopped_because = f"its file ran for over {FILE_TIMEOUTS} times --timeout"
            elif _disk_use(self.folder, unused) > allowed:
                self.stopped_because = f"it took over {self._target.disk_mb} MB of disk (--disk-mb)"
            if self.stopped_because:
                self._stop()

    def _stop(self) -> None:
        self._closing.set()
        if pipe := self._supervisor.stdin:
            with suppress(OSError, ValueError):
                pipe.write(b"\n")  # A forked child may hold the pipe open too.
                pipe.close()


def _disk_use(folder: str | Path, skipped: set[str]) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # Files come and go meanwhile.
                if not entry.is_dir(follow_symlinks=False):
                    total += entry.stat().st_size
                elif entry.path not in skipped:
                    total += _disk_use(entry.path, skipped)
    return total
