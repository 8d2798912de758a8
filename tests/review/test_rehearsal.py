import tomllib
from pathlib import Path

import pytest

from aiag.errors import InputError
from aiag.review import Target, review_migration
from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.deployed import deploy
from aiag.review.sql.script import Script

DATA = Path(__file__).parents[2] / "benchmarks" / "data" / "review"
CASES = [
    case for path in sorted(DATA.glob("*.toml")) for case in tomllib.loads(path.read_text())["case"]
]
# Each of these was once judged wrongly, or its safe twin was.
HOLES = tuple(
    """function-recurses cursor-updates deferred-trigger rare-rows fill-compares digest-too
    placeholder-cannot trigger-compares delete-trigger sequence-restarted default-too
    trigger-on-one""".split()  # noqa: SIM905
)


def kinds(result):
    return [(f.kind, f.line) for f in result.findings if f.severity != "advice"]


@pytest.mark.parametrize("version", [10, 14, 18])
@pytest.mark.server
def test_labelled_migrations(version):
    """A sample. `benchmarks/review_accuracy.py` runs them all."""
    chosen = [c for n, c in enumerate(CASES) if n % 9 == 0 or c["name"].startswith(HOLES)]
    cases = [case for case in chosen if case["postgres"] == version]
    scripts = [
        Script.parse(case["sql"], case["name"], runner=case.get("runner"), pg_version=version)
        for case in cases
    ]
    schema = [Script.read(DATA / "schema.sql")]
    with deploy(Target(version, small=["countries"]), schema, scripts) as deployed:
        results = {script.name: deployed.rehearse_on_copy([script]) for script in scripts}
    assert {name: result.verdict for name, result in results.items()} == {
        case["name"]: case["label"] for case in cases
    }
    assert all(result.server_version.startswith(f"{version}.") for result in results.values())


@pytest.mark.server
def test_finding_has_its_line_evidence_and_safe_way(rehearse):
    result = rehearse(
        "SET lock_timeout = '1s';\n\n-- why\nCREATE INDEX by_note\n ON orders (note);"
    )
    (finding,) = result.findings
    assert (finding.kind, finding.line, finding.table) == ("index", 4, "orders")
    assert "by_note" in finding.evidence and "SHARE on orders" in finding.evidence
    assert "CONCURRENTLY" in finding.safe_way
    assert result.observations[0].locks == {"orders": "SHARE"}


@pytest.mark.server
def test_lock_timeout_advice_appears_once_per_file(rehearse):
    result = rehearse("ALTER TABLE orders ADD a int; ALTER TABLE orders ADD b int;")
    assert (result.verdict, [f.kind for f in result.findings]) == ("safe", ["lock-timeout"])


@pytest.mark.server
def test_only_old_columns_count_as_dropped_or_renamed(rehearse):
    result = rehearse(
        "ALTER TABLE orders ADD owner text;\nALTER TABLE orders RENAME owner TO boss;\n"
        "ALTER TABLE orders DROP boss;\nALTER TABLE orders DROP note;\n"
        "ALTER TABLE customers RENAME TO clients;"
    )
    assert (result.verdict, kinds(result)) == ("unsafe", [("data-loss", 4), ("rename", 5)])


@pytest.mark.server
def test_waiver_covers_one_kind_on_one_statement(rehearse):
    result = rehearse(
        "-- aiag: waive index: quiet hours\nCREATE INDEX ON orders (note);\n"
        "CREATE INDEX ON orders (quantity);\n-- aiag: waive index: wrong kind\n"
        "UPDATE orders SET note = '';"
    )
    found = [(f.kind, f.line, f.waived) for f in result.findings if f.severity != "advice"]
    assert found == [
        ("index", 2, "quiet hours"),
        ("index", 3, None),
        ("backfill", 5, None),
        ("unused-waiver", 5, None),
    ]


@pytest.mark.parametrize("waiver", ["waive index", "waive failure: x", "waive all: x", "skip"])
def test_faulty_waiver_is_refused(waiver):
    with pytest.raises(InputError, match="line 1: write a waiver"):
        review_migration(f"-- aiag: {waiver}\nSELECT 1;", None, 14)


@pytest.mark.server
def test_table_from_an_earlier_file_of_the_same_review_is_new(rehearse):
    assert rehearse("CREATE TABLE t (a int)", "CREATE INDEX ON t (a)").verdict == "safe"


