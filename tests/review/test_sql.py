import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiag.errors import InputError
from aiag.review import review_migration
from aiag.review.rehearsal.target import read_rows
from aiag.review.sql.folders import read_folder
from aiag.review.sql.script import Script
from aiag.review.sql.sources import read_sources
from aiag.review.sql.split import split

WHOLE = [
    "SELECT ';', 'it''s;', E'\\';', '\\'",
    'SELECT 1 AS "a;""b"',
    "SELECT $$;$$, $a$ $$; $a$, 1 AS x$y$",
    "SELECT /* ; /* ; */ ; */ 1 -- ;\n + 2",
    "DO $é$ BEGIN PERFORM 1; END $é$",
    "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN t.end END; END",
    "SELECT E'a'\n'\\';'",
    "PREPARE p AS SELECT $1",
    "BEGIN",
    "END",
]


@given(st.lists(st.tuples(st.sampled_from(WHOLE), st.sampled_from([";", ";\n", " ;; -- ;\n\n"]))))
def test_split_keeps_text_and_line_numbers(parts):
    text, expected = "", []
    for statement, end in parts:
        expected.append((statement, text.count("\n") + 1))
        text += statement + end
    assert [(each.text, each.line) for each in split(text)] == expected


@given(st.text(alphabet="';\"$a(E)\\/*-\n "))
def test_any_text_splits_into_parts_of_itself(text):
    assert all(each.text and each.text in text for each in split(text))


def test_copy_data_and_psql_commands_are_not_sql():
    first, copy, last = split("\\restrict abc\nCOPY t FROM stdin;\nit's;\n\\.\nSELECT 1")
    assert (first.text, copy.data) == ("\\restrict abc", "it's;\n")
    assert (last.text, last.line) == ("SELECT 1", 5)


@pytest.mark.parametrize(
    ("text", "wrapped"),
    [
        ("SELECT 'CONCURRENTLY'; -- BEGIN;", True),
        ("DO $$ BEGIN END $$", True),
        ("begin; select 1; commit;", False),
        ("create index concurrently on t (a)", False),
        ("-- +goose Up\nCREATE INDEX CONCURRENTLY ON t (a);", True),
        ("-- +goose NO TRANSACTION\n-- +goose Up\nSELECT 1;", False),
        ("-- migrate:up transaction:false\nSELECT 1;", False),
        ("-- migrate:up\nSELECT 1;\n-- migrate:down transaction:false\nBEGIN;", True),
        ("-- aiag: no-transaction\nVACUUM;", False),
    ],
)
def test_whether_a_file_is_one_transaction(text, wrapped):
    assert Script.parse(text).wrapped == wrapped
    assert Script.parse(text, transaction=not wrapped).wrapped != wrapped


def test_flyway_conf_turns_off_transaction(write):
    write("V1__a.sql.conf", "executeInTransaction=false\n")
    assert not Script.read(write("V1__a.sql", "VACUUM;")).wrapped


def test_down_parts_are_skipped_and_lines_kept(write):
    path = write("1.sql", "\ufeff-- +goose Down\r\nDROP TABLE t;\r\n-- +goose Up\r\nSELECT 1;\r\n")
    assert [(each.text, each.line) for each in Script.read(path).statements] == [("SELECT 1", 4)]


@pytest.mark.parametrize(
    ("ordered", "ignored"),
    [
        (["0_init/migration.sql", "20240102_b/migration.sql"], ["migration_lock.toml"]),
        (
            ["V1__a.sql", "z/V1.2__b.sql", "V1_10__c.sql", "V2__d.sql", "R__view.sql"],
            ["U2__d.sql", "afterMigrate.sql"],
        ),
        (["B2__all.sql", "V3__c.sql"], ["V1__a.sql", "V2__b.sql"]),
        (["2_a.up.sql", "10_b.up.sql"], ["2_a.down.sql"]),
        (["00001_a.sql", "00002_count_down.sql"], ["schema.sql"]),
    ],
)
def test_folders_come_in_their_tools_order(write, tmp_path, ordered, ignored):
    for name in (*ordered, *ignored):
        write(name)
    assert read_folder(tmp_path).migrations == [tmp_path / name for name in ordered]


def names(scripts):
    return [script.name.rpartition("/")[2] for script in scripts]


def test_schema_is_the_earlier_files(write, tmp_path):
    files = [write(f"{number}.sql") for number in (1, 2, 3)]
    assert names(read_sources(files[1], tmp_path).schema) == ["1.sql"]


def commit_all(folder):
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "old"]):
        subprocess.run([*git, *command], check=True)


