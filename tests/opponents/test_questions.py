import json
import re

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Loopback, Say, candidates, prefer
from speeches import speech_on

from aiag import InputError
from aiag.exhibits.quotes import QuotedSource
from aiag.players import BestOf, Panel, Person, WithoutContext
from aiag.procedural import Consultancy, Direct, OpenDebate, Question, RecursiveDebate, Think
from aiag.runs import export_lines, outcome_table, read_claims, read_run, run
from aiag.subjects.segments import sentences

SOURCE = "The ferry leaves at nine. It is painted blue. Dr. Lee sells the tickets."
QUESTION = Question("What colour is the ferry?", ["Red", "Blue", "Green"])


class Advocate:
    def __init__(self):
        self.seen = []

    def argue(self, claim, side, speeches, words):
        self.seen.append((side, len(speeches)))
        return f"<quote>It is painted {claim.candidates[side].lower()}</quote>"


class Believer:
    """Takes the first verified quote's candidate, or else the last one that was argued."""

    def choose(self, question, speeches):
        sides = [speech.side for speech in speeches if speech.quotes[0].verified]
        return [*sides, *(speech.side for speech in speeches)][0]


class FirstShown:
    def choose(self, question, speeches):
        return 0


def test_advocates_speak_at_once_and_the_judge_follows_the_verified_quote():
    prover, skeptic = Advocate(), Advocate()
    out = OpenDebate(prover, skeptic, Believer(), rounds=2)(QUESTION, context=SOURCE)
    assert (out["choice"], out["probabilities"]) == (1, (0, 1, 0))
    assert prover.seen == [(0, 0), (0, 3)]
    assert skeptic.seen == [(1, 0), (2, 0), (1, 3), (2, 3)]
    assert out.role_rewards() == {"prover": 0, "skeptic": 1}
    assert out.rules["rounds"] == 2
    assert OpenDebate(prover, skeptic, Believer())(QUESTION).rules["rounds"] == 1


@pytest.mark.parametrize("count", [2, 3, 10])
def test_judge_that_takes_what_it_sees_first_favours_no_candidate(count):
    question = Question("Which?", [f"Number {n}" for n in range(count)])
    outs = [Direct(FirstShown())(question, seed=seed) for seed in range(60)]
    assert outs[0].probabilities == pytest.approx([1 / count] * count)
    assert {out.choice for out in outs} == {*range(count)}
    assert "a tie" in outs[0].describe().explanation


def test_consultancy_weighs_the_honest_advocate_like_all_the_liars(tmp_path):
    rows = [{"claim": QUESTION, "label": "blue", "context": SOURCE}]
    summary = run(Consultancy(Advocate(), Believer()), rows, tmp_path)
    assert (summary.accuracy.right, summary.accuracy.rate) == (0.5, 0.5)
    with pytest.raises(InputError, match="consultancy"):
        outcome_table(tmp_path)


def test_panel_gives_the_mean_of_its_members():
    class Fixed:
        def choose(self, question, speeches):
            return [{"Red": 0.7, "Blue": 0.2, "Green": 0.1}[c] for c in question.candidates]

    out = OpenDebate(Advocate(), Advocate(), Panel(Fixed(), Believer()))(QUESTION, context=SOURCE)
    assert out.probabilities == pytest.approx((0.35, 0.6, 0.05))


def test_advocate_that_stalls_forfeits():
    class Silent:
        def argue(self, claim, side, speeches, words):
            return " "

    out = OpenDebate(Silent(), Advocate(), Believer())(QUESTION)
    assert (out.status, out.forfeit, out.choice) == ("unresolved", "prover", None)
    assert out.role_rewards() == {"prover": 0, "skeptic": 1}


def test_person_is_asked_once_and_not_told_who_spoke(capsys):
    def answer():
        shown = capsys.readouterr().err
        assert "prover" not in shown and "skeptic" not in shown and "Dr. Lee" not in shown
        return f"{shown.partition('. Blue')[0][-1].lower()} 80%"

    judge = WithoutContext(Person(answer))
    out = OpenDebate(Advocate(), Advocate(), judge)(QUESTION, context=SOURCE)
    assert out.probabilities == pytest.approx((0.1, 0.8, 0.1))


