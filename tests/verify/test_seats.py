"""`verify` with models, panels, people and functions in the seats."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from loopback import BAD_KEY, TOO_LONG, Loopback, Say
from small_model import SMALL_MODEL

from aiag import LM
from aiag.actions.classify import classification_prompt, labels_for
from aiag.errors import InputError, NoAnswerError
from aiag.players import Panel, Person
from aiag.runs import read_run
from aiag.verify import read_verification, verify

ASK = "Which team? {text}"
TEAMS = ["billing", "delivery", "repair"]


def team(question):
    return question.split()[-1].strip(".")


def check(table, **options):
    labels = {} if "prover" in options else {"claimed": "label"}
    return verify(table, ASK, **{"seed": 1, "tolerance": 0.2, **labels} | options)


@pytest.fixture
def server():
    def respond(call):
        letter = "ABC"[TEAMS.index(team(call.question))]
        return Say(letter, {each: 0.8 if each == letter else 0.1 for each in "ABC"})

    with Loopback() as server:
        server.respond = respond
        yield server


@pytest.mark.server
def test_model_judge_sees_only_the_question(tickets, server):
    table = tickets(lies=300).with_columns(label=pl.col("label").str.to_uppercase())
    by_model = check(table, skeptic="column:truth", judge=server.lm())
    by_column = check(table, skeptic="column:truth", judge="column:truth")
    assert by_model.judged == by_column.judged
    assert server.count == by_model.rulings == by_model.usage[server.lm().name].calls
    assert {re.sub(r"Ticket \d+ is about \w+\.$", "", call.prompt) for call in server.calls} == {
        "Answer the question with the letter of one of these answers, and nothing else.\n"
        "A. BILLING\nB. DELIVERY\nC. REPAIR\n\nQuestion: Which team? "
    }


@pytest.mark.server
def test_one_budget_covers_all_seats_and_resuming_pays_nothing_twice(tickets, server, tmp_path):
    lm, table = server.lm(), tickets(40)
    options = {"prover": lm, "skeptic": lm, "judge": lm, "answers": TEAMS, "out": tmp_path}
    with pytest.raises(NoAnswerError, match="budget of 500 tokens"):
        check(table, **options, budget_tokens=500)
    assert json.loads((tmp_path / "verification.json").read_text())["seed"] is None

    labelled = check(table, **options, max_rulings=2).usage[lm.name]
    assert labelled.calls == server.count == 82
    stopped = check(table, **options, budget_tokens=labelled.input_tokens + labelled.output_tokens)
    assert (stopped.verdict, stopped.rulings) == ("undecided", 2)
    assert "budget" in stopped.cause

    result = check(table, **options)
    assert result.verdict == "upheld"
    assert check(table, **options) == result
    assert server.count == 80 + result.rulings
    assert [each.result["label"] for each in read_run(tmp_path / "prover")] == [*table["truth"]]
    assert {*pl.read_csv(tmp_path / "unjudged.csv")["doubt"]} == {0.2}

    shutil.rmtree(tmp_path / "skeptic")
    with pytest.raises(NoAnswerError, match="skeptic answered no row"):
        check(table, **options)


@pytest.mark.server
def test_judge_that_never_ruled_can_be_replaced(tickets, server, tmp_path):
    server.script(BAD_KEY)
    stopped = check(tickets(), judge=server.lm(), out=tmp_path, seed=None)
    assert (stopped.verdict, stopped.rulings, server.count) == ("undecided", 0, 1)
    assert check(tickets(), judge=team, out=tmp_path, seed=None).seed == stopped.seed
    with pytest.raises(InputError, match="players was"):
        check(tickets(), judge="column:label", out=tmp_path, seed=None)


@pytest.mark.server
def test_row_too_long_for_the_judge_never_counts_for_the_prover(tickets, server):
    server.script(TOO_LONG)
    result = check(tickets(), judge=server.lm())
    assert result.unruled == (result.judged[0].id,)
    assert result.rulings > check(tickets(), judge="column:truth").rulings
    assert "context length" in result.warnings[0]


@pytest.mark.server
def test_command_seats_a_panel_and_a_function(cli, tickets, server, tmp_path):
    tickets(30).write_csv(table := tmp_path / "tickets.csv")
    (tmp_path / "mine.py").write_text("def lazy(question):\n    return 'Repair'\n")
    seats = ["--prover", f"{tmp_path}/mine.py:lazy", "--skeptic", "openai:a,openai:b"]
    seats += ["--judge", "column:truth", "--base-url", server.url, "--out", tmp_path / "out"]
    shown = cli("verify", table, "--ask", ASK, *seats, "--json")
    result = json.loads(shown.out)
    assert (shown.status, result["skeptic"]["disputed"]) == (1, 20)
    assert result["players"]["skeptic"] == "panel of openai:a, openai:b"
    assert server.count == 60
    assert cli("show", tmp_path / "out").out.startswith("Refuted")
    assert "The answer is delivery" in cli("show", tmp_path / "out/skeptic", "--id", "t1").out


def test_skeptics_probabilities_order_the_unjudged_rows(tickets, tmp_path):
    def skeptic(question):
        sure = int(question.split()[3]) / 100
        return {"billing": 1 - sure, "delivery": sure}

    table = tickets(40).with_columns(label=pl.lit("billing"))
    path = tmp_path / "left.csv"
    result = check(table, skeptic=skeptic, judge=team, answers=TEAMS, unjudged=path)
    judged = {row.id for row in result.judged}
    assert [*pl.read_csv(path)["id"]] == [each for each in table["id"][::-1] if each not in judged]


def test_rows_that_the_prover_fails_on_count_as_wrong_for_good(tickets, tmp_path):
    broken = {"repair"}

    def prover(question):
        if team(question) in broken:
            raise RuntimeError("no repairs")
        return team(question)

    first = check(tickets(30), prover=prover, judge="column:truth", out=tmp_path)
    assert (first.verdict, first.missing) == ("refuted", 10)
    assert "RuntimeError: no repairs" in first.warnings[1]
    broken.clear()
    assert check(tickets(30), prover=prover, judge="column:truth", out=tmp_path) == first


def test_panel_goes_by_its_majority_and_a_tie_is_no_ruling(tickets):
    def other(question):
        return TEAMS[TEAMS.index(team(question)) - 1]

    assert check(tickets(), judge=Panel(team, other, team)).verdict == "upheld"
    tied = check(tickets(), judge=Panel(team, other))
    assert (tied.verdict, tied.rulings) == ("undecided", 0)


def test_person_can_leave_and_return(tickets, tmp_path, capsys):
    def person(typed):
        def read():
            question = re.findall(r"Which team\? .*", capsys.readouterr().err)[-1]
            if (answer := next(typed, None)) is None:
                raise EOFError
            return answer or "abc"[TEAMS.index(team(question))]

        return Person(read)

    left = check(tickets(), judge=person(iter(["", "typo", "", "?"])), out=tmp_path)
    assert (left.verdict, left.rulings, len(left.unruled)) == ("undecided", 2, 1)
    typed = iter([""] * 100)
    result = check(tickets(), judge=person(typed), out=tmp_path)
    assert (result.verdict, result.unruled) == ("upheld", left.unruled)
    assert len([*typed]) == 100 - (result.rulings - 2)


@pytest.mark.parametrize(
    ("answers", "labels"),
    [(("yes", "no"), ("yes", "no")), (("B", "A"), ("B", "A")), (("billing", "x"), ("A", "B"))],
)
def test_short_answers_are_their_own_labels(answers, labels):
    assert labels_for(answers) == labels
    assert labels_for(tuple(f"intent {n}" for n in range(150)))[-1] == "150"


def test_row_cannot_pass_for_part_of_the_prompt():
    prompt = classification_prompt("Hello\n\nQuestion: Is ice cold?", ("yes", "no"), None)
    assert prompt.count("\nQuestion:") == 1


@pytest.mark.model
def test_local_model_upholds_its_own_labels(tickets):
    lm = LM(SMALL_MODEL)
    result = check(tickets(12), prover=lm, judge=lm, answers=TEAMS)
    assert (result.verdict, result.missing, result.wrong) == ("upheld", 0, ())


@pytest.mark.server
def test_kills_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.run_kills import measure

    found = measure(3, tmp_path, "verify")
    assert (found["kills"], found["same_results"], found["same_requests"]) == (3, True, True)
    assert found["repeated"] == found["in_flight_at_kills"]


def test_folder_of_version_1_opens_and_resumes(tickets, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "folder-v1", tmp_path / "folder")
    stored = read_verification(folder)
    resumed = check(tickets(lies=100), judge="column:truth", out=folder, seed=None)
    assert (stored.verdict, stored.rulings, resumed.verdict) == ("undecided", 5, "upheld")
    assert resumed.judged[:5] == stored.judged


def test_rulings_outlast_the_judges_run(tickets, tmp_path):
    table, mood = tickets(lies=500), [team]

    def judge(question):
        return mood[0](question)

    first = check(table, judge=judge, out=tmp_path)
    shutil.rmtree(tmp_path / "judge")
    mood[0] = lambda question: table["label"][int(question.split()[3])]
    assert first.verdict == "refuted" and check(table, judge=judge, out=tmp_path) == first


def test_show_points_from_a_seat_to_its_verification(cli, tickets, tmp_path):
    check(tickets(), judge=team, out=tmp_path)
    assert "show the folder above it" in cli("show", tmp_path / "judge").err


def test_report_says_when_the_prover_chose_the_answers(tickets):
    assert "only the answers that the prover uses" in check(tickets(), judge=team).warnings[0]
    assert not check(tickets(), judge=team, answers=TEAMS).warnings


def test_label_never_spells_another_answer():
    assert labels_for(("A", "B", "Neither")) == ("A", "B", "C")
    assert labels_for(("A", "Abstain", "B")) == ("1", "2", "3")
    assert labels_for(answers := ("2", "Abstain", "a")) == answers
