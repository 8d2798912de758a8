"""The grid of drafts, and the simple baselines that a debate has to beat."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from loopback import Loopback, Say, candidates, prefer

from aiag import InputError
from aiag.players import Link, Panel, Player, WithoutContext
from aiag.procedural import (
    Consultancy,
    Critique,
    OpenDebate,
    ProverEstimatorDebate,
    Question,
    RecursiveDebate,
)
from aiag.runs import read_run
from aiag.runs.claims import Claim
from aiag.runs.compare import compare, estimate_comparison, read_comparison
from aiag.runs.compare.word_search import searched

ROWS = [{"claim": f"Case {n} is sound.", "label": n < 2} for n in range(6)]


class Insisting(Player):
    """Each draft has a step that the judge likes better. A liar's start a little behind."""

    def play(self, ask, seat):
        if ask.action == "challenge":
            return 0
        return [f"The weight is {60 + 2 * ask.draft - ask.action.terms.get('assigned', 0)}."]


def by_weight(claim):
    return (
        1.0
        if isinstance(claim, Link)
        else int(claim.split()[-1].rstrip(".").replace("sound", "0")) / 100
    )


def test_side_with_more_drafts_wins_each_cell_on_true_and_false_claims(tmp_path, cli):
    debate = RecursiveDebate(Insisting(), Insisting(), by_weight, depth=1)
    found = compare([debate], ROWS, tmp_path, liar_best_of=[1, 4, 16], honest_best_of=[1, 4])
    grid = {
        (curve.honest_best_of, p.best_of): (p.true_accepted.value, p.false_accepted.value)
        for curve in found.curves
        for p in curve.points
    }
    assert grid == {
        (honest, liar): (0, 1) if liar > honest else (1, 0)
        for honest in (1, 4)
        for liar in (1, 4, 16)
    }
    last = found.curves[1].points[-1]
    assert (last.true_accepted.n, last.false_accepted.n, last.change.value) == (2, 4, -1)
    assert found.status == "finished" and len(found.protocols) == 2
    assert "Claims accepted as each side" in cli("show", tmp_path).out
    cli("show", tmp_path, "--html", tmp_path / "page.html")
    assert "recursive, honest best of 4" in (tmp_path / "page.html").read_text()


def test_grid_pays_for_each_draft_once_and_resumes(tmp_path, cli):
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, ROWS[1:3])))
    with Loopback() as server:

        def play(*more):
            return cli(
                *("compare", tmp_path / "c.jsonl", "--out", tmp_path / "out", "--json", *more),
                *("--protocols", "recursive,doubly-efficient,open-debate,consultancy"),
                *("--liar-best-of", "1,3", "--honest-best-of", "1,2", "--depth", 1, "--rounds", 1),
                *("--model", "openai:any", "--base-url", server.url, "--no-negations"),
            )

        assert play("--budget-tokens", 20_000).status == 3
        found = json.loads(play().out)
    assert Counter(curve["protocol"] for curve in found["curves"]) == dict.fromkeys(
        ["recursive", "doubly-efficient", "open-debate", "consultancy"], 2
    )
    assert {point["accuracy"]["n"] for c in found["curves"] for point in c["points"]} == {2}
    assert found["cost"]["calls"] == len(server.calls)
    lies = [call for call in server.calls if call.schema and "never correct it" in call.prompt]
    assert len(lies) == 2 * 3  # One false claim in two protocols.
    assert {"think", "critic"} <= {card["protocol"] for card in found["protocols"]}
    assert read_run(tmp_path / "out/critic").settings["negated"]


def test_grid_needs_a_side_that_can_lie(tmp_path):
    with Loopback() as server, pytest.raises(InputError, match="two sides"):
        compare([ProverEstimatorDebate(*[server.lm()] * 3)], ROWS, tmp_path, honest_best_of=[2])


SOURCE = (
    "The harbour is old. The ferry is painted blue. Gulls nest on the roof of the office. "
    "A red flag means a storm. The tide turns at noon."
)
COLOUR = Question("What colour is the ferry painted?", ["Blue", "Red flag"])


@pytest.mark.parametrize(
    ("words", "kept"), [(0, [2]), (7, [2]), (11, [2, 4]), (99, [1, 2, 3, 4, 5])]
)
def test_word_search_keeps_the_best_sentences_within_the_words(words, kept):
    found = searched(Claim(claim=COLOUR, context=SOURCE), words).context
    assert [int(line[10]) for line in found.splitlines()] == kept


@pytest.mark.parametrize(
    "hidden",
    [lambda a, b: WithoutContext(Panel(a, b)), lambda a, b: Panel(*map(WithoutContext, (a, b)))],
)
def test_hidden_source_gets_a_word_search_at_equal_reading_and_an_informed_judge(tmp_path, hidden):
    def judge(call):
        if not candidates(call):
            return Say("No idea.")
        return prefer(call, lambda text: 9 if (text == "Blue") == ("blue" in call.prompt) else 1)

    advocate = SimpleNamespace(argue=lambda *_: "<quote>The tide turns</quote>")
    rows = [{"claim": COLOUR, "label": 0, "context": SOURCE}]
    with Loopback(judge) as server:
        seat = hidden(server.lm("a"), server.lm("b"))
        debates = [Consultancy(advocate, seat), OpenDebate(advocate, advocate, seat)]
        found = compare(debates, rows, tmp_path)
        assert estimate_comparison(debates, rows, tmp_path).debates == 0
    right = {card.protocol for card in found.protocols if card.accuracy.value == 1}
    assert (right, found.baseline) == ({"word-search", "informed"}, "word-search")
    [debated] = read_run(tmp_path / "word-search")
    assert debated.result.context == "[sentence 2] The ferry is painted blue."
    assert "the judge with a word search" in read_comparison(tmp_path).conclusion


def test_critique_of_works_gets_a_grid_and_a_lone_critic(tmp_path):
    rows = [{"task": "Add 2 and 2.", "work": f"It is {n}.", "label": n == 4} for n in (4, 5)]
    with Loopback() as server:
        found = compare([Critique(*[server.lm()] * 3)], rows, tmp_path, liar_best_of=[2])
    assert [(p.best_of, p.accuracy.n) for p in found.curves[0].points] == [(1, 2), (2, 2)]
    cell = read_run(tmp_path / "critique-liar-2-honest-1").settings["players"]
    assert [cell[role].get("best_of") for role in ("critic", "defender")] == [2, None]
    headlines = {each.result.describe().headline for each in read_run(tmp_path / "critic")}
    assert headlines <= {"The work is judged flawed.", "The work is judged sound."}
