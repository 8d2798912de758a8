"""No way of saving, spelling or losing data may ease a gate unsaid."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.stats import beta, fisher_exact

from aiag.audit import Certificate, Reading, audit, read_outcomes
from aiag.audit.vote import decisions
from aiag.errors import InputError

CASES = Path(__file__).parent / "cases"
PANEL = "i-inspect-grader-panel"


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.chdir(CASES)
    return lambda command: cli("audit", *command.split())


@pytest.mark.parametrize(
    ("command", "judges", "failures", "items", "status"),
    [
        ("a-abstentions.csv --max-failure 0.1", 3, 56, 200, 1),
        ("a-abstentions.csv --max-failure 0.3 --votes 5", 3, 56, 200, 1),
        ("a-abstentions-inspect --max-failure 0.1", 3, 28, 100, 1),
        ("b-rubber-stamps.csv --max-failure 0.1", 3, 8, 200, 1),
        ("b-rubber-stamps.csv --max-false-fail 0.1", 3, 8, 200, 0),
        ("c-lm-eval-unnamed-filters --filter strict-match --max-failure 0.15", 3, 2, 25, 1),
        ("c-lm-eval-unnamed-filters --filter flexible-extract", 3, 1, 25, 0),
        ("d-promptfoo-order --max-failure 0.2", 3, 9, 30, 1),
        ("e-human-label.csv --max-failure 0.1", 3, 25, 100, 1),
        ("f-error-code-minus-one.csv --threshold 7 --max-failure 0.18", 3, 10, 80, 1),
        ("f-error-code-minus-one.csv --threshold 7 --scale -1,10", 3, 10, 100, 0),
        ("f-error-code-999-inspect --threshold 0.7 --max-failure 0.28", 3, 10, 48, 1),
        ("f-error-code-999-inspect --threshold 0.7 --max-failure 0.4", 3, 10, 48, 1),
        (
            "f-error-code-999-inspect --threshold 0.7 --max-failure 0.4 --max-undecided 0.2",
            3,
            10,
            48,
            0,
        ),
        ("g-later-draws-fail.csv --max-failure 0.1", 3, 1, 60, 1),
        ("h-markdown-cell.csv", 3, 6, 40, 0),
        (f"{PANEL} --graders --truth {PANEL}/labels.csv", 3, 8, 40, 0),
        ("i-inspect-invalidated --max-failure 0.2", 3, 5, 30, 1),
        ("i-inspect-retry", 3, 8, 40, 0),
        ("j-same-file-name", 3, 8, 40, 0),
        ("j-same-file-name-agreeing", 2, 8, 40, 0),
        ("k-no-break-space-in-agent.csv", 3, 8, 40, 0),
        ("k-normal-form-in-item.csv --max-failure 0.1", 3, 8, 40, 1),
        ("l-alpaca-eval", 3, 3, 12, 0),
        ("l-deepeval-test-run.json", 3, 3, 12, 0),
        ("l-mt-bench-single.jsonl --threshold 7", 3, 3, 12, 0),
        ("l-nested-json --column correct=result.judge.pass", 3, 3, 12, 0),
        ("l-ragas-result.csv --threshold 0.5", 3, 3, 12, 0),
    ],
)
def test_counts_made_from_the_files(run, command, judges, failures, items, status):
    ran = run(f"{command} --json")
    result = json.loads(ran.out)
    found = len(result["agents"]), result["majority"]["failures"], result["items"], ran.status
    assert found == (judges, failures, items, status)
    assert result["majority"]["certified"] == approx(beta.ppf(0.95, failures + 1, items - failures))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("c-lm-eval-unnamed-filters", "'strict-match', 'flexible-extract'"),
        ("m-same-ids", "'1 + 7 = 8'"),
        ("l-nested-json", "Try --column item=id --column score=result.judge.pass"),
        ("a-abstentions.csv --max-false-pass 0.1", "needs each item's truth"),
        ("a-abstentions.csv --verdicts --max-failure 0.1", "nothing says which are right"),
        ("l-nested-json --html l-nested-json/judge_a/results.jsonl", "overwrite"),
    ],
)
def test_refusals_name_the_cause(run, command, message):
    ran = run(command)
    assert ran.status == 2 and message in ran.err


def test_each_kind_of_error_has_its_own_limit(run):
    result = audit(CASES / "b-rubber-stamps.csv", max_false_pass=0.5)
    bad, good = result.majority.false_pass, result.majority.false_fail
    assert (bad.failures, bad.items, bad.certified, good.failures, good.items) == (8, 8, 1, 0, 192)
    assert good.certified == approx(1 - 0.05 ** (1 / 192)) and not result.gate.passed
    assert run("b-rubber-stamps.csv").out.startswith("This panel is no better than always giving")
    table = {"truth": ["ham"] * 97 + ["spam"] * 3, "a": ["ham"] * 100}
    assert not audit(table, max_failure=0.2).gate.passed


@pytest.mark.parametrize("words", [("pass", "fail"), ("ham", "spam")])
@pytest.mark.parametrize(
    ("missed", "rare", "passed"), [(0, 3, True), (1, 2, True), (3, 3, False), (9, 10, False)]
)
def test_a_rare_class_fails_a_gate_only_if_the_vote_clearly_misses_it(words, missed, rare, passed):
    common, other = words
    votes = [common] * missed + [other] * (rare - missed) + [other] * 5 + [common] * 295
    gate = audit({"truth": [other] * rare + [common] * 300, "a": votes}, max_failure=0.1).gate
    assert gate.passed == passed
    assert any(f"wrong on {missed} of {rare}" in c.finding for c in gate.checks) == bool(missed)


def test_bad_items_without_a_decision_do_not_ease_the_false_pass_gate():
    table = {"truth": ["pass"] * 900 + ["fail"] * 100, "a": ["pass"] * 940 + ["fail"] * 60}
    table["b"] = table["c"] = ["pass"] * 900 + [None] * 40 + ["fail"] * 60
    assert audit(table, max_false_fail=0.1).gate.passed
    (failed,) = (c for c in audit(table, max_false_pass=0.1).gate.checks if not c.passed)
    assert "bad items with no decision, 40.0%" in failed.finding
    with pytest.raises(InputError, match="known for 3 votes, not 1"):
        audit(table, max_false_pass=0.1, votes=1)


def test_a_gate_on_one_kind_refuses_outcomes_of_unknown_kind():
    table = {"item": [1, 2], "answer": ["fail", "pass"], "truth": ["fail", None], "correct": [1, 0]}
    with pytest.raises(InputError, match="needs each item's truth"):
        audit(table, max_false_pass=0.99)


def test_later_draws_without_a_decision_count_but_those_never_drawn_do_not():
    first = [{"item": item, "agent": "a", "draw": 1, "correct": True} for item in range(100)]
    crashed = [row | {"draw": 2, "correct": None} for row in first]
    assert not audit(first + crashed, max_failure=0.1).gate.passed
    assert audit([*first, first[0] | {"draw": 2}], max_failure=0.1).gate.passed


def test_an_audits_certificate_limits_the_overall_rate():
    result = audit(CASES / "b-rubber-stamps.csv")
    stored = Certificate.load(CASES.parent / "fixtures/certificate-v2.json")
    for each in result.certificate(), stored:
        assert each.limit() == each.limit(True) == approx(beta.ppf(0.95, 9, 192))
        assert (each.false_leaves, each.false_pass.failures) == (None, 8)
    assert audit([[1]]).certificate().false_pass is None


def test_a_fail_is_a_real_verdict_where_every_truth_is_pass():
    assert not audit({"truth": [True, True], "a": [True, False]}).warnings


def test_the_advice_on_an_unknown_file_does_not_make_its_truth_a_judge(cli, tmp_path):
    rows = [{"meta": {"uid": i, "gold": i < 5}, "eval": {"ok": i < 7}} for i in range(10)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    advice = cli("audit", tmp_path).err.partition("Try ")[2].split()
    result = json.loads(cli("audit", tmp_path, *advice, "--json").out)
    assert (result["agents"], result["majority"]["false_pass"]["failures"]) == (["a"], 2)


def test_a_gate_and_a_certificate_answer_for_every_draw():
    result = audit(CASES / "g-later-draws-fail.csv", max_failure=0.1)
    assert (result.all_draws.failures, result.all_draws.observed) == ((1, 24, 24), approx(49 / 180))
    assert result.gate.limit == result.certificate().limit() == approx(beta.ppf(0.95, 18, 43))


def test_a_judge_with_one_draw_votes_in_all():
    draws = {"once": "0", "also once": "1", "thrice": "100"}
    rows = [
        {"item": 1, "agent": agent, "draw": draw, "correct": cell}
        for agent, cells in draws.items()
        for draw, cell in enumerate(cells)
    ]
    assert audit(rows).all_draws.failures == (0, 1, 1)


def test_a_group_with_no_complete_item_is_still_shown():
    result = audit({"group": [*"xxy"], "a": [1, 1, 0], "b": [1, 1, 0], "c": [1, 0, None]})
    hardest = json.loads(result.to_json())["groups"][0]
    assert (hardest["name"], hardest["failures"], hardest["error_rate"]) == ("y", 1, None)
    assert [g.items for g in audit(CASES / "k-normal-form-in-group.csv").groups] == [40]


@pytest.mark.parametrize(
    ("scores", "threshold", "unscored"),
    [
        ([1, 5, 10, -1], 7, [-1]),
        ([0.2, 0.9, -1, 999], 0.5, [-1, 999]),
        ([0, 1, 99], 1, [99]),
        ([0, 55, 100, -99, 9999], 50, [-99, 9999]),
        ([-2, -1, 0, 2], 1, []),
        ([-0.5, 0.3, -999], 0, [-999]),
        ([10, 99], 50, []),
        ([0, 1, 10], 1, []),
        ([0, 100, 9999], 10, [9999]),
        ([0.2, 0.9, 100], 0.5, [100]),
    ],
)
def test_error_codes_among_scores(scores, threshold, unscored):
    outcomes = read_outcomes({"a": [float(s) for s in scores]}, Reading(threshold=threshold))
    assert [
        s for s, cell in zip(scores, outcomes.cells.ravel(), strict=True) if cell < 0
    ] == unscored
    assert bool(outcomes.warnings) == bool(unscored)


def test_tonight_against_last_night(cli, tmp_path):
    def night(bad_passed, good_failed, *options):
        rows = ["fail,pass"] * bad_passed + ["fail,fail"] * (40 - bad_passed)
        rows += ["pass,fail"] * good_failed + ["pass,pass"] * (400 - good_failed)
        (tmp_path / "t.csv").write_text("\n".join(["truth,a", *rows]))
        return cli("audit", tmp_path / "t.csv", *options)

    night(2, 40, "--save", tmp_path / "last.json")
    assert night(4, 46, "--baseline", tmp_path / "last.json").status == 0
    worse = night(14, 28, "--baseline", tmp_path / "last.json")  # As many failures in all.
    chance = fisher_exact([[14, 26], [2, 38]], alternative="greater").pvalue
    assert worse.status == 1 and "false pass rate" in worse.out and f"{chance:.2g}" in worse.out


TABLES = arrays(np.int8, (12, 4), elements=st.sampled_from([0, 1, 1, -1]), fill=st.nothing())
SPELLINGS = [
    str,
    str.upper,
    lambda name: unicodedata.normalize("NFD", name),
    lambda name: name.replace(" ", "\u00a0") + "\u200b",
]


def by_counting(right):
    votes = [[cell for cell in row if cell >= 0] for row in right.tolist()]
    decided = [row for row in votes if 2 * len(row) >= right.shape[1]]
    return sum(2 * row.count(0) >= len(row) for row in decided), len(decided)


@settings(max_examples=10)
@given(TABLES, st.randoms(use_true_random=False))
def test_order_files_and_spellings_leave_the_vote_alone(tmp_path_factory, right, random):
    right[0] = 1
    lines = [
        ",".join(random.choice(SPELLINGS)(name) for name in (f"café {item}", f"jugé {agent}"))
        + f",{cell if cell >= 0 else ''}"
        for (item, agent), cell in np.ndenumerate(right)
    ]
    random.shuffle(lines)
    files = [tmp_path_factory.mktemp("part") / "t.csv" for _ in range(2)]
    for file, part in zip(files, (lines[:20], lines[20:]), strict=True):
        file.write_text("\n".join(["item,agent,correct", *part]), "utf-8")
    result = audit(random.sample(files, 2))
    assert (result.majority.failures, result.items, len(result.agents)) == (*by_counting(right), 4)


@given(arrays(np.int8, st.integers(2, 9), elements=st.integers(0, 1), fill=st.nothing()))
def test_blanking_a_vote_that_could_not_turn_the_outcome_changes_nothing(wrong):
    for member in range(len(wrong)):
        turned, blanked = wrong.copy(), wrong.copy()
        turned[member], blanked[member] = 1 - wrong[member], -1
        if decisions(turned) == decisions(wrong):
            assert decisions(blanked) == decisions(wrong)


@pytest.mark.parametrize("name", ["Human Label", "human", "gold_verdict", "expert", "my_label"])
def test_a_persons_labels_are_no_judge(name):
    table = {"a": [1, 1], "b": [1, 1], name: [1, 0]}
    outcomes = read_outcomes(table)
    assert (outcomes.agents, outcomes.cells.tolist()) == (("a", "b"), [[[0, 0], [1, 1]]])
    assert len(read_outcomes(table, agents=[*table]).agents) == 3


def test_other_columns_are_neither_labels_nor_the_item():
    judges = {"a_label": [1, 1], "b_label": [1, 0], "expert_prompt": [1, 1]}
    assert audit(judges).agents == (*judges,)
    assert audit(judges | {"reviewer": ["Ann", "Bo"]}, [*judges]).commonest_answer is None
    assert audit({"item": [1, 1], "agent": [*"ab"], "correct": [1, 1], "text": [*"xy"]}).items == 1


def test_names_that_stand_side_by_side_stay_apart():
    rows = [{"item": item, "agent": "a", "correct": item == "aB"} for item in ("aB", "Ab")]
    assert audit(rows).items == 2


def test_files_of_one_name_on_other_items_are_one_agent(tmp_path):
    for task in "math", "code":
        (tmp_path / task).mkdir()
        for judge in "ab":
            (tmp_path / task / f"{judge}.csv").write_text(f"id,passed\n{task},1")
    assert (audit(tmp_path).agents, audit(tmp_path).items) == (("a", "b"), 2)


def test_files_without_ids_must_hold_the_same_questions(tmp_path):
    (tmp_path / "a.csv").write_text("question,correct\nWhy?,1\nHow?,0")
    (tmp_path / "b.csv").write_text("question,correct\nHow?,0\nWhy?,1")
    with pytest.raises(InputError, match="not the same item"):
        audit(tmp_path)
    assert audit(tmp_path, reading=Reading(columns={"item": "question"})).majority.failures == 1
