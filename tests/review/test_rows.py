"""What only rows can show, and what invented ones must not be blamed on the user for."""

from pathlib import Path

import pytest

from aiag.review import Target
from aiag.review.rehearsal.deployed import deploy
from aiag.review.sql.script import Script

pytestmark = pytest.mark.server

ALONE = "-- aiag: no-transaction\n"
BATCH = (
    "UPDATE items SET note = 'x' WHERE id IN (SELECT id FROM items WHERE note IS NULL LIMIT 500)"
)
RANGE = "UPDATE items SET note = 'x' WHERE id > low AND id <= low + 20000"
LAST = "SELECT max(id) INTO high FROM items; low := 0;"


@pytest.fixture(scope="module")
def rehearse():
    schema = [Script.read(Path(__file__).with_name("rich_schema.sql"))]
    with deploy(Target(14, small=["plans"]), schema, []) as deployed:
        yield lambda sql: deployed.rehearse_on_copy([Script.parse(sql)])


def block(body):
    return f"DO $$ DECLARE low bigint; high bigint; r record; BEGIN {body} END $$;"


def trigger(body, on="INSERT OR UPDATE"):
    return (
        f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$;"
        f"CREATE TRIGGER t BEFORE {on} ON items FOR EACH ROW EXECUTE FUNCTION f();"
    )


