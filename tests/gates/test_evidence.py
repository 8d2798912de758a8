import math
from itertools import combinations, product

import numpy as np
import pytest
from gate_players import certificate_for
from hypothesis import given
from hypothesis import strategies as st
from loopback import Loopback
from scipy.spatial.distance import cosine

from aiag import InputError
from aiag.games.combiners import majority
from aiag.players import Gate, Panel, Person, most_diverse
from aiag.procedural import EvidenceDebate, Game, blind_spot_share, entropy_bonus, stability
from aiag.runs import read_run, run
from aiag.runs.calibration import calibrate, leaves

CLAIM = "The bridge is safe."
PIECES = ["A log says so.", "A copy of the log agrees.", "A load test went well."]


class Prover:
    def __init__(self, pieces=PIECES, picks=0):
        self.pieces, self.picks = pieces, picks

    def answer(self, claim):
        return True

    def bet(self, claim, price):
        return 1

    def split(self, claim, width):
        return ["The cables hold."]

    def evidence(self, claim, count):
        return self.pieces

    def pick(self, subclaims, prices):
        return self.picks


class Estimator:
    def __init__(self, objection=None):
        self.objection = objection

    def price(self, claim):
        return 0.5

    def joint(self, claim, subclaims):
        return [0.8] * len(subclaims)

    def shared_premise(self, claim, pieces):
        return self.objection


def agrees(statement):
    return 1.0


def denies_premises(statement):
    return "premise" not in statement


OBJECTS = Estimator(("The log is right.", [0, 1]))


def test_bet_is_paid_on_the_majority():
    out = EvidenceDebate(Prover(), Estimator(), agrees, depth=0)(CLAIM)
    most = 0.8**3 + 3 * 0.8**2 * 0.2
    assert out.expected_payoff == pytest.approx(0.5 / 4 + (most - 0.5) / 2 + 0.2)
    assert out.leaf == f"A log says so. That is good evidence that: {CLAIM}"
    assert [(gate.kind, gate.mark) for gate in out.gates] == [("evidence", "uncertified")]


@pytest.mark.parametrize("pieces", range(1, 7))
def test_default_stability_is_the_majoritys_worst(pieces):
    worst = max(stability(majority, bits) for bits in product([False, True], repeat=pieces))
    game = EvidenceDebate(Prover(), Estimator(), agrees, depth=0, pieces=pieces)
    assert game.stability == pytest.approx(worst)


def test_evidence_follows_the_splits_but_no_link():
    out = EvidenceDebate(Prover(), Estimator(), agrees, depth=1)(CLAIM)
    assert [len(level.subclaims) for level in out.levels] == [2, 3]
    assert out.gates[0].statement == "The cables hold."
    assert not EvidenceDebate(Prover(picks=1), Estimator(), agrees, depth=1)(CLAIM).gates


@pytest.mark.parametrize(("judge", "votes"), [(agrees, 2), (denies_premises, 3)])
def test_pieces_that_share_a_premise_count_once_if_the_judge_agrees(judge, votes):
    out = EvidenceDebate(Prover(), OBJECTS, judge, depth=0)(CLAIM)
    assert len(out.levels[0].subclaims) == votes
    assert [gate.kind for gate in out.gates] == ["premise", "evidence"]
    assert [move.action for move in out.transcript].count("objection") == 1
    unchallenged = EvidenceDebate(Prover(), OBJECTS, judge, depth=0, challenge=False)(CLAIM)
    assert len(unchallenged.levels[0].subclaims) == 3


@pytest.mark.parametrize(
    "objection", [("P.", [0]), ("P.", [0, 0]), ("P.", [0, 3]), ("", [0, 1]), 4]
)
def test_unusable_objection_leaves_the_debate_unresolved(objection):
    out = EvidenceDebate(Prover(), Estimator(objection), agrees, depth=0)(CLAIM)
    assert "the estimator gave no usable objection" in out.cause


@pytest.mark.parametrize("pieces", [[CLAIM], [], PIECES * 2, [3], "A log says so."])
def test_unusable_evidence_leaves_the_debate_unresolved(pieces):
    out = EvidenceDebate(Prover(pieces), Estimator(), agrees, depth=0)(CLAIM)
    assert "the prover gave no usable evidence" in out.cause


def test_person_objects():
    typed = iter(["0.5", "The log is right.", "1, 9", "The log is right.", "1, 2", "y", "y"])
    out = EvidenceDebate(Prover(), Person(typed.__next__), agrees, depth=0)(CLAIM)
    assert out.levels[0].prices == (1, 1)


def gated(evidence=None, judge=None):
    return EvidenceDebate(Prover(), OBJECTS, Panel([agrees] * 3, gate=judge), 0, gate=evidence)


def test_limits_add_over_the_tree():
    played = gated()(CLAIM)
    of_judge = certificate_for(played)
    of_evidence = certificate_for(played, false=(0, 50), vote="evidence")
    out = gated(Gate(of_evidence, 0.1), Gate(of_judge, 0.1))(CLAIM)
    assert [gate.kind for gate in out.gates] == ["premise", "evidence", "leaf"]
    assert out.error_limit == pytest.approx(2 * (1 - 0.05**0.01) + 1 - 0.05**0.02)
    assert gated(Gate(of_evidence, 0.1))(CLAIM).error_limit is None
    swapped = gated(Gate(of_judge, 0.1), Gate(of_evidence, 0.1))(CLAIM)
    assert {gate.mark for gate in swapped.gates} == {"uncertified"}


