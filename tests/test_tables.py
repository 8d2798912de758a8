import csv
import io
import json
import sqlite3
from types import SimpleNamespace

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from aiag.errors import InputError
from aiag.runs import read_claims
from aiag.runs.calibration.sheet import Label, read_labels, write_sheet
from aiag.tables import (
    ROW,
    check_outputs,
    parse_bools,
    read_table,
    unnest,
    write_atomically,
    write_csv,
)

EXPECTED = ["item", "first_error"]
ROWS = [("007", "1", "x, y"), ("b", None, "é")]


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", expected=EXPECTED, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_table(tmp_path / name, expected, encoding=encoding)

    return read


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('item,first_error,Note\n007,1,"x, y"\nb,,é\n', [2, 3]),
        ("\ufeff Item ;First Error;Note\r\n007; 1 ;x, y\r\n;;\r\nb;;é", [2, 4]),
        ("My results, May\n\nITEM\tfirst-error\tNote\t\n007\t1\tx, y\t\n\nb\t\té\t\n", [4, 6]),
        ('item, first_error, Note\r007, 1, "x, y"\rb, , é\r', [2, 3]),
        ("sep=|\nitem|first_error|Note\n007|1|x, y\nitem|first_error|Note\nb||é\n", [3, 5]),
        ('```csv\nitem,first_error,Note\n007,1,"x, y"\nb,,é\n```\n', [3, 4]),
        ('item,first_error,Note\n007,1,"x, y",,\nb,"",é\n', [2, 3]),
    ],
)
def test_delimited_files_as_people_save_them(read, text, rows):
    table = read(text)
    assert table.columns == [ROW, "item", "first_error", "Note"]
    assert table.drop(ROW).rows() == ROWS
    assert table[ROW].to_list() == rows


