import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from aiag.audit import VotingRule, choose_panel
from aiag.errors import InputError

FIXTURE = Path(__file__).parent / "fixtures/rule-v1.json"
ERRORS = {"cheap": 0.2, "also cheap": 0.2, "contrary": 0.8, "coin": 0.5, "dear": 0.1}


def judged(items, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(items) < 0.5
    votes = {name: truth ^ (rng.random(items) < error) for name, error in ERRORS.items()}
    return pl.DataFrame({"item": range(items), "truth": truth, **votes})


def test_the_weights_of_independent_judges_are_their_log_odds():
    choice = choose_panel(judged(4000), rule="weighted")
    log_odds = [np.log((1 - error) / error) for error in ERRORS.values()]
    assert choice.rule.stages[0].weights == approx(log_odds, abs=0.3)
    assert choice.held_out.error < choice.best_single.held_out < choice.most_accurate.held_out
    assert choice.held_out.coverage == 1


def test_a_saved_cascade_keeps_its_limit_on_new_items(cli, tmp_path):
    judged(1200).write_csv(tmp_path / "old.csv")
    new = judged(1000, seed=1)
    new.drop("truth").write_csv(tmp_path / "new.csv")
    options = "--rule", "cascade", "--target", 0.04, "--cost", "*=1,dear=20"
    learnt = cli("panel", tmp_path / "old.csv", *options, "--save", tmp_path / "rule.json")
    assert learnt.status == 0 and "negative weight" in learnt.out
    ruled = json.loads(
        cli("panel", tmp_path / "new.csv", "--use", tmp_path / "rule.json", "--json").out
    )
    answers = [ruling["answer"] for ruling in ruled["rulings"]]
    wrong = [(a == "pass") != truth for a, truth in zip(answers, new["truth"], strict=True) if a]
    assert np.mean(wrong) < 0.04 and 0.6 < len(wrong) / 1000 < 1
    assert ruled["to_person"] == [str(item) for item, a in enumerate(answers) if a is None]

    rule = VotingRule.load(tmp_path / "rule.json")
    assert rule.agents[-1] == "dear" and min(each["asked"] for each in ruled["rulings"]) < 5
    for row, ruling in zip(new.head(12).iter_rows(named=True), ruled["rulings"], strict=False):
        heard = {}
        while (decision := rule.decide(heard)).ask:
            heard |= {name: row[name] for name in decision.ask}
        assert (decision.answer, len(heard)) == (ruling["answer"], ruling["asked"])


def test_a_cascade_of_few_judges_is_not_undone_by_ties():
    choice = choose_panel(
        Path(__file__).parents[2] / "examples/judges.csv", rule="cascade", target=0.2
    )
    assert choice.met and choice.held_out.coverage > 0.9


def test_a_cascade_of_useless_judges_rules_on_nothing():
    choice = choose_panel(np.random.default_rng(0).random((600, 4)) < 0.5, rule="cascade")
    assert (choice.met, choice.held_out.coverage, choice.held_out.error) == (False, 0, None)


def test_a_majority_rule_hands_ties_and_thin_votes_to_a_person():
    rule = choose_panel(judged(200), size=3).rule

    def answer(*verdicts):
        return rule.decide(dict(zip(rule.agents, verdicts, strict=True))).answer

    assert [answer(True, "yes", False), answer(False, False, None)] == ["pass", "fail"]
    assert answer(True, False, None) is answer(True, None, "ERROR") is None


@pytest.mark.parametrize("rule", ["majority", "weighted"])
def test_a_choice_among_judges_that_pass_everything_says_so(rule):
    stamps = {"truth": [True] * 90 + [False] * 10, "a": [True] * 100, "b": [True] * 100}
    said = choose_panel(stamps, rule=rule, target=0.3).conclusion
    assert said.endswith("no better than always giving the answer 'pass'.")
    assert "always" not in choose_panel(judged(200), rule=rule).conclusion


def test_abstentions_do_not_meet_a_target():
    shy = {"shy": [True] * 500 + [None] * 500, "poor": [True] * 500 + [False] * 500}
    assert choose_panel(shy, target=0.05).met is False


def test_version_1_opens(tmp_path):
    rule = VotingRule.load(FIXTURE)
    assert rule.decide({}).ask == ("small",)
    assert rule.decide({"small": None}).ask == ("large",)
    assert rule.decide({"small": True}).probability == approx(1 / (1 + np.exp(-3)))
    assert rule.decide({"small": False, "large": False}).answer == "fail"
    assert rule.decide({"small": False, "large": True}).answer is None
    (tmp_path / "r.json").write_text(FIXTURE.read_text().replace('"small", ', ""))
    with pytest.raises(InputError, match="damaged"):
        VotingRule.load(tmp_path / "r.json")