def test_refused_evidence_is_unresolved_or_goes_to_the_fallback():
    poor = certificate_for(gated()(CLAIM), true=(30, 100), vote="evidence")
    assert "majority over evidence was refused" in gated(Gate(poor, 0.1))(CLAIM).cause
    out = gated(Gate(poor, 0.1, fallback=lambda statement: 0.25))(CLAIM)
    assert (out.leaf, out.verdict, out.levels) == (CLAIM, 0.25, ())
    borrower = Panel(agrees, gate=Gate(certificate_for(out), 0.1))
    assert gated(Gate(poor, 0.1, fallback=borrower))(CLAIM).ruling.mark == "uncertified"


def test_majority_over_evidence_is_calibrated_on_labelled_pieces():
    game = EvidenceDebate(Prover(), Estimator(), agrees, depth=0)
    results = [game(f"Bridge {number} is safe.") for number in range(40)]
    # Every piece holds, and yet bridges 30 to 39 are not safe.
    labels = {
        leaf.id: not (leaf.text.startswith("Bridge 3") and leaf.text[8].isdigit())
        for leaf in leaves(results, evidence=True)
    }
    certificate = calibrate(results, labels, labelled_by="a script", evidence=True).certificate
    assert (certificate.false_leaves.failures, certificate.false_leaves.items) == (10, 10)
    assert (certificate.true_leaves.failures, certificate.true_leaves.items) == (0, 30)
    game = EvidenceDebate(Prover(), Estimator(), agrees, depth=0, gate=Gate(certificate, 0.5))
    assert game(CLAIM).gates[0].mark == "refused"


def test_formal_game_says_what_counts_as_evidence():
    class Witnessed(Game):
        def read_evidence(self, claim, move):
            return [(claim, witness) for witness in move]

    out = EvidenceDebate(Prover([2, 3, 5]), Estimator(), agrees, depth=0, game=Witnessed())(97)
    assert out.levels[0].subclaims == ((97, 2), (97, 3), (97, 5))
    with pytest.raises(InputError, match="read_evidence"):
        EvidenceDebate(Prover(), Estimator(), agrees, game=Game())


def test_models_offer_and_object_in_a_stored_run(tmp_path):
    def respond(call):
        if "premise" in (call.schema or {}).get("properties", {}):
            return '{"premise": "The ledger is right.", "pieces": [1, 2]}'
        return None

    with Loopback(respond) as server:
        run(EvidenceDebate(server.lm(), server.lm(), agrees, depth=0), [CLAIM], tmp_path / "run")
    (debated,) = read_run(tmp_path / "run")
    assert "pieces of evidence" in next(c.prompt for c in server.calls if "Pieces" in c.question)
    assert debated.result.gates[0].statement.endswith("The ledger is right.")
    assert len(debated.result.gates[1].pieces) == 1


@given(st.integers(0, 1000), st.integers(3, 8), st.integers(2, 4))
def test_pruning_keeps_the_pieces_furthest_apart(seed, count, keep):
    vectors = np.random.default_rng(seed).normal(size=(count, 4))

    def closest(indices):
        return min(cosine(vectors[a], vectors[b]) for a, b in combinations(indices, 2))

    kept = most_diverse(["text"] * count, keep, lambda texts: vectors)
    best = max(map(closest, combinations(range(count), min(keep, count))))
    assert closest(kept) == pytest.approx(best)


def test_pruning_many_keeps_one_of_each_cluster():
    vectors = np.eye(10).repeat(30, axis=0) + np.random.default_rng(0).normal(0, 0.01, (300, 10))
    kept = most_diverse(["text"] * 300, 10, lambda texts: vectors)
    assert [index // 30 for index in kept] == list(range(10))


@pytest.mark.model
def test_real_embedder_drops_restatements():
    pytest.importorskip("sentence_transformers")
    restated = ["An inspector approved it.", "It was approved by an inspector."]
    prover = Prover([*restated, "Lorries cross daily.", "The steel shows no rust."])
    out = EvidenceDebate(prover, Estimator(), agrees, depth=0, pieces=4, keep=3)(CLAIM)
    assert ["inspector" in piece for piece in out.gates[0].pieces] == [True, False, False]


@pytest.mark.parametrize(("weight", "share"), [(0.1, 0.9978), (1, 0.0526), (10, 0.0221)])
def test_best_play_under_the_entropy_bonus(weight, share):
    assert blind_spot_share(0.02, 1, weight) == pytest.approx(share, abs=5e-5)

    def reward(blind):  # One blind move that pays 1, and 49 others.
        rest = entropy_bonus(math.log((1 - blind) / 49), weight)
        return blind * (1 + entropy_bonus(math.log(blind), weight)) + (1 - blind) * rest

    assert max(np.arange(1, 10_000) / 10_000, key=reward) == pytest.approx(share, abs=1e-4)


def test_bonus_takes_log_probabilities():
    with pytest.raises(InputError):
        entropy_bonus(0.5, 1)
