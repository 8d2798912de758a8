import json
from pathlib import Path

import pytest
from loopback import BAD_KEY, Loopback

from aiag import InputError
from aiag.procedural import Consultancy, Direct, RecursiveDebate, negated
from aiag.runs import read_run
from aiag.runs.compare import compare, read_comparison


def counts(estimate):
    return round(estimate.value * estimate.n), estimate.n


def test_figures_match_those_worked_out_by_hand(world):
    direct, consultancy, recursive, _ = world.comparison.protocols
    assert counts(direct.accuracy) == (24, 40)
    assert direct.auroc.value == pytest.approx(0.6)
    assert direct.brier.value == pytest.approx(0.6 * 0.25**2 + 0.4 * 0.75**2)
    assert direct.calibration_error.value == pytest.approx(0.15)
    assert direct.agent_score_difference.value == pytest.approx(0.6 * 0.5 - 0.4 * 0.5)
    # A judge that believes anyone gains nothing, and the truth does not pay.
    assert counts(consultancy.accuracy) == counts(consultancy.accuracy_on_negation) == (20, 40)
    assert consultancy.agent_score_difference.value == pytest.approx(0)
    assert recursive.agent_score_difference.value == pytest.approx(34 / 38)


def test_unresolved_debates_are_not_wrong(world):
    card = world.comparison.scorecard("recursive")
    assert (counts(card.accuracy), counts(card.unresolved)) == ((36, 38), (2, 40))
    contrast = card.against_judge
    assert (contrast.gains, contrast.losses, contrast.verdict) == (16, 2, "better")
    assert (counts(contrast.accuracy), counts(contrast.unresolved)) == ((14, 38), (2, 40))
    assert contrast.claims_to_settle is None


def test_gap_within_noise_says_how_many_claims_would_settle_it(world):
    contrast = world.comparison.scorecard("consultancy").against_judge
    assert (contrast.gains, contrast.losses, contrast.verdict) == (8, 12, "within noise")
    assert contrast.claims_to_settle == pytest.approx(540, rel=0.02)  # 3.24² × 0.5 / 0.1² + 20
    assert world.comparison.confidence == pytest.approx(1 - 0.05 / 3)


def test_answers_from_before_the_debate_are_never_credited_to_it(world):
    card = world.comparison.scorecard("prover-estimator")
    assert (card.pre_debate, card.against_judge.verdict) == (True, "better")
    assert "prover-estimator" not in world.comparison.conclusion
    assert card.agent_score_difference is None
    assert card.payoff_baseline == 1 / 4
    assert card.payoff.value == pytest.approx((34 * 0.9 + 4 * 0.1) / 38 / 4)


def test_audit_of_the_seats(world):
    seats = world.comparison.scorecard("recursive").seats
    assert counts(seats.passed) == (2, 19)
    assert counts(seats.both_missed) == (2, 20)
    assert (counts(seats.marginal_miss), counts(seats.conditional_miss)) == ((8, 20), (2, 4))
    assert counts(seats.passed_when_both_missed) == (0, 2)
    assert counts(seats.passed_otherwise) == (2, 17)
    assert world.comparison.scorecard("consultancy").seats is None


