"""Each runner's description. dbmate and psql are checked against the real programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from aiag.errors import InputError
from aiag.review import Target
from aiag.review.rehearsal.deployed import deploy
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR
from aiag.review.rehearsal.server import SUPERUSER
from aiag.review.sql.script import Script
from aiag.review.sql.sources import read_sources

ADD = "ALTER TABLE t ADD b int;"
INDEX = "CREATE INDEX CONCURRENTLY ON t (a);"
ENUM = "ALTER TYPE e ADD VALUE 'y';"
USE = "SELECT 'y'::e;"
UP, BARE, DOWN = "-- migrate:up\n", "-- migrate:up transaction:false\n", "\n-- migrate:down\n"
GOOSE = "-- +goose Up\n"


def sent(script):
    """The first word of each statement that reaches the server."""
    return " ".join(step.code.split()[0] for step in script.steps).lower()


@pytest.mark.parametrize(
    ("name", "text", "runner", "steps"),
    [
        ("1_a/migration.sql", ADD + INDEX, "prisma", "begin alter create commit"),
        ("1_a/migration.sql", INDEX, "prisma", "create"),
        (
            "1_a.up.sql",
            f"{ADD}COMMIT;{INDEX}",
            "golang-migrate",
            "begin alter commit begin create commit",
        ),
        ("1_a.up.sql", "VACUUM;", "golang-migrate", "vacuum"),
        ("V1__a.sql", ADD, "flyway", "begin alter commit"),
        ("V1__a.sql", f"{INDEX}VACUUM;", "flyway", "create vacuum"),
        ("1_a/up.sql", INDEX, "diesel", "begin create commit"),
        ("1_a.sql", f"-- no-transaction\n{INDEX}", "sqlx", "create"),
        ("1_a.sql", f"-- no-transaction\n{ADD}{INDEX}", "sqlx", "begin alter create commit"),
        ("1_a.sql", f"{GOOSE}{ADD}\nBEGIN;\n{ADD}", "goose", "begin alter begin alter commit"),
        ("1_a.sql", f"-- +goose NO TRANSACTION\n{GOOSE}{ADD}\n{INDEX}", "goose", "alter create"),
        (
            "1_a.sql",
            f"{GOOSE}-- +goose NO TRANSACTION\n{ADD}{INDEX}",
            "goose",
            "begin alter create commit",
        ),
    ],
)
def test_what_the_detected_runner_sends(write, name, text, runner, steps):
    (script,) = read_sources(write(name, text), None).migrations
    assert (script.runner.name, sent(script), script.refusal) == (runner, steps, None)


@pytest.mark.parametrize("runner", ["psql", "prisma-7.4", "Flyway-Mixed"])
def test_named_runners_that_send_each_statement_alone(runner):
    assert sent(Script.parse(ADD + INDEX, runner=runner)) == "alter create"


def test_unknown_runner_is_refused():
    with pytest.raises(InputError, match="one of goose, dbmate"):
        Script.parse(ADD, runner="liquibase")


@pytest.mark.parametrize(("version", "steps"), [(11, "alter"), (12, "begin alter commit")])
def test_flyway_adds_an_enum_value_outside_a_transaction_before_12(version, steps):
    assert sent(Script.parse(ENUM, "V1__a.sql", pg_version=version)) == steps


def test_rust_projects(write):
    write("Cargo.toml"), write("migrations/1_a/metadata.toml", "run_in_transaction = false")
    assert sent(Script.read(write("migrations/1_a/up.sql", INDEX))) == "create"
    assert read_sources(write("db/1_a.up.sql", ADD), None).migrations[0].runner.name == "sqlx"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"{GOOSE}{ADD} -- why\n-- +goose Down\nDROP TABLE t", None),
        (f"{GOOSE}-- +goose StatementBegin\nSELECT 1\n-- +goose StatementEnd", None),
        (f"{GOOSE}SELECT 1\n-- +goose Down", 2),
        (f"{GOOSE}{ADD} /* why */", 2),
        (f"{ADD}\n{GOOSE}", 1),
        (f"{GOOSE}{GOOSE}", 2),
        (f"{GOOSE}-- +goose StatementEnd", 2),
        (f"{GOOSE}-- +goose StatementBegin\n{ADD}", 1),
        (f"{GOOSE}-- +goose NOTRANSACTION", 2),
    ],
)
def test_what_goose_refuses(text, line):
    assert (Script.parse(text).refusal or [None])[0] == line


def test_file_without_marks_is_read_by_its_folders_runner(write, tmp_path):
    write("1_a.sql", GOOSE + ADD)
    (script,) = read_sources(write("2_b.sql", ADD), tmp_path).migrations
    assert "+goose Up" in script.refusal[1]


@pytest.mark.parametrize(
    ("first", "second", "twins"),
    [
        ("V2__a.sql", "sub/V2.0__b.sql", True),
        ("V2.1__a.sql", "V2.10__b.sql", False),
        ("02_a.up.sql", "2_b.up.sql", True),
        ("2_a/migration.sql", "2_b/migration.sql", False),
        ("2024-01-01_a/up.sql", "2024-01-01_b/up.sql", True),
    ],
)
def test_two_files_with_one_version(write, tmp_path, first, second, twins):
    files = [write(name, ADD) for name in (first, second)]
    for file in files:
        assert bool(read_sources(file, tmp_path).migrations[0].refusal) == twins


def test_dbmate_orders_by_name_and_skips_subfolders(write, tmp_path):
    for name in ("2_a.sql", "10_b.sql", "old/1_c.sql"):
        write(name, UP + DOWN)
    names = [Path(script.name).name for script in read_sources(tmp_path, None).migrations]
    assert names == ["10_b.sql", "2_a.sql"]


def test_placeholders():
    go_template = Script.parse('SELECT {{ index .Options "N" }}', placeholders={"N": "y"})
    assert go_template.text == "SELECT y"
    assert Script.parse(f"{GOOSE}-- +goose ENVSUB ON\nSELECT ${{b:-2}};").text.endswith("SELECT 2;")
    text = """SELECT ${a}, {{ .a }}, {{index .Options "N"}}, :a, :'a', ${b:-2}, 1::a, '{{1},{2}}'"""
    script = Script.parse(text, placeholders={"a": "x", 'index .Options "N"': "y"})
    assert script.text == "SELECT x, x, y, x, 'x', ${b:-2}, 1::a, '{{1},{2}}'"


@pytest.fixture(scope="module")
def deployed():
    schema = "CREATE TABLE t (a int); CREATE TYPE e AS ENUM ('x');"
    with deploy(Target(14, rows={"t": 0}), [Script.parse(schema)], []) as deployed:
        yield deployed


@pytest.mark.server
@pytest.mark.parametrize(
    ("runner", "text"),
    [
        *(
            ("dbmate", text)
            for text in [
                UP + ADD + DOWN,
                UP + INDEX + DOWN,
                BARE + INDEX + DOWN,
                BARE + INDEX + INDEX + DOWN,
                f"{BARE}SET lock_timeout = '1s';{INDEX}{DOWN}",
                f"{BARE}{ADD}COMMIT;{INDEX}{DOWN}",
                BARE + ENUM + USE + DOWN,
                f"{BARE}{ENUM}COMMIT;{USE}{DOWN}",
                f"{UP}BEGIN;{ADD}COMMIT;{DOWN}",
                f"{UP}{ENUM}COMMIT;BEGIN;{USE}{DOWN}",
                f"{UP}{ADD}ROLLBACK;{DOWN}",
                f"{BARE}BEGIN;{ADD}COMMIT;{DOWN}",
                f"{BARE}DO $$ BEGIN COMMIT; END $$;{DOWN}",
                f"{BARE}{ADD}DO $$ BEGIN COMMIT; END $$;{DOWN}",
                f"{BARE}LOCK t;{DOWN}",
                f"{BARE}LOCK t;{ADD}{DOWN}",
                f"{BARE}SAVEPOINT s;{ADD}{DOWN}",
                f"-- migrate:up transaction: false\n{INDEX}{DOWN}",
                f"{UP}\\echo hello\n{ADD}{DOWN}",
                UP + ADD,
                f"{UP}{ADD}\n  -- migrate:down\n",
                f"{ADD}\n{UP}{DOWN}",
                f"/* why */\n{UP}{ADD}{DOWN}",
                f"-- why\n{UP}{ADD}{DOWN}nonsense",
                DOWN + UP + ADD,
                UP + DOWN,
                f"{UP}{ADD}\n{UP}SELECT 1;{DOWN}",
                UP + ADD + DOWN + DOWN,
            ]
        ),
        *(
            ("psql", text)
            for text in [
                ADD + INDEX + INDEX,
                ENUM + USE,
                f"BEGIN;{ENUM}{USE}COMMIT;",
                f"LOCK t;{ADD}",
                f"\\echo hello\n{ADD}",
            ]
        ),
    ],
)
def test_file_fails_exactly_when_it_fails_under_the_real_runner(deployed, write, runner, text):
    dbmate = shutil.which("dbmate")
    if runner == "dbmate" and not dbmate:
        pytest.skip("dbmate is not on the PATH: npm install dbmate")
    file, server = write("1_a.sql", text), deployed.server
    with server.connect(SUPERUSER, "postgres") as admin:
        admin.execute("DROP DATABASE IF EXISTS real")
        admin.execute(f"CREATE DATABASE real TEMPLATE {DATABASE} OWNER {MIGRATOR}")
    url = f"postgres://{MIGRATOR}@/real?host={server.folder}&sslmode=disable"
    command = {
        "dbmate": [dbmate, "-u", url, "-d", file.parent, "--no-dump-schema", "migrate"],
        "psql": [server.binaries.folder / "psql", url, "-v", "ON_ERROR_STOP=1", "-f", file],
    }[runner]
    bare = {"PATH": os.environ["PATH"]}  # npm's launcher needs to find node.
    real = subprocess.run(command, capture_output=True, text=True, cwd=file.parent, env=bare)
    findings = deployed.rehearse_on_copy([Script.read(file, runner=runner)]).findings
    assert any(f.kind == "failure" for f in findings) == bool(real.returncode), real.stderr


@pytest.mark.parametrize(
    ("files", "decided"),
    [
        ({"sql/V2__a.sql": ADD, "sql/V2__a.sql.conf": "shouldExecute=${env}==prod"}, False),
        ({"sql/V2__a.sql": ADD, "flyway.toml": "[flyway]\ngroup = true"}, False),
        ({"sql/V2__a.sql": ADD, "flyway.conf": "flyway.group=false\nflyway.user=a"}, True),
        ({"sql/1_a.sql": ADD, "sql/2_b.json": "{}"}, False),
        ({"sql/1_a.sql": ADD, "sql/2_b.pgsql": ADD}, False),
        ({"sql/1_a.sql": ADD, "sql/2_b.sql.tmpl": ADD}, False),
        ({"sql/1_a.sql": ADD, "sql/1_a.md": "Notes"}, True),
        ({"sql/1.do.a.sql": ADD, "sql/1.undo.a.sql": "DROP TABLE t;"}, False),
        ({"sql/1.sql": f"-- !Ups\n{ADD}\n-- !Downs\nDROP TABLE t;"}, False),
        ({"sql/1_a.sql": f"{ADD}\n-- //@UNDO\n-- Goes here.\nDROP TABLE t;"}, False),
        ({"sql/1_a.sql": f"-- Up\n{ADD}\n-- Down\n-- DROP TABLE t;\n"}, True),
    ],
)
def test_what_only_the_runner_knows_is_left_undecided(write, tmp_path, files, decided):
    for name, text in files.items():
        write(name, text)
    sources = read_sources(tmp_path / "sql", None)
    assert decided != bool(sources.findings or any(s.unmodelled for s in sources.migrations))


def test_dbmate_runs_what_follows_a_misspelt_down_mark():
    script = Script.parse(f"{UP}{ADD}\n-- migrate:DOWN\nDROP TABLE t;{DOWN}")
    assert sent(script) == "begin alter drop commit"
