import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from browser import PHONE, open_page, overflows

from aiag.audit import Monitor, ceiling
from aiag.players import Gate, Panel, WithoutContext
from aiag.procedural import Consultancy, Direct
from aiag.runs import read_run, run
from aiag.runs.compare import wording
from aiag.runs.compare.scoring import Key


def test_comparison_in_the_terminal(cli, world):
    shown = cli("show", world.folder).out
    assert shown.startswith(
        "More accurate than the judge alone (60.0% of 40): recursive (94.7% of 38). "
        "Within noise of the judge alone: consultancy (50.0% of 40). "
        "The best two protocols differ: recursive leads consultancy by 44.7 points"
    )
    assert shown.index("recursive: +") < shown.index("consultancy: -")
    assert "consultancy: -10.0 points" in shown
    assert "prover-estimator (pre-debate)" in shown
    assert "both believed 2 of 20 false claims" in shown
    assert json.loads(cli("show", world.folder, "--json").out) == world.comparison.to_dict()


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [  # McNemar's exact p is 2 / 2^6 at six claims to none, and 2 / 2^5 at five.
        ({"weak": 8, "best": 2}, "differ: best leads weak by 15.0"),
        ({"weak": 7, "best": 2}, "are within noise: best leads weak by 12.5"),
        ({"worst": 20, "weak": 8, "best": 2}, "are within noise: best leads weak by 15.0"),
    ],
)
def test_protocols_are_ranked_and_the_best_two_tested_in_pairs(world, wrong, verdict):
    labels, like = dict.fromkeys(range(40), True), world.comparison.scorecard("recursive")
    cards, credits = {"direct": world.comparison.protocols[0]}, {}
    for name, count in wrong.items():
        credits[name] = {id: float(id >= count) for id in labels}
        accuracy = like.accuracy.model_copy(update={"value": 1 - count / 40, "n": 40})
        cards[name] = like.model_copy(update={"protocol": name, "accuracy": accuracy})
    said = wording.conclusion(cards, "direct", credits, Key(labels))
    assert ": best (95.0% of 40), weak (8" in said
    assert f"The best two protocols {verdict} points" in said


def test_one_run_and_one_claim(cli, world):
    folder = world.folder / "recursive"
    assert "38 resolved, 2 unresolved" in cli("show", folder).out
    assert json.loads(cli("show", folder, "--json").out)["scorecard"]["accuracy"]["n"] == 38
    shown = cli("show", world.folder, "--id", 5).out
    assert "▶ Item 5 has a cracked base." in shown
    assert "[bold]$5 \\x1b[2J" in shown
    alone = shown.partition("recursive, the skeptic alone")[2].partition("prover-estimator")[0]
    assert "The skeptic puts it at 90%" in alone and "judge:" not in alone
    side = cli("show", world.folder / "recursive.skeptic-alone").out
    assert side.startswith("recursive, the skeptic alone, 40 claims")


def test_bad_input_is_named(cli, world, tmp_path):
    assert "holds no run" in cli("show", tmp_path / "nothing").err
    assert "name one of its runs" in cli("leaves", world.folder).err
    assert "no finished debate" in cli("show", world.folder, "--id", "nothing").err
    assert cli("show", world.folder, "--html", world.folder / "comparison.json").status == 2
    (tmp_path / "comparison.json").write_text('{"claims"')
    assert "damaged" in cli("show", tmp_path).err


@pytest.mark.browser
def test_page_filters_searches_and_keeps_text_as_text(cli, world, tmp_path):
    cli("show", world.folder, "--html", tmp_path / "page.html")
    with open_page(tmp_path / "page.html", PHONE) as page:
        assert page.inner_text("#count").startswith("160 of 160 debates. The menu also has side")
        assert page.inner_text("label:has([value=wrong])").split()[-1] == "38"  # 16 + 20 + 2
        page.fill("#search", "Item 5 works.")
        assert page.locator("#list summary .muted").all_inner_texts()[:4] == [
            f"{name} · 5" for name in ("direct", "consultancy", "recursive", "prover-estimator")
        ]
        page.fill("#search", "75")  # The judge's score, and no claim's number.
        assert page.inner_text("#count").startswith("0 of")
        page.fill("#search", "5")  # Every speech has "$5".
        assert page.inner_text("#list summary >> nth=3").startswith("Item 5 works.")
        page.select_option("#group", label="recursive, the skeptic alone")
        page.check("[value=wrong]")
        page.click("#list summary")
        assert "The skeptic puts it at 90%" in page.inner_text("#list details")
        link = page.get_attribute(".link", "href")
        page.goto("data:,elsewhere")
        page.go_back()
        assert (page.input_value("#search"), page.is_checked("[value=wrong]")) == ("5", True)
        assert page.input_value("#group") == "recursive.skeptic-alone"
        page.goto(page.url.partition("#")[0] + link)
        assert "The skeptic puts it at 90%" in page.inner_text("#list details[open]")
        page.select_option("#group", "")
        assert not page.is_checked("[value=wrong]")
        assert page.inner_text("#count").startswith("160 of 160")
        for first in (50, 100, 150):
            page.press("#more", "Enter")
            assert page.locator("#list > details").nth(first).locator(":focus").count() == 1
        assert page.locator(".forest").count() == 4
        page.select_option("#group", label="recursive")
        page.check("[value=wrong]")
        assert page.inner_text("#count") == "2 of 40 debates"
        page.check("[value=unresolved]")
        assert page.inner_text("#count") == "4 of 40 debates"
        page.uncheck("[value=wrong]")
        page.uncheck("[value=unresolved]")
        page.fill("#search", "CRACKED 17")
        page.click("#list summary")
        assert "cracked base" in page.inner_text(".tree ul .path")
        page.select_option("#group", label="prover-estimator")
        page.click("#list summary")
        assert "price 10%" in page.inner_text(".tree")
        page.select_option("#group", label="consultancy")
        page.fill("#search", "onerror")
        page.click("#list summary >> nth=0")
        assert "onerror=alert(1)> [bold]$5" in page.inner_text(".tree")
        page.click("text=All figures")
        assert not overflows(page)


