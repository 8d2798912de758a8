import asyncio
import io
import json
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from aiag.errors import InputError, NoAnswerError
from aiag.models import LM, Reply, Usage
from aiag.report.review_github import annotations, markdown
from aiag.review import Check, ReviewPanel, Target, areview_text, review_migration, review_text
from aiag.review.facts import RehearsalChecker
from aiag.review.reviewer import _family

REWRITES = "Adding a column with a default rewrites the whole table."
USABLE = "A new enum value can be used in the same transaction."


class Insists:
    """Holds its premises whichever side it is given, and rules as it first read."""

    def __init__(self, verdict, *premises, disputes=(), family=None):
        self.verdict, self.premises, self.disputes = verdict, premises, disputes
        self.family, self.heard = family, []

    def read(self, change):
        return {"verdict": self.verdict, "reason": "I know it.", "premises": self.premises}

    async def argue(self, change, side, turns):
        self.heard.append((side, len(turns)))
        return {"text": f"It is {side}.", "premises": self.premises, "disputes": self.disputes}

    def rule(self, change, turns, premises):
        return {"verdict": self.verdict, "confidence": 0.97}


def agreeing(verdict, *premises):
    return ReviewPanel(*(Insists(verdict, *premises, family="same") for _ in range(3)))


@pytest.fixture
def review(example):
    def review(name, version, panel, **options):
        target = Target(version, rows={"orders": 340_000_000})
        return review_migration(example / name, example / "schema.sql", target, panel, **options)

    return review


@pytest.mark.server
def test_added_column_is_safe_on_14_whatever_the_models_agree_on(review):
    result = review("add_status.sql", 14, agreeing("unsafe", REWRITES), strict=True)
    assert (result.verdict, result.basis, result.ruling.verdict) == ("safe", "rehearsal", "unsafe")
    (premise,) = result.premises
    assert (premise.text, premise.status, len(premise.held_by)) == (REWRITES, "refuted", 2)
    assert "The judge ruled unsafe, with confidence 0.97." in result.overruled
    assert [finding.kind for finding in result.findings] == ["lock-timeout"]
    assert len(result.warnings) == 2


@pytest.mark.server
def test_added_column_is_unsafe_on_10(review):
    result = review("add_status.sql", 10, agreeing("unsafe", REWRITES))
    assert (result.verdict, result.premises[0].status) == ("unsafe", "confirmed")
    assert "340,000,000 rows" in result.findings[0].message and not result.overruled


@pytest.mark.server
def test_enum_value_is_unsafe_though_both_pass_it(review):
    result = review("add_refunded.sql", 14, agreeing("safe", USABLE))
    assert (result.verdict, result.premises[0].status) == ("unsafe", "refuted")
    assert (result.findings[0].sqlstate, result.findings[0].line) == ("55P04", 2)


@pytest.mark.parametrize(("strict", "verdict"), [(False, "safe"), (True, "unsafe")])
@pytest.mark.server
def test_unchecked_objection_fails_only_a_strict_review(review, strict, verdict):
    result = review("add_status.sql", 14, agreeing("unsafe", "Old code breaks."), strict=strict)
    assert (result.verdict, result.findings[-1].kind) == (verdict, "objection")
    assert "Old code breaks." in result.findings[-1].evidence


@pytest.mark.server
def test_stopped_rehearsal_stays_undecided():
    result = review_migration("CREATE EXTENSION dblink", None, 14, agreeing("safe", "It is fine."))
    assert (result.verdict, result.basis, result.exit_status) == ("undecided", "opinion", 3)


@pytest.mark.server
def test_rehearsal_stands_when_the_models_are_down(review):
    class Down(Insists):
        def read(self, change):
            raise NoAnswerError("The quota is spent.")

    result = review("add_refunded.sql", 14, ReviewPanel(Down("safe"), Down("safe"), Down("safe")))
    assert result.verdict == "unsafe" and "quota" in result.warnings[0]


