import json
from pathlib import Path

import pytest
from pytest import approx

from aiag.audit import Certificate, certify
from aiag.errors import InputError

FIXTURE = Path(__file__).parent / "fixtures/certificate-v1.json"
ADDED_SINCE = {"version": 3, "false_pass": None, "false_fail": None}
PLAYERS = {"prover": "aaa", "judge": "bbb"}


def test_false_and_true_leaves_are_certified_apart(tmp_path):
    truth = [False] * 20 + [True] * 100
    made = certify([False] * 120, truth=truth, agents=["x"], players=PLAYERS, labelled_by="checker")
    assert made.limit(True) == made.limit() == approx(1 - 0.05 ** (1 / 20))
    assert made.limit(False) == approx(1 - 0.05 ** (1 / 100))
    made.save(tmp_path / "c.json")
    assert Certificate.load(tmp_path / "c.json") == made


def test_a_side_without_leaves_certifies_nothing():
    assert certify([False] * 500, truth=[True] * 500, agents=["x"]).limit() == 1


def test_version_1_opens_and_fits_only_its_players():
    certificate = Certificate.load(FIXTURE)
    assert (certificate.false_leaves.failures, certificate.overall.items) == (1, 40)
    assert certificate.to_dict() == json.loads(FIXTURE.read_text()) | ADDED_SINCE
    assert certificate.fits(PLAYERS)
    assert not certificate.fits(PLAYERS | {"prover": "other"})
    assert not certify([False], agents=["x"]).fits({})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "Upgrade"),
        ('"failures": 1', '"failures": 5', "does not follow from its counts"),
        ("{", "[", "not an aiag certificate"),
    ],
)
def test_other_files_are_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        Certificate.from_json(FIXTURE.read_text().replace(old, new))
