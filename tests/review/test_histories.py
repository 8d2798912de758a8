"""Histories as they come, and a team's policy."""

import json
import subprocess
from pathlib import Path

import pytest

from aiag.errors import InputError
from aiag.review import Target, review_migration
from aiag.review.rehearsal import deployed
from aiag.review.sql.script import Script

POLICY = Path(__file__).with_name("policy-v1.toml").read_text()


def dbmate(sql):
    return f"-- migrate:up\n{sql}\n-- migrate:down\n"


@pytest.mark.server
def test_policy_supplies_options(cli, write, tmp_path, monkeypatch):
    write("aiag-review.toml", POLICY)
    write("db/prelude.sql", "CREATE SCHEMA shop; CREATE ROLE app; SET search_path = shop;")
    tables = "CREATE TABLE countries (a int); CREATE TABLE ${owner}.tags (a int, b int);"
    tables += "CREATE VIEW listed AS SELECT a FROM tags;"
    write("db/migrations/01_a.sql", dbmate(tables))
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm old"
    subprocess.run(git, shell=True, check=True, cwd=tmp_path)
    for number in range(2, 26):
        table = ("shop.countries", "tags")[number % 2]
        write(f"db/migrations/{number:02}_b.sql", dbmate(f"CREATE INDEX ON {table} (a);"))
    write("db/migrations/26_c.sql", dbmate("DROP VIEW listed; TABLE schema_migrations;"))
    loads, load = [], deployed.load_schema
    monkeypatch.setattr(deployed, "load_schema", lambda *given: loads.append(1) or load(*given))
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
        ("version = 1\n[[waive]]\nkind = 'data-loss'", "reason"),
        ("version = 1\n[[waive]]\nkind = 'data-loss'\nreason = ' '", "say why"),
        ("version = 1\n[[waive]]\nkind = 'stopped'\nreason = 'x'", "use one of"),
        ("version = 1\napply = 'make migrate'", "apply: unknown"),
    ],
)
def test_faulty_policy_is_refused(cli, write, policy, message):
    file = write("a.sql", "SELECT 1")
    done = cli("review", file, "--schema", file, "--no-model", "--policy", write("p.toml", policy))
    assert done.status == 2 and message in done.err


@pytest.mark.server
def test_superuser_steps_are_skipped_only_in_history(write, tmp_path):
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
    assert not any("V3__c.sql" in note for note in review.not_tried)


@pytest.mark.server
def test_history_error_names_file_and_placeholder(write, tmp_path):
    write("1_a.up.sql", "\nCREATE TABLE {{ .prefix }}users (a int);")
    with pytest.raises(InputError, match=r"1_a.up.sql, line 2: .*\{\{ .prefix \}\}.*--placeholder"):
        review_migration(write("2_b.up.sql", "SELECT 1"), tmp_path, 14)


@pytest.mark.server
def test_policy_waiver_covers_only_what_it_names(cli, write, tmp_path):
    waiver = "[[waive]]\nkind = 'data-loss'\nreason = 'Archived'\nmigration = '2_b'\n"
    policy = write("p.toml", f"version = 1\n{waiver}statement = 'DROP TABLE a'")
    write("db/1_a.sql", "CREATE TABLE a (); CREATE TABLE b (); CREATE TABLE ab ();")
    new = [write("db/2_b.sql", "DROP TABLE a;\nDROP TABLE b;"), write("db/3.sql", "DROP TABLE ab")]
    options = "--pg-version=14", "--no-model", "--json", "--policy", policy
    result = json.loads(cli("review", *new, "--schema", tmp_path / "db", *options).out)
    assert [(f["table"], f["waived"]) for f in result["waived"]] == [("a", "Archived")]
    assert [f["table"] for f in result["findings"] if f["kind"] == "data-loss"] == ["b", "ab"]


@pytest.mark.server
def test_notes_on_old_files_appear_only_when_they_bear_on_the_change():
    schema = """CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (a int REFERENCES a);
        INSERT INTO b VALUES (1); CREATE FUNCTION native() RETURNS int AS 'x' LANGUAGE c;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
        CREATE TRIGGER t BEFORE INSERT ON b FOR EACH ROW EXECUTE FUNCTION refuse();"""
    with deployed.deploy(Target(14), [Script.parse(schema)], []) as old:
        assert old.rehearse_on_copy([Script.parse("ALTER TABLE b ADD c int")]).not_tried == ()
        (note,) = old.rehearse_on_copy([Script.parse("SELECT native()")]).not_tried
    assert "line 2: left out of the schema" in note