@pytest.mark.server
def test_row_dependent_failure_is_a_note(rehearse):
    seed = rehearse("INSERT INTO orders (customer_id) VALUES (77);\nCREATE INDEX ON orders (note);")
    assert kinds(seed) == [("index", 2)] and "only on invented rows" in seed.not_tried[0]
    unique = rehearse("CREATE UNIQUE INDEX CONCURRENTLY ON orders (note)")
    assert unique.verdict == "safe" and "rows that exist" in unique.not_tried[0]
    strict = "DO $$ DECLARE n int; BEGIN SELECT id INTO STRICT n FROM customers {}; END $$"
    assert rehearse(strict.format("LIMIT 1")).verdict == "safe"
    assert rehearse(strict.format("WHERE length(email) = 99")).verdict == "undecided"


def block(body):
    return f"DO $$ DECLARE low bigint; high bigint; r record; BEGIN {body} END $$"


TOUCH = "UPDATE orders SET note = '' WHERE"
ENDS = "SELECT min(id), max(id) INTO low, high FROM orders;"
LOOKUP = "SELECT id INTO low FROM customers WHERE email = 'a';"


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        (f"{TOUCH} id IN (SELECT id FROM orders LIMIT 500 /* a batch */)", None),
        (f"{TOUCH} id IN (SELECT id FROM orders LIMIT 5000 * 1000)", "backfill"),
        (f"{TOUCH} id IN (SELECT id FROM orders LIMIT 1e7)", "backfill"),
        (f"{TOUCH} id IN (SELECT id FROM orders LIMIT (SELECT count(*) FROM orders))", "backfill"),
        (
            "UPDATE orders SET note = '' FROM generate_series(1, (SELECT max(id) FROM orders)) n "
            "WHERE id = n",
            "backfill",
        ),
        (
            "CREATE INDEX CONCURRENTLY ON orders (customer_id);"
            f"{TOUCH} customer_id BETWEEN 1 AND 5000",
            "backfill",
        ),
        (
            "CREATE TEMP TABLE ids AS SELECT id FROM orders WHERE id > 0;"
            "UPDATE orders SET note = '' FROM ids WHERE ids.id = orders.id",
            "backfill",
        ),
        (
            "UPDATE orders SET note = '' FROM orders o, LATERAL (SELECT id FROM orders "
            "WHERE quantity = o.quantity LIMIT 1) first WHERE first.id = orders.id",
            "backfill",
        ),
        ("LOCK orders; CREATE TABLE copy AS SELECT * FROM orders WHERE id > 0", "scan"),
        (block(f"{ENDS} {TOUCH} id BETWEEN low AND high;"), "backfill"),
        (block(f"{LOOKUP} {TOUCH} customer_id = low;"), "backfill"),
        (block(f"{LOOKUP} {TOUCH} id = low;"), None),
        (block(f"IF EXISTS (SELECT FROM customers) THEN {TOUCH} true; END IF;"), "backfill"),
        (
            block("IF EXISTS (SELECT FROM orders) THEN CREATE INDEX ON orders (note); END IF;"),
            "index",
        ),
        (
            block("IF NOT EXISTS (SELECT FROM pg_index) THEN CREATE INDEX ON orders (id); END IF;"),
            None,
        ),
        (block("FOR r IN SELECT note FROM orders LOOP EXECUTE r.note; END LOOP;"), "stopped"),
    ],
)
@pytest.mark.server
def test_unbounded_work_is_found(rehearse, sql, kind):
    assert [found for found, _ in kinds(rehearse(sql))] == [kind] * bool(kind)


@pytest.mark.server
def test_bound_that_comes_from_rows_on_version_10(example):
    sql = block(f"{ENDS} {TOUCH} id BETWEEN low AND high;")
    assert review_migration(sql, example / "schema.sql", 10).verdict == "unsafe"