CASES = {
    "backfill": {
        "a call for each matching row": "SELECT stamp(id) FROM items WHERE note = 'legacy'",
        "a loop over another table": block(
            "FOR r IN SELECT row_number() OVER () AS n FROM history LOOP PERFORM stamp(r.n * 4999);"
            "END LOOP;"
        ),
        "ranges that never commit": block(
            f"{LAST} WHILE low < high LOOP {RANGE}; low := low + 20000; END LOOP;"
        ),
        "a commit after the loop": ALONE
        + block(f"LOOP {BATCH}; EXIT WHEN NOT FOUND; END LOOP; COMMIT;"),
        "an array of all keys": block(
            "UPDATE items SET note = '' WHERE id = ANY ((SELECT array_agg(id) FROM items)::int8[]);"
        ),
        "a cascade from a small table": "DELETE FROM plans WHERE label <> 'kept'",
        "one key at a time": block(
            f"{LAST} FOR n IN 1..coalesce(high, 0) LOOP PERFORM stamp(n); END LOOP;"
        ),
        "a loop over old rows": block(
            "FOR r IN SELECT id FROM \"Accounts\" WHERE opened < '2024-01-01' LOOP "
            'UPDATE "Accounts" SET age = 30 WHERE id = r.id; END LOOP;'
        ),
        "a call for each low value": "SELECT stamp(id) FROM items WHERE price < 20",
        "locks on every row": "SELECT id FROM items FOR UPDATE",
        "each partition's rows": block(
            "FOR r IN SELECT id FROM shards LOOP "
            "UPDATE shards SET id = id WHERE id = r.id; END LOOP;"
        ),
    },
    "failure": {
        "a constant under a unique index": "UPDATE plans SET label = 'x';"
        "CREATE UNIQUE INDEX ON plans (label)",
        "a default that breaks a check": "ALTER TABLE plans ADD n int DEFAULT 0 CHECK (n > 0)",
        "a copy that omits a column": "INSERT INTO history (price) SELECT price FROM items",
        "a key into an empty table": "CREATE TABLE kinds (id int PRIMARY KEY);"
        "ALTER TABLE plans ADD kind int DEFAULT 1 REFERENCES kinds",
        "a trigger that the update meets": "UPDATE relics SET name = '' WHERE id = 1",
    },
    "required-column": {
        "another column filled": "ALTER TABLE plans ADD city text; UPDATE plans SET label = '';"
        "ALTER TABLE plans ALTER city SET NOT NULL",
        "in a table that cannot be filled": "-- aiag: waive scan: not the point\n"
        "ALTER TABLE secrets ADD city text NOT NULL",
    },
    "broken-write": {
        "no return": trigger("NULL;"),
        "endless recursion": trigger("UPDATE items SET note = '' WHERE id = 1; RETURN NEW;"),
        "another table's trigger": "ALTER TABLE history RENAME price TO cost",
        "a required column in a trigger's table": "ALTER TABLE history ADD who text NOT NULL "
        "DEFAULT ''; ALTER TABLE history ALTER who DROP DEFAULT",
        "a replaced function": "CREATE OR REPLACE FUNCTION keep() RETURNS trigger "
        "LANGUAGE plpgsql AS $$ BEGIN PERFORM missing(); RETURN NEW; END $$",
        "a default against a check": "ALTER TABLE items ADD n int DEFAULT 0;"
        "ALTER TABLE items ADD CHECK (n > 0) NOT VALID",
        "a default that clients rely on": "ALTER TABLE items ALTER price DROP DEFAULT",
    },
    "long-lock": {"a pause": "ALTER TABLE items ADD n int; SELECT pg_sleep(2)"},
    "stopped": {
        "a branch that no row takes": "SELECT stamp(id) FROM items WHERE length(note) > 500"
    },
    None: {
        "calls for one batch": "SELECT stamp(id) FROM (SELECT id FROM items LIMIT 1000) batch",
        "a loop over a list": block("FOR n IN 1..5 LOOP PERFORM stamp(n); END LOOP;"),
        "ranges that commit and pause": ALONE
        + block(
            f"{LAST} WHILE low < high LOOP {RANGE}; low := low + 20000; COMMIT;"
            "PERFORM pg_sleep(1); END LOOP;"
        ),
        "pages of keys": ALONE
        + block(
            "low := 0; LOOP SELECT max(id) INTO high FROM (SELECT id FROM items WHERE id > low "
            "ORDER BY id LIMIT 1000) page; EXIT WHEN high IS NULL; UPDATE items SET note = '' "
            "WHERE id > low AND id <= high; low := high; COMMIT; END LOOP;"
        ),
        "a cascade from one row": "DELETE FROM \"Accounts\" WHERE id = md5('1')::uuid",
        "a column filled from another": "ALTER TABLE plans ADD city text;"
        "UPDATE plans SET city = label; ALTER TABLE plans ALTER city SET NOT NULL",
        "a column filled for known rows": "ALTER TABLE plans ADD city text;"
        "UPDATE plans SET city = CASE code WHEN 'PRO' THEN 'a' END;"
        "ALTER TABLE plans ALTER city SET NOT NULL",
        "a check that invented values break": "ALTER TABLE plans ADD CHECK (label LIKE 'Plan %')",
        "a conversion": "ALTER TABLE plans ALTER label TYPE date USING label::date",
        "a seed that meets an invented key": "INSERT INTO relics VALUES (1, 'a')",
        "a guard on rows": block(
            "IF EXISTS (SELECT FROM plans WHERE label = 'old') THEN RAISE 'no'; END IF;"
        ),
        "a trigger that refuses on purpose": trigger("RAISE 'read only';", "UPDATE"),
        "a trigger that was broken before": "ALTER TABLE relics ADD n int",
        "a look at one row under a lock": "ALTER TABLE items ADD n int;"
        + block("IF EXISTS (SELECT 1 FROM items) THEN RAISE NOTICE 'some'; END IF;"),
        "a sound trigger": trigger("NEW.note := 'x'; RETURN NEW;"),
    },
}


@pytest.mark.parametrize(
    ("kind", "sql"),
    [pytest.param(k, sql, id=name) for k, cases in CASES.items() for name, sql in cases.items()],
)
def test_finding_on_invented_rows(rehearse, kind, sql):
    findings = rehearse(sql).findings
    grave = [f.kind for f in findings if f.severity in {"error", "undecided"} and not f.waived]
    assert grave == [kind] * bool(kind), findings


def test_each_table_is_filled_or_listed(rehearse):
    tables = ['"Accounts"', "items", "visits", "shards", "secrets"]
    result = rehearse("".join(f"ALTER TABLE {table} ADD n int;" for table in tables))
    assert result.verdict == "safe"
    assert result.not_tried[0] == "No rows could be invented for secrets: rehearsed as empty."
    assert all("secrets" in note for note in result.not_tried), result.not_tried


def test_failure_on_invented_values_is_listed(rehearse):
    result = rehearse("ALTER TABLE plans ADD CHECK (label LIKE 'Plan %')")
    assert any("line 1" in note and "23514" in note for note in result.not_tried)
