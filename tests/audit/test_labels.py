import csv
import json

import numpy as np
import pytest
from pytest import approx

from aiag.audit import Reading, agreement, audit
from aiag.audit.intervals import clopper_pearson
from aiag.audit.labels import prediction_powered


def judged(rng, items, rate, error):
    """Truths, and three judges that share half of their errors."""
    truths = rng.random(items) < rate
    shared, own = rng.random((items, 1)) < error / 2, rng.random((items, 3)) < error / 2
    votes = truths[:, None] ^ (shared | own) if error < 0.5 else rng.random((items, 3)) < 0.9
    return truths.astype(float), votes.astype(float)


@pytest.mark.parametrize(("error", "least", "most"), [(0.05, 300, 600), (0.5, 95, 110)])
def test_few_labels_cover_the_rate_and_are_worth_what_is_said(error, least, most):
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        truths, votes = judged(rng, 2000, 0.7, error)
        found.append(prediction_powered(truths[:100], votes[:100], votes[100:]))
    intervals = [clopper_pearson(estimate * worth, worth) for estimate, worth in found]
    assert np.mean([low <= 0.7 <= high for low, high in intervals]) >= 0.94
    estimates, worth = np.array(found).T
    assert least < worth.mean() < most
    assert 0.7 * 0.3 / np.mean((estimates - 0.7) ** 2) == approx(worth.mean(), rel=0.25)


def test_from_no_labels_to_a_pass_rate(cli, tmp_path):
    truths, votes = judged(np.random.default_rng(1), 1000, 0.6, 0.1)
    votes[:200] = 1  # Lenient judges.
    table, sheet = tmp_path / "t.csv", tmp_path / "labels.csv"
    np.savetxt(table, np.c_[range(1000), votes], "%d", ",", header="item,a,b,c", comments="")
    first = cli("audit", table, "--to-label", sheet, "--sample", 150, "--html", tmp_path / "t.html")
    assert first.status == 0 and "nothing shows whether they are right" in first.out
    assert cli("audit", table, "--to-label", sheet).status == 2
    drawn = [int(row["item"]) for row in csv.DictReader(sheet.read_text().splitlines())]
    assert len(set(drawn)) == 150 and 400 < np.mean(drawn) < 600
    sheet.write_text("\n".join(["item,truth", *(f"{item},{truths[item]}" for item in drawn)]))
    result = json.loads(cli("audit", table, "--truth", sheet, "--max-failure", 0.3, "--json").out)
    rate, (low, high) = result["pass_rate"], result["pass_rate"]["estimate_interval"]
    assert low < truths.mean() < high < rate["judges"] + 0.05 and rate["worth"] > 200
    assert (result["items"], result["undecided"], rate["unlabelled"]) == (150, 0, 850)


def test_agreement_and_near_duplicates():
    columns = {"a": [1] * 25 + [0] * 25, "b": [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15}
    twins, pair, _ = agreement(columns | {"copy": columns["a"]}).pairs
    assert (twins.second, twins.near_duplicates, pair.near_duplicates) == ("copy", True, False)
    assert (pair.agreement, pair.kappa) == approx((0.7, 0.4))


def test_the_effect_of_order_in_mt_bench(tmp_path):
    games = [("model_1", "model_2")] * 3 + [("model_2", "model_2"), ("error", "tie")]
    rows = [
        {"question_id": number, "turn": 1, "model_1": "x", "model_2": "y", "judge": ["j", "pair"]}
        | {"g1_winner": first, "g2_winner": second}
        for number, (first, second) in enumerate(games)
    ]
    (tmp_path / "pair.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (effect,) = agreement(tmp_path / "pair.jsonl").orders
    assert (effect.agent, effect.items, effect.flips, effect.picks_first) == ("j", 4, 0.75, 7 / 8)


def test_an_order_that_names_no_answer_still_shows_flips():
    table = {"item": [1, 1, 2, 2], "swapped": [0, 1] * 2, "truth": [*"AABB"], "j": [*"ABBB"]}
    (effect,) = audit(table, reading=Reading(columns={"order": "swapped"})).orders
    assert (effect.flips, effect.picks_first) == (0.5, None)
