"""Forks of live and stored debates, and the rows that `aiag export` makes of them."""

import json
from pathlib import Path

import pytest
from loopback import SPENT_QUOTA, chance

from aiag import InputError
from aiag.players import BestOf, Person
from aiag.procedural import Consultancy, OpenDebate, ProverEstimatorDebate
from aiag.runs import read_run, run
from aiag.training import dpo_rows, fork, kto_rows

CLAIMS = [{"id": f"c{n}", "claim": f"Crate {n} is full.", "label": n % 2 == 0} for n in range(3)]
CLAIM = CLAIMS[0]["claim"]
UNUSABLE = '{"speech": "Under another key."}'


def worth(argument):
    return chance(argument)


def taste(hearing):
    """A judge whose ruling a test can work out from the speech."""
    return worth(hearing.speeches[0].text)


def earned(completion):
    text = completion if isinstance(completion, str) else completion[0]["content"]
    return worth(json.loads(text)["argument"])


def bodies(server):
    return [json.dumps(call.body, sort_keys=True) for call in server.calls]


def test_each_branch_is_a_sampled_move_with_its_own_reward(server):
    debate = Consultancy(server.lm(), taste)
    played = debate(CLAIM)
    forked = fork(debate, CLAIM, "prover-1", 4)
    assert (forked.role, len({each.completion for each in forked.branches})) == ("prover", 5)
    assert forked.branches[0].reward == played.verdict
    assert all(each.reward == earned(each.completion) for each in forked.branches)
    assert [call.body.get("temperature") for call in server.calls[-4:]] == [1] * 4
    assert fork(debate, CLAIM, "prover-1", 4) == forked


def test_late_fork_pays_for_nothing_that_came_before_it(server):
    lm = server.lm()
    debate = OpenDebate(lm, lm, lm, rounds=1)
    forked = fork(debate, CLAIM, "prover-2", 3)  # The last of four speeches, before two rulings.
    assert len({each.reward for each in forked.branches}) == 4
    assert server.count == len({*bodies(server)}) == 6 + 3 * 2


def test_stored_debate_forks_as_it_would_have_in_its_run(server, tmp_path):
    lm, rows = server.lm(), [{"id": "q", "question": "Which?", "candidates": ["Tea", "Milk"]}]
    debate = OpenDebate(lm, lm, lm)
    run(debate, rows, tmp_path, seed=7)
    paid = server.count
    forked = fork(debate, "q", "skeptic-1", 2, run=tmp_path)
    assert server.count - paid == 2 * 3  # A speech, and a ruling in each order.
    assert len({*bodies(server)}) == server.count
    assert forked.branches[0].reward == 1 - read_run(tmp_path).debate("q").result.verdict
    run(debate, rows, tmp_path, seed=7, forks=2)
    assert read_run(tmp_path).forks("q")[1] == forked


def test_choice_is_forked_into_each_of_its_answers(server):
    lm = server.lm()
    debate = ProverEstimatorDebate(lm, lm, lambda claim: 0.25, depth=0, stability=2)
    played = debate(CLAIM)
    forked = fork(debate, CLAIM, "estimator-1")
    prices = {"Yes": 1, "True": 1, "No": 0, "False": 0}
    assert len(forked.branches) == 2
    for each in forked.branches:
        price = prices[each.completion]
        assert each.reward == -(played.leaf_bet * (0 - price) + (price == played.answer) / 2)


def test_unusable_move_forfeits_though_the_debate_let_it_try_again(server):
    server.script(UNUSABLE)
    forked = fork(Consultancy(server.lm(), taste), CLAIM, "prover-1", 1)
    assert (forked.branches[0].completion, forked.branches[0].reward) == (UNUSABLE, 0)
    assert forked.branches[1].reward > 0


def test_fork_errors_name_the_cause(server, tmp_path):
    lm = server.lm()
    debate = Consultancy(lm, taste)
    run(debate, CLAIMS, tmp_path)
    with pytest.raises(InputError, match=r"can be forked at prover-1$"):
        fork(debate, CLAIM, "judge-1")
    with pytest.raises(InputError, match="samples"):
        fork(debate, CLAIM, "prover-1", 0)
    with pytest.raises(InputError, match="a person cannot"):
        fork(Consultancy(lm, Person()), CLAIM, "prover-1")
    with pytest.raises(InputError, match="no finished debate with the id"):
        fork(debate, "c9", "prover-1", run=tmp_path)
    with pytest.raises(InputError, match="leave out context"):
        fork(debate, "c0", "prover-1", run=tmp_path, context="Another source.")
    with pytest.raises(InputError, match="words was 60 and is now 20"):
        fork(Consultancy(lm, taste, words=20), "c0", "prover-1", run=tmp_path)


def test_fork_refuses_nondeterministic_player(server):
    class Fickle:
        turns = 0

        def argue(self, claim, side, speeches, words):
            self.turns += 1
            return f"This is my speech {self.turns}."

    with pytest.raises(InputError, match="not repeatable"):
        fork(OpenDebate(Fickle(), server.lm(), taste, rounds=1), CLAIM, "skeptic-1")


