"""The viewer in a real browser, at a phone's width."""

import pytest
from browser import PHONE, open_page, overflows

from aiag import NoAnswerError
from aiag.procedural import Consultancy, Question
from aiag.report import viewer
from aiag.report.sections import Section
from aiag.runs import run

pytestmark = pytest.mark.browser

SOURCE = "The night train stops at Basel. The lighthouse is shut."
QUESTIONS = {
    "train": "Where did the passenger’s train stop?",
    "age": "What is the keeper's age?",
    "city": "Is Zürich (Straße 5) on the route?",
    "東京": "列車は東京に止まりますか",
    "art": "Is the Œuvre in עִבְרִית?",
    "broken": "Who broke the <b>signal</b>?",
    "a&b #1/2": "Which agent sent the message?",
}


class Advocate:
    def argue(self, claim, side, speeches, words):
        extra = " Only a ferryman would doubt it." if "agent" in claim.question else ""
        return f"It is {claim.candidates[side]}: <quote>night train</quote>.{extra}"


class Judge:
    """Knows that it is Basel. On the train it believes any advocate, and on the age it is wrong."""

    def choose(self, question, speeches):
        if "broke" in question.question:
            raise NoAnswerError("the reply of <i>the judge</i> was empty")
        if "train" in question.question:
            return speeches[0].side
        return question.candidates.index("Bern" if "'s age" in question.question else "Basel")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    from aiag.report.show import page
    from aiag.runs.compare import score_run

    folder = tmp_path_factory.mktemp("viewer")
    texts = {f"filler {n}": f"Filler number {n}?" for n in range(59)} | QUESTIONS
    rows = [
        {"id": id, "claim": Question(text, ("Basel", "Bern")), "label": 0, "context": SOURCE}
        for id, text in texts.items()
    ]
    run(Consultancy(Advocate(), Judge()), rows, folder / "run")
    (folder / "page.html").write_text(page(folder / "run", score_run(folder / "run")), "utf-8")
    with open_page(folder / "page.html", PHONE) as shown:
        shown.set_default_timeout(10_000)
        yield shown


@pytest.fixture
def page(opened):
    address = opened.url.partition("#")[0]
    yield opened
    is_too_wide = overflows(opened)
    opened.goto(address)
    assert not is_too_wide


def listed(page):
    places = page.locator("#list summary > .muted").all_inner_texts()
    return [place.removeprefix("consultancy · ") for place in places]


def test_search_finds_whole_words_of_the_user_and_the_players(page):
    for query, ids, marks in [
        ("age", ["age"], ["age"]),
        ("age*", ["age", "a&b #1/2"], ["age", "agent"]),
        ("passenger's", ["train"], ["passenger’s"]),
        ("KEEPER’S", ["age"], ["keeper's"]),
        ("zurich strasse", ["city"], ["Zürich", "Straße"]),
        ("oeuvre עברית", ["art"], ["Œuvre", "עִבְרִית"]),
        ("(straße", ["city"], ["(Straße"]),
        ("止まり", ["東京"], ["止まり"]),
        ("ferryman", ["a&b #1/2"], ["ferryman"]),
        ('"would doubt"', ["a&b #1/2"], ["would doubt"]),
        ('"doubt would"', [], []),
        *((ours, [], []) for ours in ("chooses", "advocate", "verified", "for", "average")),
    ]:
        page.fill("#search", query)
        assert (listed(page), page.locator(".match").all_inner_texts()) == (ids, marks), query


def test_sources_are_searched_on_request(page):
    page.fill("#search", "lighthouse")
    assert listed(page) == []
    page.get_by_label("include 65 found only in the source").check()
    page.click("#list summary")
    assert page.inner_text(".source .match") == "lighthouse"


def test_a_liar_who_won_one_hearing_has_fooled_the_judge(page):
    page.check("[value=wrong]")
    assert listed(page) == ["train", "age"]
    assert page.locator("#list .tag").all_inner_texts() == ["partly right", "wrong"]


def test_a_failed_debate_is_listed_with_its_cause(page):
    assert page.inner_text("#count") == "66 of 66 debates"
    page.check("[value=failed]")
    page.click("#list summary")
    assert "Who broke the <b>signal</b>?" in page.inner_text("#list summary")
    assert "the reply of <i>the judge</i> was empty" in page.inner_text("#list details div")


def test_by_keyboard_a_search_survives_a_reload_and_a_debate_has_a_link(page):
    for key in ("Tab", "Enter", *"agent", *["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**id=*")
    page.reload()
    assert (page.input_value("#search"), listed(page)) == ("agent", ["a&b #1/2"])
    page.wait_for_selector(".link")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):  # Past two quotes and the source.
        page.keyboard.press(key)
    page.wait_for_url(lambda url: url.endswith("#id=a%26b+%231%2F2"))
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    assert "ferryman" in page.inner_text("#list details[open] .tree")
    assert page.inner_text("#count") == "66 of 66 debates"
    assert -1 < page.locator(":focus").bounding_box()["y"] < PHONE[1] / 2
    page.goto(link.partition("#")[0] + "#id=gone")
    page.get_by_text("The id gone is not on this page.").wait_for()


def test_another_kind_of_result_brings_its_own_content_and_rows(page):
    table = Section("Rulings", ["name"], [["<b>one</b>"]])
    content = viewer.Html("<p id='own'>Own</p>")
    entry = viewer.Entry("7", "A row", [viewer.Html("<pre>x = tally</pre>")], words=["x = tally"])
    listing = viewer.Listing("rows", [viewer.Group([entry])])
    html = viewer.page("labels", "Refuted.", content=content, sections=[table], listing=listing)
    page.goto("about:blank")
    page.set_content(html)
    page.fill("#search", "tally")
    page.click("#list summary")
    assert page.inner_text("pre .match") == "tally"
    assert (page.inner_text("#own"), page.inner_text("#count")) == ("Own", "1 of 1 rows")
