"""The server's limits, and that it leaves nothing behind."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from aiag.errors import InputError
from aiag.review import Target, review_migration
from aiag.review.rehearsal.binaries import _fetched, find_binaries
from aiag.review.rehearsal.server import SUPERUSER, Server

pytestmark = pytest.mark.server

SLEEPS = """SET statement_timeout = 0;
DO $$ BEGIN LOOP
  BEGIN PERFORM pg_sleep(1000); EXCEPTION WHEN query_canceled THEN NULL; END;
END LOOP; END $$"""


@pytest.fixture
def scratch(monkeypatch, tmp_path):  # pytest must place its own folder before TMPDIR moves.
    """A temporary folder that the server's user can enter, and that must end up empty."""
    folder = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    folder.chmod(0o1777)
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not processes_in(folder)
    folder.rmdir()


def processes_in(folder):
    processes = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in processes if str(folder) in (each.info["cwd"] or "")]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("sql", "limit", "message"),
    [
        (SLEEPS, {"timeout": 1}, "over 1 s"),
        ("SELECT generate_series(1, 1e15)", {"timeout": 1}, "over 1 s"),
        (
            "CREATE TABLE t AS SELECT generate_series(1, 1e15), repeat('x', 999)",
            {"disk_mb": 20},
            "20 MB",
        ),
    ],
)
def test_endless_sql_is_stopped(scratch, caplog, sql, limit, message):
    review = review_migration(sql, None, Target(14, **limit))
    assert review.verdict == "undecided" and message in review.findings[0].message
    assert not [record for record in caplog.records if record.name == "psycopg"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT spin() FROM plain",
        "ALTER TABLE checked ADD b int",
        "ALTER TABLE plain ADD b bool; ALTER TABLE plain ALTER b SET DEFAULT spin()",
    ],
)
def test_sql_that_only_rows_make_endless_is_stopped(scratch, sql):
    body = SLEEPS.partition("DO")[2]
    schema = f"""CREATE FUNCTION spin() RETURNS bool LANGUAGE plpgsql AS {body};
        CREATE TABLE plain (a int); CREATE TABLE checked (a int CHECK (spin()));"""
    review = review_migration(sql, schema, Target(14, timeout=1))
    assert review.verdict == "undecided" and "over 1 s" in str(review.findings)


def test_sql_runs_no_program_and_reads_no_file(rehearse, scratch):
    mark = scratch / "mark"
    for sql, message in [
        (f"COPY orders TO PROGRAM 'touch {mark}'", "run a program"),
        (f"DO $$ BEGIN EXECUTE 'COPY orders TO PROGRAM ''touch {mark}'''; END $$", "a program"),
        (f"\\! touch {mark}", "not run"),
        (f"COPY orders TO '{mark}'", "superuser"),
        (f"SELECT pg_read_file('{mark}')", "superuser"),
        ("DO $$ BEGIN GRANT pg_execute_server_program TO CURRENT_USER; END $$", "stopped"),
        (f"DO $$ BEGIN SET ROLE {SUPERUSER}; END $$", "superuser"),
    ]:
        result = rehearse(sql)
        assert result.verdict == "undecided" and message in result.findings[0].message, sql
    assert not mark.exists()


def test_waiver_skips_what_cannot_be_rehearsed(rehearse):
    result = rehearse("-- aiag: waive stopped: an admin runs it\nALTER SYSTEM RESET ALL;")
    assert (result.verdict, result.complete) == ("safe", False)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_a_signal(scratch, write, ending):
    files = [write("sleep.sql", "SELECT pg_sleep(1000)"), "--schema", write("schema.sql")]
    command = [sys.executable, "-m", "aiag", "review", *files, "--pg-version=14", "--no-model"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: any("SELECT" in str(p.info["cmdline"]) for p in processes_in(scratch)))
        process.send_signal(ending)
        assert b"Traceback" not in process.communicate()[1]
    wait_until(lambda: not processes_in(scratch) and not any(scratch.iterdir()))


def test_server_is_private_and_unprivileged(scratch, monkeypatch):
    for name in ("PGHOST", "PGHOSTADDR", "PGDATA", "PGOPTIONS"):
        monkeypatch.setenv(name, str(scratch / "absent"))
    monkeypatch.setenv("PGSSLMODE", "require")
    with Server(find_binaries(14, None, ()), Target(14)) as server:
        with server.connect(SUPERUSER, "postgres") as connection:
            assert connection.execute("SHOW listen_addresses").fetchone() == ("",)
            assert psutil.Process(connection.info.backend_pid).uids().effective != 0
        assert server.folder.stat().st_mode & 0o777 == 0o700


def test_given_binaries_must_be_of_the_version(tmp_path):
    folder = find_binaries(14, None, ()).folder
    assert find_binaries(14, folder.parent, ()).folder == folder
    for major, given, message in [(10, folder, "not 10"), (14, tmp_path, "no"), (9, None, "10 to")]:
        with pytest.raises(InputError, match=message):
            find_binaries(major, given, ())


def test_unwritable_cache_gives_advice(monkeypatch, write):
    monkeypatch.setenv("AIAG_PG_CACHE", str(write("file") / "cache"))
    with pytest.raises(InputError, match="Set AIAG_PG_CACHE"):
        _fetched(14, [])