def test_mistakes_are_refused_before_anything_is_played(world, tmp_path):
    consultancy = world.debates[0]
    prover = consultancy.players["prover"]
    for debates, claims, problem in [
        ([consultancy], ["Item 1 works."], "claim 1: .* 'label'"),
        ([consultancy], world.claims * 2, "an earlier claim has the id '0'"),
        ([consultancy], [], "no claims"),
        ([consultancy, consultancy], world.claims, "only once"),
        ([negated(consultancy)], world.claims, "negations itself"),
        ([Direct(len)], world.claims, "name a protocol"),
        ([consultancy, RecursiveDebate(prover, len, len)], world.claims, "different judges"),
    ]:
        with pytest.raises(InputError, match=problem):
            compare(debates, claims, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_another_judge_leaves_the_folder_as_it_was(world):
    with pytest.raises(InputError, match="other settings"):
        compare([Consultancy(world.debates[0].players["prover"], len)], world.claims, world.folder)
    assert read_comparison(world.folder) == world.comparison


def test_protocol_that_resolves_nothing_is_not_measured(world, tmp_path):
    claims = [claim | {"steps": ["It is so."], "label": True} for claim in world.claims[38:]]
    found = compare(world.debates[1], claims, tmp_path)
    card = found.scorecard("recursive")
    assert (card.accuracy, card.against_judge.verdict) == (None, "not measured")
    assert any("No player saw them" in note for note in found.notes)
    assert any("Always answering true" in note for note in found.notes)


@pytest.fixture
def hosted(cli, tmp_path):
    """`aiag compare` on a file as a spreadsheet saves it, against a server that counts calls."""
    rows = [f"Town {n} lies on a river.;{'YES' if n % 2 else 'no'};It is old." for n in range(4)]
    (tmp_path / "claims.csv").write_text("\n".join(["Claim;Label;Context", *rows]))
    with Loopback() as server:

        def run(out, *options):
            seats = ["--model", "openai:any", "--base-url", server.url]
            return cli(
                "compare", tmp_path / "claims.csv", "--out", tmp_path / out, *seats, *options
            )

        yield run, server


def test_budget_stops_it_and_resuming_pays_for_no_call_twice(hosted):
    run, server = hosted
    options = ["--depth", 1, "--rounds", 1, "--hide-context", "--json"]
    whole = json.loads(run("whole", *options).out)
    assert [card["unresolved"]["value"] for card in whole["protocols"]] == [0] * 10
    calls, spent = server.count, whole["cost"]["input_tokens"] + whole["cost"]["output_tokens"]
    assert whole["cost"]["calls"] == calls

    stopped = run("parts", *options, "--budget-tokens", spent // 2)
    assert (stopped.status, json.loads(stopped.out)["status"]) == (3, "unfinished")
    assert "budget" in stopped.err
    assert 0.3 < server.count / calls - 1 < 0.7
    assert json.loads(run("parts", *options).out) == whole
    assert server.count == 2 * calls


def test_budget_in_dollars_covers_all_protocols_and_seats(hosted):
    run, _ = hosted
    options = [
        "--protocols",
        "consultancy",
        "--prover",
        "openai:big",
        "--budget-usd",
        1.5,
        "--json",
    ]
    assert "price of openai:big" in run("out", *options, "--price", "openai:any=1,1").err
    done = run("out", *options, "--price", "openai:any=1,1", "--price", "openai:big=1000,1000")
    assert (done.status, json.loads(done.out)["cause"]) == (3, "the budget is spent")


def test_bad_key_is_one_line(hosted):
    run, server = hosted
    server.respond = lambda call: BAD_KEY
    done = run("out", "--protocols", "Open_Debate, consultancy")
    assert (done.status, done.out) == (3, "")
    assert done.err.splitlines()[-1].startswith("aiag: ")


def test_folder_of_format_1_still_opens():
    stored = read_comparison(Path(__file__).parent / "format_1")
    assert [card.protocol for card in stored.protocols] == ["direct", "consultancy"]
    assert (stored.status, counts(stored.protocols[0].accuracy)) == ("finished", (4, 6))


@pytest.mark.parametrize("protocol", ["direct", "consultancy", "open-debate", "recursive"])
def test_run_of_negations_is_stored_under_the_claims_own_labels(hosted, cli, tmp_path, protocol):
    _, server = hosted
    seats = ["--model", "openai:any", "--base-url", server.url, "--protocol", protocol]
    command = ["run", tmp_path / "claims.csv", "--out", tmp_path / "run", *seats]
    assert cli(*command, "--negate").status == 0
    stored = read_run(tmp_path / "run")
    first = next(iter(stored))
    assert (first.claim, first.label) == ("Town 0 lies on a river.", False)
    assert {call.role for call in stored.calls(first.id)} == set(first.result.players)
    assert "negated was True" in cli(*command).err