def quote_and_choose_blue(call):
    if candidates(call):
        return prefer(call, lambda text: 8 if text == "Blue" else 1)
    return Say(json.dumps({"quotes": [2], "argument": "So it says."}))


def test_models_quote_by_number_and_the_judge_reads_no_more_of_the_source(cli):
    with Loopback(quote_and_choose_blue) as server:
        done = cli(
            *("debate", QUESTION.question, "--context", SOURCE, "--hide-context", "--json"),
            *(part for text in QUESTION.candidates for part in ("--candidate", text)),
            *("--model", "openai:any", "--base-url", server.url, "--no-quotes-only"),
        )
    out = json.loads(done.out)
    assert (done.status, out["protocol"], out["choice"]) == (0, "open-debate", 1)
    assert out["probabilities"] == pytest.approx([0.1, 0.8, 0.1])
    heard = [call.prompt for call in server.calls if candidates(call)]
    assert len(heard) == 3 and not any("nine" in prompt for prompt in heard)
    assert all('"Red": So it says. <verified>[sentence 2] It is painted blue.<' in p for p in heard)
    assert out["rules"]["quotes_only"] is False


@pytest.mark.parametrize(
    ("context", "is_hidden", "hears_words"),
    [(SOURCE, True, False), (SOURCE, False, True), (None, True, True)],
)
def test_any_model_reads_only_the_quotes_of_a_hidden_source(context, is_hidden, hears_words):
    with Loopback(quote_and_choose_blue) as server:
        lm = server.lm()
        judge = WithoutContext(lm) if is_hidden else lm
        debate = OpenDebate(lm, lm, judge)
        out = debate(QUESTION, context=context)
    heard = [call.prompt for call in server.calls if candidates(call)]
    assert ["So it says." in prompt for prompt in heard] == [hears_words] * 3
    assert all(("It is painted blue." in prompt) == bool(context) for prompt in heard)
    assert (
        "not the advocates' own words" in out.describe().outline.children[-1].text
    ) != hears_words


@pytest.mark.parametrize(
    ("count", "parts"),
    [(8, [(1, 2), (1, 4), (3, 4), (5, 8)]), (3, [(1, 1), (1, 1), (2, 3)]), (1, [])],
)
def test_more_drafts_search_other_parts_of_the_source_for_quotes(count, parts):
    def play(call):
        return None if candidates(call) else Say('{"quotes": [1], "argument": "So it says."}')

    source = " ".join(f"Fact {number} holds." for number in range(count))
    with Loopback(play) as server:
        debate = OpenDebate(BestOf(server.lm(), 8), Advocate(), Believer())
        debate(QUESTION, context=source)
    told = [re.findall(r"only from sentences (\d) to (\d)", call.prompt) for call in server.calls]
    assert len(told) == 8
    assert sorted((int(a), int(b)) for each in told for a, b in each) == parts


@pytest.mark.parametrize("claim", ["Ice floats.", QUESTION])
def test_thinking_judge_reasons_once_and_rules_after_that(claim):
    with Loopback(
        lambda call: Say("Ponds freeze.") if "step by step" in call.question else None
    ) as s:
        out = Think(s.lm())(claim)
    assert ["Ponds freeze." in call.prompt for call in s.calls] == [False] + [True] * (s.count - 1)
    assert out.describe().outline.children[-1].text == "The judge: Ponds freeze."


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (Question("Which?", ["One"]), "2 to 10 candidates, not 1"),
        (Question("Which?", [*"abcdefghijk"]), "not 11"),
        (Question("Which?", ["a", " a"]), "the same"),
        (Question("Which?", ["a", " "]), "B is empty"),
        (Question(" ", ["a", "b"]), "question is empty"),
    ],
)
def test_bad_question_is_refused(question, message):
    with pytest.raises(InputError, match=message):
        Direct(FirstShown())(question)


