from itertools import combinations

import numpy as np
import pytest

from aiag.audit import choose_panel, search
from aiag.errors import InputError


@pytest.fixture(scope="module")
def judges():
    """Three copies of a good judge, and three weaker ones that err alone."""
    chance = np.random.default_rng(0).random((4, 4000))
    copies = dict.fromkeys(["big-1", "big-2", "big-3"], chance[0] > 0.08)
    return copies | {f"small-{i}": chance[i] > 0.1 for i in (1, 2, 3)}


def failures(wrong, panel):
    return (2 * wrong[:, panel].sum(axis=1) >= len(panel)).sum()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 8])
def test_the_search_matches_brute_force(size):
    wrong = np.random.default_rng(size).random((200, 8)) < 0.3
    best = min(failures(wrong, panel) for panel in combinations(range(8), size))
    assert failures(wrong, search.PanelSearch(wrong, np.ones(8)).best(size)) == best


@pytest.mark.parametrize("allowed", [2, 8, 15, 25, 60])
def test_the_cheapest_matches_brute_force(allowed):
    rng = np.random.default_rng(allowed)
    wrong, prices = rng.random((200, 7)) < 0.2, rng.random(7)

    def merit(panel):
        return max(failures(wrong, panel), allowed), prices[list(panel)].sum()

    best = min(merit(panel) for size in range(1, 8) for panel in combinations(range(7), size))
    assert merit(search.PanelSearch(wrong, prices).cheapest(7, allowed)) == best


def test_a_narrow_search_says_so_and_still_finds_a_good_panel(monkeypatch):
    monkeypatch.setattr(search, "_SEARCH_CELLS", 1)
    wrong = np.random.default_rng(0).random((2000, 30)) < np.repeat([0.4, 0.1], [25, 5])
    narrow = search.PanelSearch(wrong, np.ones(30))
    assert narrow.best(5) == [25, 26, 27, 28, 29] and not narrow.exhaustive


def test_different_judges_beat_the_most_accurate(judges):
    choice = choose_panel(judges)
    assert sum(name.startswith("big") for name in choice.chosen.agents) <= 1
    assert choice.most_accurate.held_out == choice.best_single.held_out > choice.chosen.certified
    assert choose_panel(judges, ["big-*"]).conclusion.startswith("Use one judge")


def test_the_cheapest_panel_for_a_target(judges):
    costs = {"big-*": 10, "small-*": 1}
    choice = choose_panel(judges, target=0.05, costs=costs)
    assert (choice.chosen.agents, choice.met) == (("small-1", "small-2", "small-3"), True)
    assert choose_panel(judges, target=0.2, costs=costs).chosen.cost == 1
    assert choose_panel(judges, target=0.001).met is False
    with pytest.raises(InputError, match="No cost is known for 'small-1'"):
        choose_panel(judges, target=0.05, costs={"big-*": 10})


def test_held_out_items_show_that_luck_is_no_skill():
    choice = choose_panel(np.random.default_rng(0).random((200, 40)) > 0.5)
    low, high = choice.chosen.held_out_interval
    assert choice.chosen.where_chosen < low < 0.5 < high
