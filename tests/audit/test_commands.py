import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from aiag.audit import Certificate, audit
from aiag.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples/judges.csv"


def test_the_report_opens_with_its_conclusion(cli):
    run = cli("audit", EXAMPLE)
    assert run.status == 0
    assert run.out.startswith("These 5 judges are worth 2.0 independent votes. Their majority")
    for heading in "does B miss too", "majority fails", "By group", "Missed by every judge: 7":
        assert heading in run.out


def test_json_holds_the_fixed_keys(cli):
    result = json.loads(cli("audit", EXAMPLE, "--agents", "beta, gamma", "--json").out)
    assert (result["items"], result["agents"]) == (240, ["beta", "gamma"])
    assert {"error_rate", "correlation", "effective_votes"} <= result.keys()
    assert {"failures", "observed", "independent", "ceiling", "certified"} <= result[
        "majority"
    ].keys()
    assert {"first", "second", "conditional_miss", "marginal_miss"} <= result["pairs"][0].keys()


def test_the_gate_decides_on_the_certified_limit(cli, tmp_path):
    failed = cli("audit", EXAMPLE, "--max-failure", 0.12, "--save", tmp_path / "c.json")
    certificate = Certificate.load(tmp_path / "c.json")
    assert certificate.overall.observed < 0.12 < certificate.limit() < 0.15
    assert failed.status == 1 and "more labelled items" in failed.out
    assert cli("audit", EXAMPLE, "--max-failure", 0.15).status == 0


def test_a_comparison_leads_with_the_difference(cli):
    run = cli("audit", EXAMPLE, "--compare", "alpha-large,alpha-cot", "--compare", "beta,gamma")
    assert run.out.startswith("The second configuration catches 6.2 points more than the first")


def test_ceiling_and_panel(cli):
    moments = "--error", 0.1, "--correlation", 0.1
    assert "up to 6.8%" in cli("ceiling", "--votes", 9, *moments).out
    assert json.loads(cli("ceiling", "--votes", 9, *moments, "--json").out)["effective_votes"] == 5
    assert "has 3 votes" in cli("ceiling", "--target", 0.07, *moments).out
    none = cli("ceiling", "--target", 0.01, *moments)
    assert none.status == 1 and none.out.startswith("No panel of any size")
    assert cli("panel", EXAMPLE, "-k", 3).out.startswith("Use alpha-large, beta, gamma.")
    assert cli("panel", EXAMPLE, "--target", 0.01, "--cost", "*=1").status == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "absent.csv"], "absent.csv: No such file"),
        (["audit", EXAMPLE, "--max-failure", 5], "between 0 and 1"),
        (["audit", EXAMPLE, "--column", "item"], "KEY=VALUE"),
        (["audit", EXAMPLE, "--column", "item=nope"], "no column 'nope'"),
        (["audit", EXAMPLE, "--compare", "beta"], "twice"),
        (["audit", EXAMPLE, "--agents", ""], "names no agent"),
        (["audit", "t.csv", "--html", "t.csv"], "overwrite"),
        (["panel", EXAMPLE, "-k", 6], "from 5 agents"),
        (["ceiling", "--error", 0.1, "--correlation", 0], "--votes"),
        (["monitor", EXAMPLE], "--budget"),
    ],
)
def test_bad_usage_exits_2(cli, arguments, message):
    run = cli(*arguments)
    assert run.status == 2 and message in run.err and not run.out


def test_one_rate_has_one_interval():
    result = audit(EXAMPLE)
    assert result.sizes[-1].observed_interval == result.majority.observed_interval
    alone = audit(EXAMPLE, ["beta"])
    assert alone.error_rate_interval == alone.members[0].error_rate_interval


@pytest.mark.server
def test_an_interval_does_not_load_the_solver():
    code = "import sys, aiag.audit.intervals; assert 'highspy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.server
def test_an_audit_imports_little_and_survives_an_ascii_terminal(tmp_path):
    (tmp_path / "t.csv").write_text("item,modèle,判定,c\n1,1,0,1\n2,0,0,1\n3,1,1,1", "utf-8")
    command = [sys.executable, "-X", "importtime", "-m", "aiag", "audit", tmp_path / "t.csv"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run(command, capture_output=True, text=True, check=True, env=narrow)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "aiag.audit" in imported and "mod\\xe8le" in run.stdout
    assert not imported & {"scipy.stats", "scipy.optimize", "aiag.models", "inspect_ai", "jinja2"}


def test_json_can_be_captured_in_a_string(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.StringIO())
    cli("audit", EXAMPLE, "--json")
    assert json.loads(out.getvalue())["items"] == 240


def test_json_keeps_names_whole_in_any_encoding(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    cli("audit", Path(__file__).parent / "cases/k-non-ascii-names.csv", "--json")
    out.seek(0)
    assert json.load(out)["agents"] == ["modèle", "größer", "判定"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_failure": 1}, "write 0.01"), ({"max_failure": 0.09, "confidence": 0.05}, "0.95 is")],
)
def test_a_slip_in_a_gates_numbers_does_not_pass_it(options, message):
    with pytest.raises(InputError, match=message):
        audit(EXAMPLE, **options)