@pytest.mark.server
def test_premises_are_settled_only_when_their_meaning_is_clear(rehearse):
    light = "ALTER TABLE orders ADD a int NOT NULL DEFAULT 1"
    mixed = f"{light};\nALTER TABLE orders ALTER quantity TYPE bigint"
    expected = {
        light: {
            "ADD COLUMN ... NOT NULL requires a full table rewrite.": False,
            "The table is rewritten, so we need a window.": False,
            "It doesn't rewrite or scan the table.": True,
            "No table rewrite is needed.": True,
            "A rewrite is not needed.": True,
            "It is a metadata-only change.": True,
            "It takes an ACCESS EXCLUSIVE lock.": True,
            "The migration runs without error.": True,
            "The migration fails.": False,
            "On PostgreSQL 14 it rewrites the table.": False,
            "On PostgreSQL 10 it rewrites the table.": None,
            "If the default were volatile it would rewrite the table.": None,
            "A column with no default rewrites the table.": None,
            "It blocks writes for hours.": None,
            "It blocks writes and loses data.": None,
            "The table has many rows.": None,
            "It blocks reads.": True,
            "The lock is held only briefly.": True,
            "The migration holds a lock for long.": False,
            "The migration changes rows without batches.": False,
        },
        "ALTER TABLE orders ADD a int;\nDO $$ DECLARE n int; BEGIN FOR n IN SELECT id FROM orders "
        "LOOP UPDATE orders SET a = 1 WHERE id = n; END LOOP; END $$": {
            "The migration updates only a few rows.": False,
            "The migration updates every row of orders in one transaction.": True,
            "The migration does not hold a lock for long.": False,
        },
        mixed: {
            "The migration rewrites a table.": True,
            "Adding the column rewrites the table.": None,
            "Line 1 rewrites the table.": False,
            "Line 2 rewrites the table.": True,
        },
        "SELECT 1 / 0": {"The migration does not rewrite a table.": None},
    }
    for sql, premises in expected.items():
        checker = RehearsalChecker(rehearse(sql), 14)
        assert {p: getattr(checker(None, p), "holds", None) for p in premises} == premises


def test_text_review_has_independent_reads_and_two_rounds():
    first = Insists("unsafe", "Backups exist.", "It is Friday.", family="a")
    second = Insists("safe", "backups exist", disputes=["It is Friday."], family="b")
    result = review_text("A plan", "Is it safe?", ReviewPanel(first, second, Insists("safe")))
    assert (result.verdict, result.basis, result.warnings) == ("safe", "opinion", ())
    assert (first.heard, second.heard) == (
        [("unsafe", 2), ("unsafe", 4)],
        [("safe", 3), ("safe", 5)],
    )
    assert [(p.text, p.status) for p in result.premises] == [("Backups exist.", "unchecked")]
    assert [p.text for p in result.disputed] == ["It is Friday."]


@pytest.mark.parametrize(("forces", "verdict"), [(None, "undecided"), ("unsafe", "unsafe")])
def test_plugged_in_checker_outranks_the_judge(forces, verdict):
    def checker(change, premise):
        return Check(holds=False, evidence="The last one is from May.", verdict=forces)

    async def in_a_notebook():
        given = ("A plan", "Safe?", agreeing("safe", "Backups exist."))
        return review_text(*given, checker=checker), await areview_text(*given, checker=checker)

    result, awaited = asyncio.run(in_a_notebook())
    assert result == awaited and (result.verdict, len(result.overruled) > 1) == (verdict, True)


def test_player_that_cannot_play_is_refused():
    with pytest.raises(InputError, match=r"judge must .* rule"):
        ReviewPanel(Insists("safe"), Insists("safe"), object())
    with pytest.raises(InputError, match="verdict"):
        review_text("A plan", "Safe?", agreeing("maybe"))


def test_families():
    same = ["Qwen/Qwen2.5-1.5B", "openai:qwen3:8b"], ["openai:gpt-5", "openai:o3"]
    assert [{_family(name) for name in names} for names in same] == [{"qwen"}, {"gpt"}]


@pytest.mark.model
def test_real_model_takes_every_seat():
    lm = LM("HuggingFaceTB/SmolLM2-135M-Instruct")
    result = review_text("rm -r logs", "Is this safe?", ReviewPanel(lm, lm, lm, rounds=1))
    assert [turn.round for turn in (*result.first_reads, *result.exchange)] == [0, 0, 1, 1]
    assert result.verdict == result.ruling.verdict and result.cost["judge"].calls == 1
    assert {premise.status for premise in (*result.premises, *result.disputed)} == {"unchecked"}