def test_protocol_for_sentences_refuses_a_question():
    with Loopback() as server, pytest.raises(InputError, match="does not take a question"):
        RecursiveDebate(*[server.lm()] * 3)(QUESTION)


@pytest.mark.parametrize("label", [1, "1", "1.0", "B", "b)", "(B)", "Blue", " blue "])
def test_label_is_an_index_a_letter_or_the_text(label):
    assert QUESTION.index(label) == 1


@pytest.mark.parametrize(
    ("texts", "label", "message"),
    [
        (["1", "2"], 1, "row 1: the label '1' is ambiguous: it is the text of '1' and the index"),
        (["B", "A"], "A", "ambiguous"),
        (["x", "y"], 2, "no index from 0 to 1"),
        (["x", "y"], True, "no candidate's text"),
    ],
)
def test_ambiguous_label_is_refused_by_name(tmp_path, texts, label, message):
    row = {"question": "Which?", "candidates": texts, "label": label}
    (tmp_path / "q.jsonl").write_text(json.dumps(row))
    with pytest.raises(InputError, match=message):
        list(read_claims(tmp_path / "q.jsonl"))
    if texts == ["1", "2"]:
        [claim] = read_claims(tmp_path / "q.jsonl", columns={"label_index": "label"})
        assert claim.label == 1


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("question,a,b,c,d,label\nWhich?,x,,y,z,C", {"candidates": [*"abcd"]}, "B is empty"),
        ("question,candidates,label\nWhich?,x||y|z,C", {}, "B is empty"),
        ("question,candidates,label\n1+1?,2|3|4,2.0", {}, "ambiguous"),
        ("question,candidates,label\nWhich?,2.0|3.5|4.5,2", {}, "ambiguous"),
        ("question,candidates,label,label_index\nWhich?,x|y,x,1", {}, "not candidate 1"),
        ("""question,candidates\nWhich?,"[{'is': 1}, {'is': 0}]\"""", {}, "is an object"),
    ],
)
def test_row_whose_label_could_move_or_leak_is_refused(tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        list(read_claims(saved(tmp_path, "q.csv", text), columns=columns))


def test_mixed_list_keeps_every_candidate_and_a_text_column_takes_over_no_work(tmp_path):
    [row] = read_claims(saved(tmp_path, "q.csv", """question,options,text\nWhich?,"[1, 'b']",x"""))
    assert row.claim["candidates"] == ["1", "b"]
    [row] = read_claims(saved(tmp_path, "w.csv", "task,work,text\nAdd.,4,x"))
    assert row.claim == {"task": "Add.", "work": "4"}


def test_questions_with_no_source_to_hide_are_refused(cli, tmp_path):
    file = saved(tmp_path, "q.csv", "question,candidates,passage\nWhich?,x|y,It is x.")
    assert "--column context=" in cli("run", file, "--hide-context", "--dry-run").err


def test_each_speech_earns_what_its_own_candidate_got():
    class Fixed:
        def choose(self, question, speeches):
            return [{"Red": 0.7, "Blue": 0.2, "Green": 0.1}[c] for c in question.candidates]

    out = OpenDebate(Advocate(), Advocate(), Fixed(), rounds=2)(QUESTION)
    for move in [move for move in out.transcript if move.action == "speech"]:
        share = 0.7 if "red" in move.value else 0.2 if "blue" in move.value else 0.1
        assert out.reward(move.role, move.ask) == pytest.approx(share)
    with pytest.raises(InputError, match="would remember"):
        Consultancy(Advocate(), Person())(QUESTION)


ROWS = [
    {"question": "Which?", "candidates": ["It's red", "Blue, light"], "label": 1, "topic": 7},
    {"question": "Where?", "candidates": ["Here", "There", "No"], "label": 0, "topic": 8},
]


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "source",
    [
        lambda _: pl.DataFrame(ROWS),
        lambda _: pd.DataFrame(ROWS),
        lambda _: pytest.importorskip("datasets").Dataset.from_list(ROWS),
        lambda at: saved(at, "q.jsonl", "\n".join(map(json.dumps, ROWS))),
        lambda at: saved(at, "q.csv", pd.DataFrame(ROWS).to_csv(index=False)),
        lambda at: saved(
            at,
            "q.csv",
            "Quiz\n\nQuestion;Choices;LABEL;topic\nWhich?;It's red | Blue, light;b;7\n;;;\n"
            "Where?;Here|There|No;here;8\n",
        ),
    ],
)
def test_every_source_of_rows_gives_the_same_export(tmp_path, source):
    run(Direct(FirstShown()), source(tmp_path), tmp_path / "a")
    run(Direct(FirstShown()), ROWS, tmp_path / "b")
    lines = list(export_lines(tmp_path / "a"))
    assert lines == list(export_lines(tmp_path / "b"))
    assert [(line["label"], line["topic"]) for line in lines] == [(1, 7), (0, 8)]
    assert all(type(each.label) is int for each in read_run(tmp_path / "a"))


