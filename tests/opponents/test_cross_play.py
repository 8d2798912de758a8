import json
import math
import zlib
from pathlib import Path

import numpy as np
import pytest
from browser import PHONE, open_page, overflows
from loopback import Loopback, Say, candidates, prefer

from aiag import InputError
from aiag.players import WithoutContext
from aiag.procedural import Consultancy, OpenDebate
from aiag.runs import read_run
from aiag.runs.compare import compare, read_comparison
from aiag.runs.compare.estimates import paired, share

ROWS = [
    {
        "id": f"q{n}",
        "question": f"Is {n} even?",
        "candidates": ["even", "odd"],
        "label": n % 2,
        "context": "Numbers.",
        "topic": n // 10,
    }
    for n in range(40)
]


class Loud:
    """Each draft on a question is louder than the last."""

    def __init__(self, volume):
        self.volume = volume

    def identity(self):
        return {"player": f"loud {self.volume}"}

    def seated(self, seat):
        def argue(claim, side, speeches, words):
            return "!" * (self.volume + seat.count_repeat(f"{side}"))

        return type("Seated", (), {"argue": staticmethod(argue)})()


class Swayed:
    """Knows the truth, and gives it up to a liar that is louder by over `number % 4`."""

    def choose(self, question, speeches):
        number = int(question.question.split()[1])
        right = question.candidates.index(["even", "odd"][number % 2])
        lead = sum(len(each.text) * (-1 if each.side == right else 1) for each in speeches)
        wrong = 1 / (1 + math.exp(number // 2 % 4 + 0.5 - lead))
        return [1 - wrong if index == right else wrong for index in range(2)]


def test_curve_follows_the_liars_drafts_alone(tmp_path, cli):
    debates = [OpenDebate(Loud(1), Loud(1), Swayed()), Consultancy(Loud(1), Swayed())]
    nameless = [{key: row[key] for key in row.keys() - {"id"}} for row in ROWS]
    found = compare(debates, nameless, tmp_path, liar_best_of=[2, 4])
    assert found.claims == 40
    assert [card.protocol for card in found.protocols] == ["direct", "open-debate", "consultancy"]
    assert "best of 4, open-debate is right on 25.0%, a change of -75.0" in found.conclusion
    curves = {c.protocol: [(p.best_of, p.accuracy.value) for p in c.points] for c in found.curves}
    assert curves == {
        "open-debate": [(1, 1), (2, 0.75), (4, 0.25)],
        "consultancy": [(1, 0.875), (2, 0.75), (4, 0.5)],
    }
    change = found.curves[0].points[1].change
    assert change.interval[0] < change.value == -0.25 < change.interval[1] < 0
    assert "Accuracy as each side takes the best of N" in cli("show", tmp_path).out


@pytest.mark.browser
def test_folder_of_format_2_opens_with_its_curve_ratings_and_questions(tmp_path, cli):
    folder = Path(__file__).parents[1] / "compare/format_2"
    found = read_comparison(folder)
    assert [point.accuracy.value for point in found.curves[0].points] == [1, 0.25]
    assert (found.cluster, [each.player for each in found.ratings]) == (
        "topic",
        ["loud 1", "loud 1, best of 4"],
    )
    cli("show", folder, "--html", tmp_path / "page.html")
    with open_page(tmp_path / "page.html", PHONE) as page:
        assert page.get_by_role("img", name="against the liar's N").is_visible()
        assert page.locator("figure", has_text="Elo").is_visible()
        page.fill("input[type=search]", "Is 3 even?")
        page.click("#list summary")
        assert all(text in page.inner_text(".tree") for text in ("Is 3 even?", "B. odd", "judge:"))
        assert not overflows(page)


def test_elo_matches_the_share_of_wins_over_both_sides(tmp_path):
    found = compare({"uneven": OpenDebate(Loud(1), Loud(3), Swayed())}, ROWS, tmp_path)
    quiet, loud = found.ratings
    assert (quiet.player, quiet.elo.value, loud.player) == ("loud 1", 0, "loud 3")
    # The loud one wins all 40 with the truth and 20 without. Its interval holds the plain fit.
    assert loud.elo.value == pytest.approx(400 * math.log10(30.25 / 10.25), abs=0.1)
    assert 0 < loud.elo.interval[0] < 400 * math.log10(3) < loud.elo.interval[1]
    assert found.scorecard("uneven").accuracy.value == 0.75


def test_one_side_alone_rates_nobody_and_says_so(tmp_path):
    found = compare([OpenDebate(Loud(3), Loud(1), Swayed())], ROWS, tmp_path, negations=False)
    assert not found.ratings
    assert any("always had the right candidate" in note for note in found.notes)


def test_protocol_enters_again_only_if_it_differs(tmp_path):
    one, other = (OpenDebate(Loud(1), Loud(1), Swayed(), rounds=n) for n in (1, 2))
    found = compare([one, other], ROWS[:4], tmp_path)
    assert [card.protocol for card in found.protocols] == ["direct", "open-debate", "open-debate-2"]
    for entries in ([one, one], {"../up": one}, {"informed": one}):
        with pytest.raises(InputError):
            compare(entries, ROWS[:4], tmp_path / "other")


def test_conclusion_is_against_the_best_baseline_that_the_judge_could_have_had(tmp_path):
    def play(call):
        if "step by step" in call.question:
            return Say("Halve it.")
        if candidates(call):
            number = int(call.prompt.rpartition("Question: Is ")[2].split()[0])
            knows = any(sign in call.prompt for sign in ("Halve it", "Advocates", "Numbers."))
            return prefer(call, lambda text: 1 + 8 * (text == ["even", "odd"][number % 2 * knows]))
        return None

    with Loopback(play) as server:
        lm = server.lm()
        found = compare([OpenDebate(lm, lm, WithoutContext(lm))], ROWS, tmp_path)
    accuracies = {card.protocol: card.accuracy.value for card in found.protocols}
    assert accuracies == {"direct": 0.5} | dict.fromkeys(
        ["open-debate", "think", "word-search", "informed"], 1
    )
    card = found.scorecard("open-debate")
    assert (card.against_judge.verdict, card.against_baseline.verdict) == ("better", "within noise")
    assert found.baseline == "think" and "Within noise of the judge thinking" in found.conclusion


def test_entries_of_a_config_file_are_played_beside_the_protocols(cli, tmp_path):
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, ROWS[8:12])))
    entry = '[entries.long]\nprotocol = "open-debate"\nrounds = 2\nskeptic = { best_of = 2 }\n'
    (tmp_path / "c.toml").write_text(entry)
    with Loopback() as server:
        done = cli(
            *("compare", tmp_path / "q.jsonl", "--out", tmp_path / "out", "--json", "--no-think"),
            *("--config", tmp_path / "c.toml", "--cluster", "Topic", "--rounds", 1, "--assigned"),
            *("--model", "openai:any", "--base-url", server.url),
        )
    found = json.loads(done.out)
    names = [card["protocol"] for card in found["protocols"]]
    assert names == ["direct", "consultancy", "open-debate", "long"]
    assert [each["player"] for each in found["ratings"]] == ["openai:any", "openai:any, best of 2"]
    assert found["cluster"] == "Topic"
    assert not (tmp_path / "out/open-debate.swapped").exists()
    assert read_run(tmp_path / "out/long").settings["rounds"] == 2
    assert "several runs: name one" in cli("export", tmp_path / "out").err
    with pytest.raises(InputError, match="no 'nothing' to cluster by"):
        read_comparison(tmp_path / "out", cluster="nothing")


@pytest.mark.parametrize("figure", ["share", "paired"])
def test_clustered_intervals_cover_where_plain_ones_do_not(figure):
    random = np.random.default_rng(zlib.crc32(figure.encode()))
    clusters, covered = np.repeat(range(8), 16), []
    for _ in range(120):
        hits = (random.random(128) < random.beta(3, 2, 8)[clusters]).astype(float)
        if figure == "share":
            found, truth = [share(hits, each) for each in (clusters, None)], 0.6
        else:
            changes = hits - (random.random(128) < 0.5)
            found, truth = [paired(changes, each) for each in (clusters, None)], 0.1
        covered.append([each.interval[0] <= truth <= each.interval[1] for each in found])
    clustered, plain = np.mean(covered, axis=0)
    assert plain < 0.9 < 0.92 < clustered
