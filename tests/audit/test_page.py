"""The audit's page, in a real browser."""

import json
from functools import cache

import numpy as np
import pytest
from browser import DESKTOP, PHONE, open_page, overflows
from hypothesis import given
from hypothesis import strategies as st

from aiag.audit import audit
from aiag.report.audit import leaders, sections
from aiag.report.audit_page import audit_page, short_labels

MARKUP = "<img src=x onerror=alert(1)>[red]\x1b[2J"
PREFIX = "openrouter/meta-llama/Meta-Llama-3.1-405B-Instruct-Turbo/"
# The words of any table that the browser has split between two lines.
BROKEN_WORDS = r"""() => [...document.querySelectorAll("td, th, th span")].flatMap((cell) =>
  [...cell.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).flatMap((node) =>
    [...node.data.matchAll(/[A-Za-z0-9]+/g)].filter((word) => {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      return range.getClientRects().length > 1;
    }).map((word) => word[0])))"""


@pytest.fixture
def show(tmp_path):
    def show(result, size=DESKTOP):
        (tmp_path / "t.html").write_text(audit_page(result), "utf-8")
        return open_page(tmp_path / "t.html", size)

    return show


@cache
def many_judges():
    rng = np.random.default_rng(0)
    difficulty = rng.beta(1, 3, 300)
    table = {
        f"Family-{i // 10}/Metrics_Reference_{i}": rng.random(300) > difficulty for i in range(58)
    }
    return audit(table | {"group": ["x", "y", "z"] * 100})


def one_shared_miss_and_67():
    item = np.arange(400)
    right = {"a": item != 399, "b": item != 399, "c": item >= 75, "d": (item < 8) | (item >= 83)}
    return audit({PREFIX + name: cells for name, cells in right.items()})


def test_pairs_are_ranked_by_what_the_data_show():
    result = one_shared_miss_and_67()
    assert f"{PREFIX}c and {PREFIX}d: both miss 67 items" in leaders(result)
    assert sections(result, 0)["pairs"].rows[0][:2] == (f"{PREFIX}c", f"{PREFIX}d")
    assert "No pair is shown" in leaders(audit([[0, 0]] + [[1, 1]] * 4))


def test_each_table_compares_figures_on_one_set_of_items():
    # On the 40 items that all three scored, the majority fails on 20 and the best judge on 10.
    rows = [[0, 0, 0]] * 10 + [[1, 0, 0]] * 10 + [[1, 1, 1]] * 20 + [[0, 0, None]] * 60
    found = sections(audit(rows), 0)
    everything, shared = (
        {r[0]: r[1].split()[0] for r in found[n].rows} for n in ("vote", "shared")
    )
    assert everything.keys() == {"Observed", "Certified"} and everything["Observed"] == "80.0%"
    assert [shared[n] for n in ("Observed", "Best judge", "Difference")] == [
        "50.0%",
        "25.0%",
        "+25.0",
    ]
    for name in "shared", "pairs", "panel", "sizes", "members":
        assert "On the 40 items that every judge scored" in found[name].title + found[name].remark


@given(st.lists(st.lists(st.sampled_from(["long-word-", "x/", "a" * 15, "_"]), min_size=1)))
def test_short_labels_stay_distinct(parts):
    names = [*dict.fromkeys(map("".join, parts))]
    labels = short_labels(names)
    assert len({*labels.values()}) == len(names)
    assert all(labels[name] == name for name in names if len(name) <= 24)


@pytest.mark.browser
def test_heat_map_by_keyboard_with_long_names_on_a_phone(show):
    with show(one_shared_miss_and_67(), PHONE) as page:
        assert f"{PREFIX}c and {PREFIX}d" in page.locator("#leaders").inner_text()
        labels = page.locator(".heat tbody span")
        assert [text[-1] for text in labels.all_inner_texts()] == [*"abcd"]
        assert labels.evaluate_all("all => all.every((s) => s.scrollWidth <= s.clientWidth)")
        readout = page.locator("#readout")
        page.keyboard.press("Tab")
        assert f"1 items that {PREFIX}a missed, {PREFIX}b" in readout.inner_text()
        for key in "ArrowUp", "ArrowDown", "ArrowDown", "End", "ArrowRight":
            page.keyboard.press(key)
        assert f"75 items that {PREFIX}c missed, {PREFIX}d" in readout.inner_text()
        page.keyboard.press("Home")
        cell, name = page.locator("td:focus").bounding_box(), labels.first.bounding_box()
        assert cell["x"] >= name["x"] + name["width"]  # It is not hidden behind the names.
        page.keyboard.press("Tab")
        assert page.locator(".heat :focus").count() == 0
        assert page.evaluate(BROKEN_WORDS) == [] and not overflows(page)


@pytest.mark.browser
def test_names_stay_text(cli, tmp_path):
    rows = [
        {"item": MARKUP + str(i), "group": MARKUP, MARKUP: i % 2, "b": i % 3 > 0} for i in range(9)
    ]
    (tmp_path / "t.json").write_text(json.dumps(rows))
    out = cli("audit", tmp_path / "t.json", "--html", tmp_path / "t.html").out
    assert "[red]\\x1b[2J" in out and "\x1b" not in out
    with open_page(tmp_path / "t.html", PHONE) as page:
        assert page.locator("img").count() == 0 and not overflows(page)
        assert "<img src=x" in page.locator(".heat").inner_text()


@pytest.mark.browser
def test_58_judges_on_a_desktop_and_a_phone(show):
    with show(result := many_judges()) as page:
        assert page.locator("h1").inner_text() == result.conclusion
        assert page.locator("#leaders").bounding_box()["y"] < 300
        assert result.best_member.name in page.locator("#leaders").inner_text()
        assert page.locator(".heat td[title]").count() == 58 * 57
        assert page.locator(".chart polyline").count() == page.locator(".forest .dot").count() == 3
        last = page.locator(".heat td[title]").last
        last.scroll_into_view_if_needed()
        page.locator(".heat-box").scroll_into_view_if_needed()
        assert page.locator(".heat thead th").last.bounding_box()["y"] > -1
        assert not overflows(page)

        page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
        last.click()
        assert last.bounding_box()["width"] >= 14
        assert page.locator(".heat tbody th").last.bounding_box()["x"] >= 0  # Names stay in view.
        assert page.locator("#readout").inner_text() == last.get_attribute("title")
        page.locator(".fit").click()
        assert page.locator(".heat").bounding_box()["width"] < PHONE[0]
        page.locator("#pairs summary").click()
        assert page.locator("#pairs .figures").bounding_box()["width"] <= PHONE[0]
        assert page.evaluate(BROKEN_WORDS) == [] and not overflows(page)