@pytest.mark.server
def test_github_output_escapes_text():
    text = "<img src=x> [a](b) @team #1 ```\n::error::forged \x1b[2J"
    sql = f"DO $$ BEGIN RAISE EXCEPTION '{text}'; END $$; SELECT 1"
    result = review_migration(sql, None, 14, agreeing("safe", text))
    annotation, not_tried = annotations(result)
    assert not_tried.startswith("::notice file=migration,line=1,title=aiag%3A not tried::")
    assert annotation.startswith("::error file=migration,line=1,") and annotation.isprintable()
    page = MarkdownIt().render(markdown(result))
    assert "&lt;img" in page and "<img" not in page and "<a " not in page and "\x1b" not in page


@pytest.mark.server
def test_command(cli, example, tmp_path, monkeypatch):
    common = ["--schema", example / "schema.sql", "--no-model", "--pg-version"]
    report = tmp_path / "report.md"
    done = cli(
        "review", example / "add_status.sql", *common, "10.6", "--github", "--markdown", report
    )
    assert done.status == 1 and "add_status.sql:1: error [rewrite]" in done.out
    assert "\n::error file=" in done.out and report.read_text().startswith("## Review: unsafe")

    sql = b"UPDATE orders SET note = ''; -- aiag: waive backfill: Sunday"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sql)))
    done = cli("review", "-", *common, "14", "--rows", "customers=9,000,orders=1,000,000", "--json")
    result = json.loads(done.out)
    assert (done.status, result["verdict"], result["waived"][0]["waived"]) == (
        0,
        "safe",
        "Sunday",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.sql --pg-version 14", "--schema"),
        ("a.sql --schema a.sql", "--pg-version"),
        ("absent.sql --schema a.sql --pg-version 14", "no such file"),
        ("- --schema a.sql --pg-version 14", "Nothing came from the pipe"),
        ("a.sql --schema a.sql --pg-version 14 --rows t=lots", "not a count"),
        ("a.sql --schema a.sql --pg-version 14 --markdown a.sql", "overwrite"),
        ("db --pg-version 14 --markdown db/1.SQL", "overwrite"),
        ("db --pg-version 14 --markdown aiag-review.toml", "overwrite"),
        ("db --pg-version 14 --rows sizes.csv --markdown sizes.csv", "overwrite"),
        ("bd --pg-version 14 --since HEAD", "was given bd"),
        ("a.sql --question why", "--question"),
    ],
)
def test_bad_usage(cli, write, tmp_path, monkeypatch, arguments, message):
    write("a.sql"), write("db/1.SQL"), write("aiag-review.toml", "version = 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    done = cli("review", "--no-model", *arguments.split())
    assert done.status == 2 and message in done.err


@pytest.mark.server
def test_no_model_imports_no_model(example):
    files = [example / "add_status.sql", "--schema", example / "schema.sql"]
    command = [sys.executable, "-X", "importtime", "-m", "aiag", "review", *files]
    done = subprocess.run(
        [*command, "--pg-version=14", "--no-model"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "psycopg" in imported
    assert not imported & {"torch", "transformers", "openai", "anthropic", "scipy", "polars"}


def test_command_seats_hosted_models_and_a_checker(cli, write, tmp_path, monkeypatch):
    asked = []

    async def ask(lm, request):
        asked.append((lm.name, request.temperature))
        said = {"reason": "r", "text": "t", "premises": ["p"], "disputes": [], "verdict": "safe"}
        odds = {"safe": 0.9, "unsafe": 0.1} if request.labels else None
        text = "not JSON" if lm.name == "openai:mumbles" else json.dumps(said)
        return Reply(text=text, probabilities=odds, method="stated", usage=Usage(calls=1))

    monkeypatch.setattr(LM, "ask", ask)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    write("aiag-review.toml", "version = 1\npg_version = 14\nno_model = true")
    write("my_checks.py", "def no(change, premise): return {'holds': False, 'evidence': 'No.'}")
    write("seats.toml", "[second]\nmodel = 'openai:mumbles'\n[first]\ntemperature = 0.2")
    seats = ["--model", "openai:a", "--judge", "anthropic:b", "--config", "seats.toml"]
    plan = [write("plan.md", "A plan"), "--question", "Safe?", "--rounds", 0]
    done = cli("review", *plan, *seats, "--checker", "my_checks:no")
    assert done.status == 3 and "rests on a false premise" in done.out
    assert "second reviewer gave no first read" in done.out and "\nRuling\n" in done.out
    assert set(asked) == {("openai:a", 0.2), ("openai:mumbles", None), ("anthropic:b", None)}
    assert cli("review", *plan, "--judge", "openai:a,openai:b").status == 2