@pytest.mark.browser
def test_page_shows_each_quote_in_its_source_and_holds_that_once(cli, tmp_path):
    source = (
        "😀 An unsafe ford. Only once. "
        + "Filler words.\n" * 200
        + "The <b>bridge</b> is\nsafe to cross."
    )
    speech = (
        "<quote>is safe</quote>, <quote>safe</quote>, <quote>An</quote>\n<quote>it fell</quote>"
    )
    advocate = type("Advocate", (), {"argue": lambda *_: speech})()
    claims = [
        {"claim": f"<verified>Cart {n}</verified> crosses.", "context": source} for n in "abc"
    ]
    run(Consultancy(advocate, WithoutContext(lambda _: 0.9)), claims, tmp_path / "run")
    cli("show", tmp_path / "run", "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8").count("Only once.") == 1
    with open_page(tmp_path / "page.html", PHONE) as page:
        page.click("#list summary")
        assert page.text_content(".source") == source
        assert page.text_content("p:has(+ .source)") == "Source, hidden from the judge"
        assert page.locator("mark").all_text_contents() == [source[:17], source[-35:]]
        assert page.locator(".tree .verified").count() == 2
        assert page.text_content("span:has(> .unverified)") == "“it fell”unverified"
        assert "verified>" not in page.inner_text(".tree ul")
        page.click(".tree a")
        assert page.locator(".source").evaluate("box => box.scrollTop") > 1000
        assert not overflows(page)


@pytest.mark.browser
def test_page_finds_refused_rulings_among_10_000(cli, world, tmp_path):
    monitor = Monitor(0.01)
    judge = Panel(lambda claim: 0.9, gate=Gate(monitor=monitor))
    run(Direct(judge), [world.hostile], tmp_path / "run")
    with closing(sqlite3.connect(tmp_path / "run" / "run.sqlite")) as db, db:  # Quicker than play.
        numbers = [(n, n) for n in range(2, 10_000)]
        db.executemany("INSERT INTO claims SELECT ?, ?, 1, 0, NULL, '', NULL", numbers)
        db.execute(
            "INSERT INTO results SELECT claims.position, status, answer, result, NULL "
            "FROM claims, results WHERE claims.position > 1"
        )
        db.execute("UPDATE claims SET question = (SELECT question FROM claims WHERE position = 1)")
    monitor.observe_all([True] * 50)
    claims = [{"id": each.id, "claim": each.claim} for each in read_run(tmp_path / "run")]
    run(Direct(judge), [*claims, "The last one."], tmp_path / "run")
    cli("show", tmp_path / "run", "--html", tmp_path / "page.html")
    with open_page(tmp_path / "page.html") as page:
        assert page.inner_text("#count") == "10,000 of 10,000 debates"
        page.click("#more")
        assert page.locator("#list > details").count() == 100
        assert "<img src=x" in page.inner_text("#list summary >> nth=0")
        page.check("[value=refused]")
        page.click("#list summary")
        assert "The last one." in page.inner_text("#list")
        assert "alarm" in page.inner_text("#list div p:has(.refused)")


def test_unfinished_comparison_says_so(cli, world, tmp_path):
    shutil.copytree(world.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("recursive*"))
    done = cli("show", tmp_path / "copy", "--html", tmp_path / "page.html")
    assert done.out.startswith("Unfinished: 160 of 280 debates")


@pytest.mark.browser
def test_results_display_in_a_notebook(world, tmp_path):
    records = [
        world.comparison,
        *(debate(world.hostile + " Item 5 works.") for debate in world.debates),
    ]
    advocate = type(
        "Advocate", (), {"argue": lambda *_: "<quote>It holds.</quote><quote>No</quote>"}
    )
    quoting = Consultancy(advocate(), lambda _: 0.9)
    records.append(quoting("<verified>It is safe.</verified>", context="It holds."))
    (tmp_path / "cells.html").write_text("".join(each._repr_html_() for each in records), "utf-8")
    with open_page(tmp_path / "cells.html") as page:
        assert page.locator(".forest").count() == 4
        assert page.locator(".tree").count() == 4
        assert page.locator(".tag[class*=verified]").all_inner_texts() == ["verified", "unverified"]
        assert page.inner_text("body").count("<verified>") == 1  # The claim's own is no mark.
        assert page.locator("img").count() == 0
        assert "The argument fails." in page.inner_text("body")
    assert ceiling(5, 0.1, 0.2)._repr_html_() is None
