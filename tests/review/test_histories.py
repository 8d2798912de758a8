"""Histories as they come, and a team's policy."""

import json
import subprocess
from pathlib import Path

import pytest

from aiag.errors import InputError
from aiag.review import review_migration
from aiag.review.rehearsal import stage

POLICY = Path(__file__).with_name("policy-v1.toml").read_text()


def dbmate(sql):
    return f"-- migrate:up\n{sql}\n-- migrate:down\n"


@pytest.mark.server
def test_the_policy_makes_the_command_a_folder_and_since(cli, write, tmp_path, monkeypatch):
    write("aiag-review.toml", POLICY)
    write("db/prelude.sql", "CREATE SCHEMA shop; CREATE ROLE app; SET search_path = shop;")
    tables = "CREATE TABLE countries (a int); CREATE TABLE ${owner}.tags (a int, b int);"
    write("db/migrations/01_a.sql", dbmate(tables))
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm old"
    subprocess.run(git, shell=True, check=True, cwd=tmp_path)
    for number in range(2, 26):
        table = ("shop.countries", "tags")[number % 2]
        write(f"db/migrations/{number:02}_b.sql", dbmate(f"CREATE INDEX ON {table} (a);"))
    write("db/migrations/26_c.sql", dbmate("ALTER TABLE tags DROP b; TABLE schema_migrations;"))
    loads, load = [], stage.load_schema
    monkeypatch.setattr(stage, "load_schema", lambda *given: loads.append(1) or load(*given))
    monkeypatch.chdir(tmp_path / "db")

    done = cli("review", "migrations", "--since", "HEAD", "--json")
    result = json.loads(done.out)
    assert (done.status, result["runner"], len(result["files"]), loads) == (1, "dbmate", 25, [1])
    assert [f["kind"] for f in result["findings"] if f["severity"] == "error"] == ["drop"]

    for file in tmp_path.glob("db/migrations/*_b.sql"):
        file.unlink()
    done = cli("review", "migrations", "--since", "HEAD", "--fail-on", "rename")
    assert done.status == 0 and "Runner: dbmate." in done.out and "aiag-review.toml" in done.err


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("version = 16", "PostgreSQL's is pg_version"),
        ("version = 1\npg_bin = 'programs'", "pg_bin: unknown"),
        ("version = 1\nsmall = 'tags'", "small: "),
        ("version =", "not valid TOML"),
        ("version = 1\npg-version = 14\nfail_on = ['dorp']", "drop, rename"),
        ("version = 1\npg_version = 14\nrunner = 'rails'", "no runner 'rails'"),
    ],
)
def test_a_faulty_policy_is_refused(cli, write, policy, message):
    file = write("a.sql", "SELECT 1")
    done = cli("review", file, "--schema", file, "--no-model", "--policy", write("p.toml", policy))
    assert done.status == 2 and message in done.err


@pytest.mark.server
def test_old_steps_load_and_new_ones_get_no_more_power(write, tmp_path):
    write("V1__a.sql", "CREATE TABLE app.a (id int PRIMARY KEY, parent int REFERENCES app.a);")
    write(
        "V2__b.sql", "ALTER TABLE app.a DISABLE TRIGGER ALL; ALTER TABLE app.a ENABLE TRIGGER ALL;"
    )
    write("V3__c.sql", "UPDATE pg_enum SET enumlabel = 'x' WHERE false;")
    new = write("V4__d.sql", "ALTER TABLE app.a ADD b int;\nALTER TABLE app.a DISABLE TRIGGER ALL;")
    review = review_migration(new, tmp_path, 14)
    assert [(f.kind, f.line) for f in review.findings if f.kind != "lock-timeout"] == [
        ("stopped", 2)
    ]
    assert "V3__c.sql, line 1: left out" in review.not_tried[0]


@pytest.mark.server
def test_a_history_that_cannot_load_names_the_file_and_the_way_out(write, tmp_path):
    write("1_a.up.sql", "\nCREATE TABLE {{ .prefix }}users (a int);")
    with pytest.raises(InputError, match=r"1_a.up.sql, line 2: .*--prelude.*--placeholder"):
        review_migration(write("2_b.up.sql", "SELECT 1"), tmp_path, 14)