@pytest.mark.server
def test_copy_and_endless_rows_do_not_confuse_the_session(rehearse):
    result = rehearse(
        "CREATE TABLE t (a text);\nCOPY t FROM stdin;\n100%;\n\\.\nCOPY t TO stdout;\n"
        "SELECT generate_series(1, 5000), '%s';\nDELETE FROM orders WHERE note = '';"
    )
    assert kinds(result) == [("backfill", 7)]


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        ({"rows": {"t": 9_999}}, "safe"),
        ({"rows": {"t": 10_000}}, "unsafe"),
        ({"rows": {"t": -1}}, "unsafe"),
        ({"rows": {"t": 5, "public.t": 10**6}}, "unsafe"),
        ({"rows": {"T": 10_000}, "small_below": 10**6}, "safe"),
    ],
)
def test_sizes(target, verdict):
    table = Relation(1, "public", "t", "r", 1, None, {}, {})
    assert Database({1: table}, Target(14, **target)).is_large(1) == (verdict == "unsafe")


@pytest.mark.server
def test_schema_that_does_not_load_names_its_line():
    with pytest.raises(InputError, match=r"schema, line 2: SQLSTATE 42704"):
        review_migration("SELECT 1", "CREATE TABLE a ();\nCREATE TABLE b (c nothing);", 14)


@pytest.mark.server
def test_missing_extension_is_named_and_matters_only_if_used():
    schema = "CREATE EXTENSION timescaledb; CREATE TABLE t (a int);"
    with deploy(Target(14), [Script.parse(schema)], []) as deployed:
        unused = deployed.rehearse_on_copy([Script.parse("ALTER TABLE t ADD b int")])
        used = deployed.rehearse_on_copy([Script.parse("SELECT create_hypertable('t', 'a')")])
    assert (unused.verdict, unused.not_tried) == ("safe", ())
    assert used.verdict == "undecided" and "timescaledb" in used.findings[0].message


@pytest.mark.server
def test_temporary_copies_and_new_owners_on_recent_versions():
    names = {"update-via-copy", "index-and-owner"}
    sql = "\n".join(case["sql"] for case in CASES if case["name"] in names)
    assert kinds(review_migration(sql, DATA / "schema.sql", 18)) == [
        ("backfill", 2),
        ("rewrite", 4),
    ]


@pytest.mark.server
def test_loop_in_function_is_a_backfill(rehearse):
    result = rehearse(
        "CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN FOR n IN "
        "SELECT id FROM orders LOOP DELETE FROM orders WHERE id = n; END LOOP; END $$;\n"
        "EXPLAIN DELETE FROM orders;\nSELECT f();"
    )
    assert sorted(kinds(result)) == [("backfill", 3), ("data-loss", 3)]


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("day >= '2024-01-01' AND day < '2024-01-08'", "safe"),
        ("day >= '2000-01-01' AND day < '2030-01-01'", "unsafe"),
        ("note >= 'a' AND note < 'zzz'", "unsafe"),
        ("id BETWEEN n * 1000 AND n * 1000 + 999", "safe"),
    ],
)
@pytest.mark.server
def test_ranges_that_are_batches(rehearse, condition, verdict):
    result = rehearse(
        "ALTER TABLE orders ADD day timestamp; CREATE INDEX CONCURRENTLY ON orders (day);"
        "CREATE INDEX CONCURRENTLY ON orders (note); SET plan_cache_mode = force_generic_plan;"
        f"DO $$ BEGIN FOR n IN 0..3 LOOP DELETE FROM orders WHERE {condition};"
        "COMMIT; END LOOP; END $$"
    )
    assert result.verdict == verdict


@pytest.mark.server
def test_analyze_and_truncate_are_not_rewrites(rehearse):
    result = rehearse(
        "ALTER TABLE orders ADD a int;\nANALYZE orders;\nSELECT * FROM orders LIMIT 1;\n"
        "DO $$ BEGIN TRUNCATE orders; END $$;\nCREATE INDEX ON orders (a);"
    )
    assert kinds(result) == [("data-loss", 4)]


@pytest.mark.server
def test_unknown_table_in_sizes_is_reported(example):
    target = Target(14, small=["contries"], rows={"ordrs": 5, "customers": 50})
    index = Script.parse("CREATE INDEX ON orders (id);")
    with deploy(target, [Script.read(example / "schema.sql")], []) as deployed:
        result = deployed.rehearse_on_copy([index])
    assert result.verdict == "unsafe"
    assert "No table is called contries, which was given as small." in result.not_tried
    assert "Row counts match no table: ordrs." in result.not_tried