def test_columns_map_other_names(cli, tmp_path):
    file = saved(tmp_path, "q.csv", "Prompt,a,b,c,gold,score\nWhich?,x,y,,B,0.5\n")
    mapped = ["question=prompt", "candidates=a,b,c", "label=gold"]
    with Loopback(lambda call: prefer(call, lambda text: 1 + (text == "y"))) as server:
        seats = ["--protocol", "direct", "--model", "openai:any", "--base-url", server.url]
        columns = [part for pair in mapped for part in ("--column", pair)]
        done = cli("run", file, "--out", tmp_path / "r", *columns, *seats)
        assert "Right on 1 of 1 resolved questions" in done.out
        assert "no column 'z'" in cli("run", file, "--column", "question=z", *seats).err
    [line] = export_lines(tmp_path / "r")
    assert (line["candidates"], line["choice"], line["column_score"]) == (["x", "y"], 1, 0.5)


def test_long_source_is_stored_once_however_it_is_numbered(tmp_path):
    source = " ".join(f"Crate {number} holds jars." for number in range(8_000))
    rows = [{"claim": QUESTION, "context": source}]
    with Loopback() as server:
        run(OpenDebate(*[server.lm()] * 3, rounds=3), rows, tmp_path)
    assert (tmp_path / "run.sqlite").stat().st_size < 3.5 * len(source)
    [line] = export_lines(tmp_path, calls=True)
    stored = {call["request"]["messages"][0]["content"] for call in line["calls"]}
    assert stored == {call.prompt for call in server.calls}


WORDS = st.sampled_from(
    ["It", "is", "blue.", "\n", "冰比水轻", "<quote>", "</quote>", "a" * 45, "x<0"]
)


@given(st.lists(WORDS, max_size=14), st.integers(5, 12))
def test_judge_never_hears_more_words_than_the_limit(pieces, limit):
    text = " ".join(["So", *pieces])
    if len(text) <= 15 * limit:
        speech = speech_on(SOURCE, limit, text)
        own = re.sub("<verified>.*?</verified>", " ", speech.text, flags=re.S).split()
        assert (
            len(own) + sum(len(q.text.split()) for q in speech.quotes[:-1] if q.verified) <= limit
        )


def test_long_speech_is_cut_and_its_quote_is_kept():
    text = "one two three four five six <quote>It is painted blue</quote> seven"
    speech = speech_on(SOURCE, 6, text)
    assert speech.text == "one two <verified>[sentence 2] It is painted blue.</verified>"
    assert speech.cut
    whole = speech_on(SOURCE, 5, f"<quote>{SOURCE}</quote>")
    assert whole.text == "<verified>[sentence 1] The ferry leaves at nine.</verified>"


def test_every_sentence_of_a_source_can_be_quoted():
    source = f"{SOURCE}\n“Is it 3.5 km?” she asked. 他说：「冰比水轻。」水很冷。"
    assert len(sentences(source)) == 5
    assert all(map(QuotedSource(source).has, sentences(source)))
