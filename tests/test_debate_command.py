import json
import sys

import pytest
from loopback import Loopback

from aiag import InputError
from aiag.procedural.lineup import Lineup
from aiag.texts import split_steps

STEPS = ["2 + 3 = 5.", "5 * 4 = 21."]
UNUSED_MODEL = ("--model", "openai:unused", "--base-url", "http://127.0.0.1:1")
SUM = "(2 + 3) * 4 = 21"


@pytest.fixture
def steps(tmp_path):
    path = tmp_path / "steps.txt"
    path.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(STEPS).encode())
    return path


def test_debate_shows_its_path_verdict_and_cost(cli, steps):
    done = cli("debate", SUM, "--steps", steps, *UNUSED_MODEL, "--checker")
    assert done.status == 0
    assert "▶ 5 * 4 = 21." in done.out
    assert "The argument fails." in done.out and "5 * 4 is 20, not 21" in done.out
    assert "judge: ruling made" in done.err


def test_json_is_alone_on_standard_output(cli):
    with Loopback() as server:
        model = ["--model", "openai:any", "--base-url", server.url]
        done = cli("debate", "Ice floats on water.", *model, "--depth", 1, "--json")
    record = json.loads(done.out)
    assert record["leaf"] in record["levels"][0]["subclaims"]
    assert record["cost"]["judge"]["calls"] == 2  # One step of each side.


def test_prover_that_only_restates_ends_unresolved(cli):
    with Loopback(lambda call: json.dumps({"steps": ["Ice floats."]})) as server:
        model = ["--model", "openai:any", "--base-url", server.url]
        done = cli("debate", "Ice floats.", *model, "--json")
    record = json.loads(done.out)
    assert (done.status, record["verdict"]) == (3, None)
    assert "restates the claim" in record["cause"]


def test_text_stays_text_in_the_terminal(cli, steps):
    claim = "[red]Sums\x1b[2J are fine[/blue]"
    done = cli("debate", claim, "--steps", steps, *UNUSED_MODEL, "--checker")
    assert "[red]Sums\\x1b[2J are fine[/blue]" in done.out


def test_context_is_a_file_or_the_text_itself(cli, steps, tmp_path):
    (source := tmp_path / "source.txt").write_text("(2 + 3) * 4 =\n")
    for context in (source, "(2 + 3) * 4 ="):
        options = ["--steps", steps, *UNUSED_MODEL, "--checker", "--json"]
        done = cli("debate", "The answer is 21.", "--context", context, *options)
        assert json.loads(done.out)["context"] == "(2 + 3) * 4 ="


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "the claim is empty"),
        (["x" * 3000], "the limit is 2,000"),
        (["Ice.", "--model", "not a model"], "unknown model"),
        (["Ice.", "--protocol", "duel"], "unknown protocol"),
        (["Ice.", "--estimator", "person"], "no estimator"),
        (["Ice.", "--depth", "-1"], "depth must be"),
        (["Ice.", "--context", "missing.txt"], "missing.txt: No such file"),
        (["Ice.", "--steps", sys.executable], "aiag: "),
    ],
)
def test_bad_input_is_one_line(cli, arguments, message):
    done = cli("debate", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_missing_extra_names_its_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "llguidance", None)
    assert 'pip install ".[local]"' in cli("debate", "Ice floats.").err


@pytest.mark.parametrize(
    "text",
    [
        "\n\n".join(STEPS),
        "My working:\n1. 2 + 3 = 5.\n2) 5 * 4\n   = 21.\n",
        "# Working\n**Step 1:** 2 + 3 = 5.\n\nSTEP 2: 5 * 4 = 21.",
        "Working\n- 2 + 3 = 5.\n* 5 * 4 = 21.",
        "### Step 1: 2 + 3 = 5.\n\n---\n\n### Step 2:\n$$\n5 * 4 = 21.\n$$",
        "```\n2 + 3 = 5.\n5 * 4 = 21.\n```",
        json.dumps(STEPS),
        json.dumps({"id": 1, "steps": STEPS}),
    ],
)
def test_steps_as_people_write_them(text):
    assert split_steps(text) == STEPS


def test_numbers_that_open_a_step_are_kept():
    assert split_steps("1.5 + 1 = 2.5\n-3 + 4 = 1") == ["1.5 + 1 = 2.5", "-3 + 4 = 1"]


@pytest.mark.parametrize("opening", ["Since 2 + 2 = 5, we get:", "Tom has 5 pens"])
def test_opening_line_that_asserts_something_is_no_title(opening):
    assert split_steps(f"{opening}\n1. {STEPS[0]}") == [opening, STEPS[0]]


def test_conclusion_below_a_list_is_a_step_of_its_own():
    assert split_steps(f"1. {STEPS[0]}\n\nSo it is 5.") == [STEPS[0], "So it is 5."]


def test_bare_number_is_a_step():
    assert split_steps("42") == ["42"]


def lineup(tmp_path, toml, **options):
    (path := tmp_path / "seats.toml").write_text(toml)
    return Lineup(path, **options)


def test_seat_overrides_the_top_of_the_file(tmp_path):
    seats = lineup(
        tmp_path,
        """
        model = "openai:big"
        base_url = "http://127.0.0.1:1/v1"
        api_key_env = "TEAM_KEY"
        temperature = 0.5
        [prover]
        temperature = 1.0
        [skeptic]
        model = "anthropic:other"
        [judge]
        base_url = "http://127.0.0.1:2/v1"
        prompts.fact = "True? {claim}"
        """,
    )
    prover, skeptic, judge = map(seats.player, ("prover", "skeptic", "judge"))
    assert (prover.lm.settings.temperature, judge.lm.settings.temperature) == (1, 0.5)
    assert judge.prompts.fact.question == "True? {claim}" != prover.prompts.fact.question
    keys = [player.lm.settings.api_key_env for player in (prover, skeptic, judge)]
    assert keys == ["TEAM_KEY", None, None]
    assert skeptic.lm.settings.base_url is None


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[judge]\ntemprature = 1", r"\[judge\]: temprature: unknown"),
        ("[jugde]\nmodel = 'x'", "jugde: unknown"),
        ("[judge]\napi_key = 'sk-1'", "api_key_env"),
        ("[judge.prompts]\nfact = 'So?'", "must name {claim}"),
        ("model = ", "not valid TOML"),
    ],
)
def test_mistake_in_the_config_is_named(tmp_path, toml, message):
    with pytest.raises(InputError, match=message):
        lineup(tmp_path, toml)
