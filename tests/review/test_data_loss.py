"""Losing data is unsafe, in a small table too."""

import pytest

from aiag.review import Target
from aiag.review.rehearsal.deployed import deploy
from aiag.review.sql.script import Script

pytestmark = pytest.mark.server

SCHEMA = """
CREATE SCHEMA old; CREATE TABLE old.log (line text);
CREATE TYPE mood AS ENUM ('ok');
CREATE TABLE t (id int PRIMARY KEY, name varchar(50) UNIQUE, price numeric(10, 2), n bigint,
    at timestamp, mood mood, gone bool, twice int GENERATED ALWAYS AS (id * 2) STORED);
CREATE INDEX ON t (id) WHERE gone;
CREATE TYPE address AS (street text, zip text); CREATE TABLE homes (at address[]);
CREATE TABLE events (at int) PARTITION BY RANGE (at);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (1000);
CREATE TABLE unused (a int); CREATE VIEW v AS SELECT id FROM t;
CREATE TABLE sessions (token int PRIMARY KEY, seen date);
CREATE PUBLICATION p FOR ALL TABLES WITH (publish = 'update');
"""
BATCHES = """DO $$ BEGIN LOOP DELETE FROM t WHERE id IN (SELECT id FROM t {} LIMIT 5);
    EXIT WHEN NOT FOUND; END LOOP; END $$"""
IF = "DO $$ BEGIN IF {} THEN {}; END IF; END $$".format
MANY = "(SELECT count(*) FROM t) > 5000"


@pytest.fixture(scope="module")
def kinds():
    target = Target(18, small=["t", "log", "sessions"], rows={"unused": 0})
    with deploy(target, [Script.parse(SCHEMA)], []) as deployed:

        def kinds(sql):
            findings = deployed.rehearse_on_copy([Script.parse(sql)]).findings
            return [f.kind for f in findings if f.severity != "advice" and not f.waived]

        yield kinds


@pytest.mark.parametrize(
    "sql",
    [
        "DROP SCHEMA old CASCADE",
        "DROP TYPE mood CASCADE",
        "DO $$ BEGIN EXECUTE 'TRUNCATE t'; END $$",
        "DELETE FROM t WHERE 1 = 1 AND id > 0",
        "WITH d AS (DELETE FROM t WHERE id IN (SELECT id FROM t) RETURNING id) SELECT 1",
        BATCHES.format(""),
        "UPDATE t SET price = NULL",
        "UPDATE t SET price = NULL WHERE t.price IS NOT NULL",
        "MERGE INTO t USING (SELECT 1) one ON true WHEN MATCHED THEN DELETE",
        "ALTER TYPE address DROP ATTRIBUTE zip",
        IF("EXISTS (TABLE t)", "TRUNCATE events"),
        "ALTER TABLE t ALTER name TYPE varchar(10) USING name::varchar(10)",
        "ALTER TABLE t ALTER name TYPE varchar(50) USING left(name, 5), ADD x int",
        "ALTER TABLE t ALTER price TYPE integer",
        "ALTER TABLE t ALTER n TYPE real",
        "ALTER TABLE t ALTER at TYPE date",
        "ALTER TABLE t ALTER at TYPE timestamp(0)",
    ],
)
def test_loss_is_an_error(kinds, sql):
    assert kinds(sql) == ["data-loss"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("DELETE FROM t WHERE name <> 'kept'", []),
        ("DELETE FROM t WHERE gone", []),
        ("DELETE FROM t WHERE id <= 100", []),
        (BATCHES.format("WHERE n IS NOT NULL"), []),
        ("ALTER TABLE t ALTER name TYPE varchar(10), ALTER n TYPE int", []),  # An error, at worst.
        ("ALTER TABLE t ALTER price TYPE bigint USING price * 100", []),
        ("ALTER TABLE t ADD x int; ALTER TABLE t DROP x; CREATE TABLE u (); DROP TABLE u", []),
        ("-- aiag: waive data-loss: archived\nDROP TABLE old.log", []),
        ("-- aiag: waive drop: archived\nDROP TABLE old.log", []),
        ("DROP VIEW v; CREATE VIEW v AS SELECT 1", []),
        ("ALTER TABLE t DROP CONSTRAINT t_name_key; CREATE UNIQUE INDEX ON t (name)", []),
        ("UPDATE t SET price = NULL WHERE n IS NOT NULL", []),
        ("MERGE INTO t USING (SELECT 1 k) one ON id = k WHEN MATCHED THEN DELETE", []),
        (IF("to_regclass('t') IS NULL", "DROP TABLE sessions"), []),
        (IF(MANY, "DELETE FROM sessions"), ["stopped"]),
        (IF(MANY, "DROP SCHEMA old CASCADE"), ["stopped"]),
        (IF(MANY, "ALTER TABLE t DROP n; ELSE ALTER TABLE t ADD x int"), ["stopped"]),
        (IF("current_database() = 'shop'", "TRUNCATE t"), ["stopped"]),
        ("ALTER TABLE events DETACH PARTITION early", ["drop"]),
        ("DROP TABLE unused", ["drop"]),
        ("ALTER TABLE t DROP twice", ["drop"]),
        ("DROP OWNED BY CURRENT_USER", ["stopped"]),
        ("DROP EXTENSION IF EXISTS postgis CASCADE", ["stopped"]),
        ("ALTER TABLE sessions REPLICA IDENTITY NOTHING", ["broken-write"]),
    ],
)
def test_look_alike(kinds, sql, expected):
    assert kinds(sql) == expected