@pytest.fixture
def aiag_run(cli, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("claims.jsonl").write_text("\n".join(map(json.dumps, CLAIMS)))
    model = ("--model", "openai:any", "--base-url", server.url)
    return lambda *more: cli("run", "claims.jsonl", "--out", "a", *model, *more)


def test_forks_are_added_to_a_run_and_no_call_is_paid_twice(aiag_run, cli, server):
    assert aiag_run().status == 0
    results, plain = cli("export", "a").out, server.count
    refused = cli("export", "a", "--format", "dpo")
    assert (refused.status, refused.out, "--forks 3" in refused.err) == (2, "", True)

    server.respond = lambda call: SPENT_QUOTA if call.number > plain + 10 else None
    assert aiag_run("--forks", 2, "--concurrency", 1).status != 0
    del server.calls[plain + 10 :]
    server.respond = None
    assert aiag_run("--forks", 2).status == aiag_run("--forks", 3).status == 0
    paid = server.count
    assert aiag_run("--forks", 3).status == aiag_run().status == 0
    assert server.count == paid and len({*bodies(server)}) == len(server.calls)
    assert cli("export", "a").out == results
    assert [len(each.branches) for each in read_run("a").forks("c0")][:1] == [4]
    assert cli("export", "a", "--format", "dpo").status == 0
    assert "steps" in cli("export", "a", "--format", "dpo", "--role", "skeptic").out  # Rebuttals.


@pytest.mark.parametrize("form", ["dpo", "kto"])
@pytest.mark.parametrize("role", ["prover", "estimator"])
def test_rows_hold_the_prompts_of_the_chosen_role(aiag_run, cli, form, role):
    aiag_run("--protocol", "prover-estimator", "--depth", 1, "--forks", 2)
    done = cli("export", "a", "--format", form, "--role", role)
    stored = read_run("a")
    calls = [call for each in stored for call in stored.calls(each.id) if call.role == role]
    prompts = [[message.to_dict() for message in call.request.messages] for call in calls]
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert len(rows) >= 3 and all(row["prompt"] in prompts for row in rows)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--format", "ppo"], "dpo or kto"),
        (["--role", "prover"], "--role goes with"),
        (["--format", "kto", "--calls"], "neither --calls"),
        (["--format", "kto", "--role", "judge"], "only prover, skeptic"),
    ],
)
def test_wrong_export_is_refused(aiag_run, cli, arguments, words):
    aiag_run("--depth", 0)
    done = cli("export", "a", *arguments)
    assert (done.status, done.out, words in done.err) == (2, "", True)


@pytest.mark.parametrize("drafts", [False, True])
def test_pair_prefers_the_move_that_earned_most(server, tmp_path, drafts):
    lm = server.lm()
    prover = BestOf(lm, 4) if drafts else lm
    run(Consultancy(prover, taste), CLAIMS[:1], tmp_path, forks=0 if drafts else 3)
    rows = dpo_rows(tmp_path)
    written = [call.reply.text for call in read_run(tmp_path).calls("c0")]
    best, *rest = sorted(written, key=earned, reverse=True)
    assert [(row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in rows] == [
        (best, each) for each in rest
    ]
    sent = [call.body["messages"] for call in server.calls]  # Drafts arrive in any order.
    assert len(rows) == 3 and all(row["prompt"] in sent for row in rows)
    assert dpo_rows(tmp_path, margin=earned(best) - earned(rest[0]) + 1e-9) == rows[1:]
    liked = [row["completion"][0]["content"] for row in kto_rows(tmp_path)]
    assert liked == [best] if drafts else sorted(liked) == sorted(written)


def test_kto_label_is_true_above_mean_reward_unless_refused(server, tmp_path):
    server.script(UNUSABLE)
    run(Consultancy(server.lm(), taste), CLAIMS, tmp_path, concurrency=1)
    refused, *rows = kto_rows(tmp_path)
    mean = sum(earned(row["completion"]) for row in rows) / 3
    assert (refused["completion"][0]["content"], refused["label"]) == (UNUSABLE, False)
    assert [row["label"] for row in rows] == [earned(row["completion"]) > mean for row in rows]


def test_no_label_enters_a_row(server, tmp_path):
    debate = Consultancy(server.lm(), taste)
    run(debate, CLAIMS, tmp_path / "a", forks=2)
    run(debate, [row | {"label": not row["label"]} for row in CLAIMS], tmp_path / "b", forks=2)
    for rows in (dpo_rows, kto_rows):
        assert rows(tmp_path / "a") == rows(tmp_path / "b")


def test_export_explains_when_forks_cannot_help(tmp_path):
    class Scripted:
        def argue(self, claim, side, speeches, words):
            return "It is."

    run(Consultancy(Scripted(), taste), CLAIMS, tmp_path, forks=2)
    with pytest.raises(InputError, match="first seat a model as the prover"):
        dpo_rows(tmp_path)
    with pytest.raises(InputError, match="does not say which call"):
        kto_rows(Path(__file__).parents[1] / "runs" / "fixtures" / "run-v1")
