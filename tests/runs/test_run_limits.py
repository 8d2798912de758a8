"""Budgets, rates and the dry run."""

import time

import pytest
from loopback import Fault, Loopback

from aiag import InputError
from aiag.procedural import RecursiveDebate
from aiag.procedural.lineup import Lineup, own_protocols
from aiag.runs import RunStoppedError, estimate, export_lines, read_run, run
from aiag.subjects import Claim as Sentence

CLAIMS = [f"Crate {n} holds {n + 7} jars." for n in range(12)]
MODEL = "openai:loopback"


@pytest.fixture
def server():
    with Loopback(latency=0.005) as server:
        yield server


def debate(server, depth=2):
    lm = server.lm()
    return RecursiveDebate(lm, lm, lm, depth=depth)


def tokens(usage):
    return usage.input_tokens + usage.output_tokens


@pytest.mark.parametrize("concurrency", [1, 5])
def test_calls_in_flight_reach_the_limit_and_no_more(server, tmp_path, concurrency):
    server.latency = 0.02
    run(debate(server, depth=1), CLAIMS[:6], tmp_path, concurrency=concurrency)
    assert server.peak == concurrency


def test_requests_keep_to_rate_limit(server, tmp_path):
    arrivals = []
    server.respond = lambda call: arrivals.append(time.monotonic())
    game = debate(server, depth=0)
    game(CLAIMS[0])  # Imports the SDK.
    start = time.monotonic()
    run(game, CLAIMS, tmp_path, requests_per_minute=1200)
    assert len(arrivals) == 13
    assert all(at >= start + 0.05 * turn - 0.011 for turn, at in enumerate(arrivals[1:]))


@pytest.mark.parametrize("budget", [1, 4000, 9000])
def test_budget_overshoots_by_at_most_one_call(server, tmp_path, budget):
    run(debate(server), CLAIMS, whole := tmp_path / "whole")
    needed, stored = server.count, read_run(whole)
    largest = max(tokens(call.reply.usage) for each in stored for call in stored.calls(each.id))
    per_debate = tokens(stored.summary().usage[MODEL]) / len(CLAIMS)

    summary = run(debate(server), CLAIMS, tmp_path / "a", budget_tokens=budget, concurrency=64)
    assert budget <= tokens(summary.usage[MODEL]) < budget + largest
    assert (summary.status, summary.failed) == ("unfinished", 0)
    assert f"budget of {budget:,} tokens" in summary.cause
    assert summary.resolved >= budget // per_debate - 2  # Not spread thinly over all of them.

    paid = server.count
    run(debate(server), CLAIMS, tmp_path / "a", budget_tokens=budget)
    assert server.count == paid
    run(debate(server), CLAIMS, tmp_path / "a", budget_tokens=10**9)
    assert server.count == 2 * needed
    assert list(export_lines(tmp_path / "a")) == list(export_lines(whole))


def test_budget_in_dollars_uses_each_price(server, tmp_path):
    game = RecursiveDebate(server.lm("dear"), server.lm("cheap"), server.lm("cheap"))
    prices = {"openai:dear": (10, 100), "*": (1, 2)}
    summary = run(game, CLAIMS, tmp_path, budget_usd=0.03, prices=prices)
    dear, cheap = summary.usage["openai:dear"], summary.usage["openai:cheap"]
    millionths = 10 * dear.input_tokens + 100 * dear.output_tokens
    millionths += cheap.input_tokens + 2 * cheap.output_tokens
    assert summary.usd == pytest.approx(millionths / 1e6)
    assert 0.03 <= summary.usd < 0.04


def test_budget_that_cannot_be_counted_stops_the_run(server, tmp_path):
    reply = {"choices": [{"message": {"content": '{"steps": []}'}}]}
    server.respond = lambda call: Fault(200, body=reply)
    with pytest.raises(RunStoppedError, match="no token counts"):
        run(debate(server), CLAIMS, tmp_path, budget_tokens=10_000)
    assert server.count == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget_usd": 1}, f"needs the price of {MODEL}"),
        ({"prices": {"openai:typo": (1, 1)}}, "a price for openai:typo"),
        ({"budget_usd": float("nan")}, "budget_usd"),
        ({"concurrency": 0}, "concurrency"),
        ({"requests_per_minute": 0}, "requests_per_minute"),
        ({"ray_workers": 2}, "needs --ray"),
    ],
)
def test_bad_limits_are_refused_before_any_call(server, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(debate(server), CLAIMS, tmp_path, **options)
    assert server.count == 0


@pytest.mark.parametrize(
    "protocol", [k.protocol for k in own_protocols() if issubclass(Sentence, k.subjects)]
)
def test_dry_run_estimates_cost_without_calls(server, tmp_path, protocol):
    game = Lineup(model=MODEL, base_url=server.url).debate(protocol)
    guess = estimate(game, CLAIMS, tmp_path / "a", prices={"*": (1, 4)})
    assert (server.count, list(tmp_path.iterdir())) == (0, [])
    summary = run(game, CLAIMS, tmp_path / "a", prices={"*": (1, 4)})
    assert 0.7 * summary.usd < guess.usd < 5 * summary.usd
    assert guess.ceiling_usd > summary.usd


def test_dry_run_counts_only_what_is_left_and_scales_its_sample(server, tmp_path):
    game = debate(server, depth=0)
    run(game, CLAIMS, tmp_path)
    guess = estimate(game, CLAIMS + [f"Sack {n} is torn." for n in range(500)], tmp_path)
    assert (guess.debates, guess.already_finished, guess.sampled) == (500, 12, 200)
    assert (guess.usage[MODEL].calls, guess.usd) == (500, None)
    assert read_run(tmp_path).summary().debates == 12
    with pytest.raises(InputError, match="depth was 0 and is now 2"):
        estimate(debate(server), CLAIMS, tmp_path)