RECORDS = [{"Item": "007", "first_error": 1, "Note": "x, y"}, {"Item": "b", "Note": "é"}]
COLUMNS = {"Item": ["007", "b"], "first_error": [1, None], "Note": ["x, y", "é"]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps({"title": "May", "data": RECORDS}),
        json.dumps(COLUMNS),
        json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
        "\n\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_json_layouts(read, text):
    assert read(text, "t.json").drop(ROW).rows() == ROWS


def test_parquet_and_workbook(tmp_path):
    pl.DataFrame(COLUMNS).cast({"first_error": pl.Float64}).write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", EXPECTED).drop(ROW).rows() == ROWS
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Results")
        for row, cells in enumerate([list(COLUMNS), *zip(*COLUMNS.values(), strict=True)], 3):
            sheet.write_row(row, 1, cells)
    table = read_table(tmp_path / "t.xlsx", EXPECTED)
    assert table.drop(ROW).rows() == ROWS
    assert table[ROW].to_list() == [5, 6]
    with pytest.raises(InputError, match="only About, Data"):
        read_table(tmp_path / "t.xlsx", sheet="Other")


def test_single_column_keeps_commas_and_quotes(read):
    text = 'Claim\nParis, France, is big.\n"Hi", she said.\n"Two,\nlines"\n'
    assert read(text, expected=["claim"]).rows() == [
        (2, "Paris, France, is big."),
        (3, '"Hi", she said.'),
        (4, "Two,\nlines"),
    ]


def test_lists_survive_and_bare_strings_get_a_column(read):
    text = '{"claim": "a", "steps": ["x", 2]}\n"b"\n'
    assert read(text, "t.jsonl", ["claim"]).rows() == [(1, "a", ["x", "2"]), (2, "b", None)]
    assert read('{"claim": "a", "steps": ["x"]}', "t.jsonl", ["claim"]).rows() == [(1, "a", ["x"])]


def test_encoding_is_an_option(read, tmp_path):
    assert read("item,Note\na,é\n", encoding="utf-16")["Note"][0] == "é"
    with pytest.raises(InputError, match="--encoding"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", " \n", "is empty"),
        ("t.csv", "item,a\nfirst,1\nsecond\0,2\n", "line 3: there is a NUL"),
        ("t.csv", "item,a\n", "no rows"),
        ("t.csv", "item,^a$\n1,2", "cannot be named"),
        ("t.csv", "item,a,a\n1,2,3\n", "two columns named 'a'"),
        ("t.csv", "item,a\n1,2\n\n1,2,3\n", "row 4: 3 cells"),
        ("t.csv", 'item,a\n1,"2\n3,4\n', "row 2: a quotation mark"),
        ("t.jsonl", '{"item": 1}\n\n{"item": \n', "line 3"),
        ("t.json", "[1]", "row 1: expected an object"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.parquet", "item,a\n1,2\n3,4\n", "not a readable Parquet"),
        ("t.xlsx", "item,a", "not a readable workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_true_and_false(read):
    table = read("item,a,b\n1,ＹＥＳ,1\n2,Fail.,0\n3,NA,maybe\n4,,1\n")
    assert parse_bools(table, "a", "t.csv").to_list() == [True, False, None, None]
    with pytest.raises(InputError, match=r"t\.csv, row 4, column 'b': 'maybe'"):
        parse_bools(table, "b", "t.csv")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "cell",
    ['"See:\n| id | text | label |\n|---|---|---|\n| 1 | ""a"" | no |"', "| id | text | label |"],
)
def test_a_table_in_a_cell_is_not_the_file(tmp_path, separator, cell):
    rows = ["claim", "context"], ["A.", cell], ["B.", "x"]
    (tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)))
    first, second = read_claims(tmp_path / "t.csv")
    assert (first.claim, second.claim) == ("A.", "B.") and "| id | text | label |" in first.context


def test_dotted_paths_lead_through_objects_and_lists(read):
    votes = [{"by": "x", "vote": {"pass": True}}, {"by": "y"}]
    table = read(json.dumps([{"item": 1, "Out": {"tags": ["a", "b"], "votes": votes}}]), "t.json")
    table = unnest(table, ["out.votes.vote.pass", "out.tags.1", "out.none.such"], "t.json")
    assert table.select("item", "Out.tags.1", "Out.votes.by", "Out.votes.vote.pass").rows() == [
        ("1", "b", "x", "true"),
        ("1", "b", "y", None),
    ]


def test_no_output_overwrites_an_input_or_a_run(tmp_path):
    source, page = tmp_path / "in.csv", tmp_path / "old.html"
    source.write_text("a"), page.write_text("b")
    (tmp_path / "hard").hardlink_to(source), (tmp_path / "soft").symlink_to("run.sqlite")
    sqlite3.connect(tmp_path / "state").execute("CREATE TABLE t (a)").connection.close()
    check_outputs([page, None, tmp_path / "new"], [source, None])
    for name in "in.csv", "hard", "soft", "state", "run.sqlite-wal", "comparison.json", "old.html":
        with pytest.raises(InputError, match="overwrite"):
            check_outputs([page, tmp_path / name], [source])


def test_written_text_is_no_formula():
    out = io.StringIO()
    write_csv(out, ["=a", "b"], [["=1+1", -2], [" @x", "-0.5"], ["a\r=b", None]])
    assert list(csv.reader(io.StringIO(out.getvalue()))) == [
        ["'=a", "b"],
        ["'=1+1", "-2"],
        ["' @x", "-0.5"],
        ["a\n=b", ""],
    ]


@given(st.lists(st.text('ab ,;"\n\té', min_size=1).map(lambda text: f"a{text}z"), min_size=1))
def test_what_is_written_reads_back(tmp_path_factory, texts):
    out = io.StringIO()
    write_csv(out, ["item", "text"], enumerate(texts))
    path = tmp_path_factory.mktemp("tables") / "t.csv"
    write_atomically(path, out.getvalue())
    assert read_table(path, ["item"])["text"].to_list() == texts


def questions(tmp_path, labels, candidates="red|green|blue|black", **columns):
    rows = [f"Which {number}?,{candidates},{label}" for number, label in enumerate(labels)]
    (tmp_path / "q.csv").write_text("\n".join(["question,candidates,label", *rows]), "utf-8")
    return [claim.label for claim in read_claims(tmp_path / "q.csv", columns=columns)]


def test_labels_that_may_count_from_one_are_refused_until_settled(tmp_path):
    with pytest.raises(InputError, match=r"no label is 0.*label_number=label.*label_index=label"):
        questions(tmp_path, "123" * 10)
    assert questions(tmp_path, "123" * 10, label_index="label") == [1, 2, 3] * 10
    assert questions(tmp_path, "123" * 10, label_number="label") == [0, 1, 2] * 10
    with pytest.raises(InputError, match=r"row 3: .* If labels count from 1"):
        questions(tmp_path, "14")


@pytest.mark.parametrize(
    ("labels", "candidates", "expected"),
    [
        ("123" * 10 + "0", "w|x|y|z", [1, 2, 3] * 10 + [0]),
        ("121", "w|x|y|z", [1, 2, 1]),
        ([*"1234" * 5, "NA"], "w|x|y|z", [0, 1, 2, 3] * 5 + [None]),
        ("BCD" * 10, "w|x|y|z", [1, 2, 3] * 10),
        ("57" * 10, "5|7", [0, 1] * 10),
        (["0E+00", "１", "2.00", "Ｄ"], "w|x|y|z", [0, 1, 2, 3]),
    ],
)
def test_labels_that_show_how_they_count(tmp_path, labels, candidates, expected):
    assert questions(tmp_path, labels, candidates) == expected


def test_a_sheet_of_leaves_comes_back_whole(tmp_path):
    labels = {id: Label(true=True, by="@ann") for id in ("0012345678901234", "12345e78", "ab12")}
    leaves = [SimpleNamespace(id=id, text="-1 < 0", context=None) for id in labels]
    with (tmp_path / "l.csv").open("w") as file:
        write_sheet(file, leaves, labels)
    assert (tmp_path / "l.csv").read_text().count("\n'") == 2  # Neither can become a number.
    assert read_labels(tmp_path / "l.csv") == labels
