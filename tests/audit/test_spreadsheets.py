"""What spreadsheets add to a table or do to it: totals, other columns, and rewritten numbers."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiag.audit import Reading, audit, read_outcomes
from aiag.errors import InputError

SCORES = "item,a,b\n1,9,2\n2,3,8\n3,7,7\n4,1,4\n5,8,9\n6,6,1\n"
CELLS = [[0, 1], [1, 0], [0, 0], [1, 1], [0, 0], [1, 1]]  # At a threshold of 7. Wrong is 1.
GRADES = "item,a,b\n1,1,0\n2,0,1\n3,1,1\n4,0,0\n5,1,1\n6,0,0\n"


@pytest.fixture
def read(tmp_path):
    def read(text, agents=None, **reading):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return read_outcomes(tmp_path / "t.csv", Reading(**reading), agents=agents)

    return read


def with_column(table, name, cells):
    return "\n".join(
        map(",".join, zip(table.split(), [name, *cells.split()], strict=True))
    ).replace("·", " ")


@pytest.mark.parametrize(
    ("cells", "mark", "wrong"),
    [
        ("1,200;900;999.5", None, [0, 1, 1]),
        ("1,200;900;1,000,000", None, [0, 1, 0]),
        ("1,200;900;999,5", None, [1, 1, 1]),
        ("1.200;900;999,5", None, [0, 1, 1]),
        ("1\u00a0200;1'200.5;1.200,5", None, [0, 0, 0]),
        ("1.200;1.500;3", None, [1, 1, 1]),
        ("1,200;900;1100", ".", [0, 1, 0]),
        ("1,200;900;1100", ",", [1, 1, 0]),
        ("1.200;900;１１００", ",", [0, 1, 0]),
    ],
)
def test_marks_in_numbers(read, cells, mark, wrong):
    text = "item;a\n" + "\n".join(f"{i};{cell}" for i, cell in enumerate(cells.split(";")))
    outcomes = read(text, threshold=1000, decimal_mark=mark, scale=(0, 1e6))
    assert outcomes.cells.ravel().tolist() == wrong


@pytest.mark.parametrize("cell", ['"1,200"', "1.200"])
def test_a_number_that_reads_both_ways_is_refused(read, cell):
    with pytest.raises(InputError, match=r"row 3, column 'b'.* may be 1.2 or 1200. Give --decimal"):
        read(f"item,a,b\n1,900,800\n2,700,{cell}", threshold=1000)


def test_answers_match_with_or_without_marks_between_thousands(read):
    assert read('item,truth,a\n1,1200,"1,200"\n2,12,"1,2"').cells.ravel().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "threshold", "rows"),
    [
        (SCORES + "Average,5.7,5.2", 7, "8"),
        (SCORES + "Total,34,31\n**Mean score:**,6,5\nStd dev,2.8,3", 7, "8, 9, 10"),
        (SCORES + "Mittelwert,5.67,5.17", 7, "8"),
        (SCORES + ",34,31", 7, "8"),
        (SCORES.replace("\n", "\nOverall,5.7,5.2\n", 1), 7, "2"),
        (SCORES.replace("\n4,", "\nEasy Total,19,17\n4,") + "Hard Total,15,14", 7, "5, 9"),
        (GRADES + "% correct,50%,50%", None, "8"),
        (GRADES + "Accuracy,50%,50%", None, "8"),
        (GRADES + "合計,3,3", None, "8"),
    ],
)
def test_summary_rows_are_left_out_and_reported(read, text, threshold, rows):
    outcomes = read(text, threshold=threshold)
    assert outcomes.cells[0].tolist() == CELLS and f"row {rows}." in outcomes.warnings[0]


def test_an_item_named_like_a_summary_is_kept(read):
    outcomes = read(GRADES + "sum,1,0\nmedian,pass,fail")
    assert len(outcomes.items) == 8 and not outcomes.warnings


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_no_row_of_verdicts_is_a_summary(rows):
    assert len(read_outcomes([[float(a), float(b)] for a, b in rows]).items) == len(rows)


@pytest.mark.parametrize(
    ("table", "name", "cells", "reading"),
    [
        (SCORES, "latency_ms", "75 200 120 90 150 110", {"threshold": 7}),
        (SCORES, "responseTime", "1.5 2 8 3 9 4", {"threshold": 7}),
        (SCORES, "a_reason", "No·issue·here " * 6, {"threshold": 7}),
        (SCORES, "Time (s)", "1.5 2 8 3 9 4", {"threshold": 7}),
        (SCORES, "Average", "5.5 5.5 7 2.5 8.5 3.5", {"threshold": 7}),
        (SCORES, "difficulty", "easy hard easy easy hard easy", {"threshold": 7}),
        (SCORES, "row", "1 2 3 4 5 6", {"threshold": 7}),
        (GRADES, "majority", "0 0 1 0 1 0", {}),
        (GRADES, "output_tokens", "75 200 120 90 150 110", {}),
        (GRADES, "file", "a1.py a2.py a3.py a4.py a5.py a6.py", {}),
        (with_column(GRADES, "truth", "1 1 1 1 1 1"), "language", "en de en de en en", {}),
    ],
)
def test_other_columns_are_left_out_and_reported(read, table, name, cells, reading):
    outcomes = read(with_column(table, name, cells), **reading)
    assert outcomes.cells[0].tolist() == CELLS and repr(name) in outcomes.warnings[0]
    assert "Read as judges: 'a', 'b'." in outcomes.notes


def test_other_columns_beside_verdicts_without_labels(read):
    assert read(with_column(GRADES, "x", "en de en de en en"), verdicts=True).agents == ("a", "b")
    with pytest.raises(InputError, match="'x' never holds one of the answers"):
        read(with_column(GRADES, "x", "75 200 120 90 150 110"), verdicts=True)


@pytest.mark.parametrize("cells", ["75 200 120 90 150 110", "0.2 0.9 0.5 0.7 1 0.1"])
def test_scores_on_another_scale_are_refused(read, cells):
    table = with_column(SCORES, "x", cells)
    rows = [line.split(",") for line in table.split()[1:]]
    long = [f"{i},{agent},{s}" for i, *row in rows for agent, s in zip("abx", row, strict=True)]
    for text in table, "\n".join(["item,agent,score", *long]):
        with pytest.raises(InputError, match=r"scores of 'x' run from .* from 1 to 9"):
            read(text, threshold=7)
    assert read(table, ["a", "b", "x"], threshold=7).agents == ("a", "b", "x")


@pytest.mark.parametrize("cells", ["10 10 10 10 10 10", "1 1 2 1 1 1", "9 999 8 7 5 9"])
def test_lenient_harsh_and_crashing_judges_are_judges(read, cells):
    assert read(with_column(SCORES, "x", cells), threshold=7).agents == ("a", "b", "x")


@pytest.mark.parametrize("cells", ["7/10 2/10 1/10 9/10 8/10 3/10", "Yes! No! No! Yes! No! Yes!"])
def test_a_judge_that_cannot_be_read_is_refused_and_not_left_out(read, cells):
    with pytest.raises(InputError, match="row 2, column 'x'"):
        read(with_column(SCORES, "x", cells), threshold=7)


@pytest.mark.parametrize("name", ["qid", "Case No.", "anything"])
def test_ids_under_another_name_are_no_judge(read, name):
    outcomes = read(SCORES.replace("item", name), threshold=7)
    assert (outcomes.items.to_list(), outcomes.cells[0].tolist()) == ([*"123456"], CELLS)


@pytest.mark.parametrize(
    "text", ["judge,q1,q2,q3\ngpt,1,0,1\nclaude,1,1,0", "what,who,ok\nx,gpt,1\nx,claude,0"]
)
def test_a_table_with_a_row_for_each_judge_is_not_read_as_wide(read, text):
    with pytest.raises(InputError, match="row 2, column"):
        read(text)


def test_scores_with_exponents(read):
    assert read(with_column(SCORES, "x", "7E+00 " * 6), threshold=7).agents == ("a", "b", "x")


def test_a_stray_label_is_pointed_out(read):
    outcomes = read("item,truth,a\n1,TRUE,yes\n2,FALSE,no\n3,unsure,no")
    assert outcomes.cells.ravel().tolist() == [0, 0, 1] and "'unsure'" in outcomes.warnings[0]


def test_a_check_on_latency_is_a_judge(read):
    assert len(read(with_column(GRADES, "latency", "pass fail pass pass pass fail")).agents) == 3


def test_lower_is_better(read):
    toxic = SCORES.replace(",b", ",toxicity")
    assert "--lower-is-better" in read(toxic, threshold=7).warnings[0]
    outcomes = read(toxic, threshold=7, lower_is_better=["tox*"])
    assert outcomes.cells[0, :, 1].tolist() == [0, 1, 0, 0, 1, 0] and not outcomes.warnings
    assert read(GRADES, lower_is_better=["a"]).cells[0, :, 0].tolist() == [1, 0, 1, 0, 1, 0]
    with pytest.raises(InputError, match="no column of scores 'c'"):
        read(GRADES, lower_is_better=["c"])


def test_a_rule_below_the_header_is_no_item(read):
    assert read(GRADES.replace("\n", "\n---,:-:,-\n", 1)).cells[0].tolist() == CELLS


def as_a_spreadsheet_saves(cell):
    try:
        return f"{float(cell):.11g}"
    except ValueError:
        return "2-Jan" if cell in ("1/2", "MAR-1") else cell


@pytest.mark.parametrize("keeps_apostrophes", [True, False])
def test_every_label_of_a_sheet_comes_back(cli, tmp_path, keeps_apostrophes):
    ids = ["-Xk0q", "=SUM(A1)", "+1 555", "@me", "'-x", "'tis", "007", "7", "1/2", "MAR-1", "1.10"]
    ids += ["1.1", "12e45", "123456789012345678", "-5", "Total", 'é, "x"\ny']
    table, sheet = tmp_path / "t.json", tmp_path / "labels.csv"
    table.write_text(json.dumps([{"item": item, "a": "pass", "b": "fail"} for item in ids]))
    assert cli("audit", table, "--to-label", sheet).status == 0
    with sheet.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    saved = [as_a_spreadsheet_saves(item) for item, _ in rows]
    if not keeps_apostrophes:
        saved = [item if item == "'tis" else item.removeprefix("'") for item in saved]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([item, "pass"] for item in saved)])
    result = audit(table, reading=Reading(truth=sheet))
    assert (result.items, result.warnings) == (len(ids), ())