def test_new_file_that_is_older_than_an_applied_one(write, tmp_path):
    write("V1__a.sql"), write("V10__c.sql")
    commit_all(tmp_path)
    write("V9__b.sql"), write("V11__d.sql"), write("R__view.sql")
    (finding,) = read_sources(tmp_path, None, since="HEAD").findings
    assert (finding.kind, finding.file) == ("order", str(tmp_path / "V9__b.sql"))


def test_since_reviews_added_files_and_names_edited_ones(write, tmp_path):
    write("db/1.sql"), write("db/2.sql")
    commit_all(tmp_path)
    write("db/2.sql", "SELECT 1"), write("db/3.sql"), write("db/4_code.go")
    sources = read_sources(tmp_path / "db", None, since="HEAD")
    assert (names(sources.schema), names(sources.migrations)) == (["1.sql", "2.sql"], ["3.sql"])
    assert [(Path(f.file).name, f.severity) for f in sources.findings] == [
        ("4_code.go", "undecided"),
        ("2.sql", "undecided"),
    ]
    assert read_sources([], tmp_path / "db", since="HEAD") == sources
    with pytest.raises(InputError, match="git cannot read"):
        read_sources(tmp_path / "db", None, since="--no-such-revision")


@pytest.mark.parametrize(
    ("name", "text", "is_reported"),
    [
        ("V1__a.sql", "SELECT 1; DROP TABLE t;", True),
        ("V1__a.sql", "-- Only a comment is new.\r\nSELECT  1;", False),
        ("V1__a.sql", None, True),
        ("V2__b.java", "", True),
        ("add_index.sql", "", True),
        ("V2_one_underscore.sql", "", True),
        ("afterMigrate.sql", "", True),
        ("schema.sql", "", False),
        ("README.md", "", False),
    ],
)
def test_since_reports_each_change_that_it_cannot_rehearse(
    write, tmp_path, name, text, is_reported
):
    write("V0__first.sql"), write("V1__a.sql", "SELECT 1;"), write("V1_1__old.java")
    commit_all(tmp_path)
    write(name, text) if text is not None else (tmp_path / name).unlink()
    sources = read_sources(tmp_path, None, since="HEAD")
    assert [(f.kind, Path(f.file).name) for f in sources.findings] == [
        ("unrehearsed", name)
    ] * is_reported
    assert not sources.migrations


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"1.sql": "--liquibase formatted sql\nSELECT 1;"}, "liquibase update"),
        ({"1.sql": "", "atlas.sum": ""}, "atlas migrate apply"),
        ({"0001_a.sql": "", "meta/_journal.json": ""}, "drizzle-kit migrate"),
        ({"1.sql": "-- +migrate Up\nSELECT 1;\n-- +migrate Down"}, "sql-migrate up"),
        ({"migrations/0001_initial.py": ""}, "manage.py migrate"),
        ({"versions/ab12_x.py": ""}, "alembic upgrade head"),
        ({"20240101_a.js": ""}, "COMMAND"),
    ],
)
def test_another_tools_folder_is_undecided_and_shows_apply(write, tmp_path, files, command):
    for name, text in files.items():
        write(name, text)
    review = review_migration(tmp_path, None, 14)
    assert review.verdict == "undecided" and review.files
    assert "--apply" in review.findings[0].safe_way and command in review.findings[0].safe_way


@pytest.mark.parametrize(
    ("content", "message"),
    [("SELECT 1".encode("utf-16"), "UTF-8"), (b"\n-- caf\xe9", "line 2"), (b"PGDMP", "pg_restore")],
)
def test_files_that_are_not_text_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        Script.read(write("a.sql", content))


@pytest.mark.parametrize(
    "text",
    [
        '{"orders": 340000000, "shop.tags": 12}',
        "table,rows\norders,340000000\nshop.tags,12\n",
        'Sizes\n\nTable;Rows\r\norders;"340,000,000"\r\n\r\nshop.tags;12\r\n',
        " relname | reltuples\n-----+-----\n orders | 3.4e+08\n shop.tags | 12\n(2 rows)\n",
        "orders\t340000000\nshop\ttags\t12\n",
    ],
)
def test_row_counts_as_people_save_them(write, text):
    assert read_rows(write("rows", text)) == {"orders": 340_000_000, "shop.tags": 12}


@pytest.mark.parametrize("text", ["orders,340,000", "orders;1.234", "a,1\norders,many", "", "{"])
def test_unclear_row_counts_are_refused(write, text):
    with pytest.raises(InputError):
        read_rows(write("rows", text))
