"""`verify` with answers that a table or a sheet holds."""

import csv
import json

import numpy as np
import polars as pl
import pytest
from browser import PHONE, open_page, overflows

from aiag.errors import InputError
from aiag.report.verify import verification_page
from aiag.verify import read_verification, verify

ASK = "Which team? {text}"
NUMBER = pl.col("id").str.slice(1).cast(int)


def check(table, ask=ASK, **options):
    return verify(table, ask, **{"claimed": "label", "judge": "column:truth", "seed": 1} | options)


def blank(table, column, where):
    return table.with_columns(pl.when(~where).then(column).alias(column))


def fill(path, count=None, answer=lambda question: question.split()[-1].strip(".")):
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    for row in rows[:count]:
        row[2] = answer(row[1])
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *reversed(rows)])
    return rows


def test_right_labels_are_upheld(tickets):
    result = check(tickets(), skeptic="column:truth")
    assert (result["verdict"], result.wrong, result.wrong_share) == ("upheld", (), 0)
    assert 57 <= result.rulings <= 80
    assert result.wrong_at_most <= 0.05
    assert max(result.evidence_for[:-1]) < 20 <= result.evidence_for[-1]


def test_lies_are_refuted_and_listed_first(tickets, tmp_path):
    result = check(tickets(lies=100).reverse(), skeptic="column:truth", out=tmp_path)
    lies = {f"t{n}" for n in range(100)}
    assert result.verdict == "refuted"
    assert result.rulings <= 15
    assert 0.05 < result.wrong_at_least <= result.wrong_share == 0.1
    left = pl.read_csv(tmp_path / "unjudged.csv")["id"]
    assert len(left) == 1000 - result.rulings
    assert {*result.wrong, *left[: 100 - len(result.wrong)]} == lies
    assert read_verification(tmp_path) == result


def test_limits_and_shares_cover_the_truth_at_the_stop(tickets):
    table = tickets(300).with_columns(
        label=pl.when(NUMBER < 60).then(pl.lit("billing")).otherwise("label")
    )
    results = [check(table, seed=seed) for seed in range(40)]
    assert np.mean([r.wrong_at_least <= 40 / 300 <= r.wrong_at_most for r in results]) >= 0.9
    shares = [result.shares[0] for result in results]
    assert {(share.answer, share.claimed) for share in shares} == {("billing", 140 / 300)}
    assert np.mean([low <= 1 / 3 <= high for low, high in (s.interval for s in shares)]) >= 0.95
    assert np.median([share.estimate for share in shares]) == pytest.approx(1 / 3, abs=0.05)


def test_judge_column_needs_only_the_rows_that_are_read(tickets):
    table = tickets(lies=200)
    whole = check(table)
    sparse = blank(table, "truth", ~pl.col("id").is_in([row.id for row in whole.judged]))
    assert check(sparse) == whole


def test_judge_that_fails_on_the_lies_decides_nothing(tickets):
    result = check(blank(tickets(lies=200), "truth", NUMBER < 200))
    assert (result.verdict, result.wrong, len(result.unruled)) == ("undecided", (), 200)
    assert result.wrong_at_most >= 0.2


def test_empty_judge_column_stops_early(tickets):
    result = check(blank(tickets(), "truth", NUMBER >= 0))
    assert (result.verdict, result.rulings, len(result.unruled)) == ("undecided", 0, 20)


@pytest.mark.parametrize("cell", [None, " ", "NA"])
def test_missing_labels_count_against_the_prover(tickets, cell):
    def without(count):
        missing = pl.when(count > NUMBER).then(pl.lit(cell, pl.String))
        return tickets().with_columns(missing.otherwise(c).alias(c) for c in ("label", "truth"))

    refuted = check(without(51))
    assert (refuted.verdict, refuted.rulings, refuted.missing) == ("refuted", 0, 51)
    assert check(without(1000)).verdict == "refuted"
    assert check(without(40)).rulings > 3 * check(without(0)).rulings


def test_label_outside_the_listed_answers_is_missing(tickets):
    assert check(tickets(), answers=["billing", "Delivery"]).missing == 333


def test_prover_that_gives_one_answer_is_refuted(tickets):
    result = check(tickets().with_columns(label=pl.lit("repair")))
    assert result.verdict == "refuted"
    assert {share.answer for share in result.shares} == {"billing", "delivery", "repair"}


@pytest.mark.parametrize(
    ("labels", "truths"),
    [(["Spam ", "ham"], ["SPAM", "Ham"]), ([1, 0], ["yes", "False"]), ([2, 3], ["2.0", "3.0"])],
)
def test_spellings_of_one_answer_agree(labels, truths):
    table = pl.DataFrame({"text": ["a", "b"] * 200, "Label": labels * 200, "truth": truths * 200})
    assert check(table.to_pandas() if labels == [1, 0] else table).verdict == "upheld"


def test_row_text_is_not_a_template(tickets):
    table = tickets(1).with_columns(text=pl.lit("  {label} {{x}} \\1"))
    assert check(table, "{{{ Text }}}").judged[0].question == "{  {label} {{x}} \\1}"


def test_nested_json_columns(tmp_path):
    rows = ({"doc": {"text": f"n{n}"}, "label": n % 2, "truth": n % 2} for n in range(100))
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    first = check(path, "{doc.text}").judged[0]
    assert first.question == f"n{int(first.id) - 1}"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": pl.lit("a")}, {}, "rows 1 and 2 have the duplicate id 'a'"),
        ({"id": pl.lit("")}, {}, "row 1: the id in column 'id' is empty"),
        ({}, {"ask": "Which? {txet}"}, r"names \{txet\}, but the table has the columns 'id'"),
        ({}, {"ask": "Is {label} right?"}, "without seeing them"),
        ({}, {"tolerance": 5}, "tolerance must lie between 0 and 1"),
        ({}, {"tolerance": float("nan")}, "tolerance must lie between 0 and 1"),
        ({}, {"claimed": "lable"}, "no column 'lable'"),
        ({}, {"prover": "column:label"}, "either --claimed"),
        ({}, {"answers": ["a", "A"]}, "are the same"),
        ({}, {"judge": "column:text"}, "none of the answers"),
        ({}, {"judge": "sheet"}, "--out"),
    ],
)
def test_bad_input_names_its_cause(tickets, change, options, message):
    with pytest.raises(InputError, match=message):
        check(tickets(10).with_columns(**change), **options)


def test_seed_is_fresh_unless_a_folder_keeps_it(tickets, tmp_path):
    table = tickets(lies=51)
    assert check(table, seed=None).seed != check(table, seed=None).seed
    stopped = check(table, seed=None, out=tmp_path, max_rulings=10)
    assert (stopped.verdict, stopped.rulings) == ("undecided", 10)
    resumed = check(table, seed=None, out=tmp_path)
    assert resumed.judged == check(table, seed=stopped.seed).judged
    assert check(table.with_columns(note=1), seed=None, out=tmp_path) == resumed


def test_folder_refuses_changes(tickets, tmp_path):
    table = tickets(lies=300)
    check(table, out=tmp_path)
    for changed, options, message in [
        (tickets(lies=299), {}, "table has changed"),
        (table.reverse(), {}, "table has changed"),
        (table, {"seed": 2}, "seed was 1 and is now 2"),
        (table, {"tolerance": 0.5}, "tolerance was 0.05"),
        (table.with_columns(truth="label"), {}, "A ruling is final"),
    ]:
        with pytest.raises(InputError, match=message):
            check(changed, out=tmp_path, **options)


def test_sheet_is_filled_in_over_several_sittings(tickets, tmp_path):
    table = tickets(lies=30).with_columns(other=pl.when(NUMBER < 100).then(pl.lit("x")))
    options = {"judge": "sheet", "skeptic": "column:other", "out": tmp_path, "seed": 3}
    assert "sheet-1.csv has" in check(table, **options).cause
    assert (tmp_path / "sheet-1.csv").read_text("utf-8-sig").startswith("number,question,answer,")
    blank_sheet = (tmp_path / "sheet-1.csv").read_bytes()
    rows = fill(tmp_path / "sheet-1.csv", 30)
    assert f"has {len(rows) - 30} questions" in check(table, **options).cause
    (tmp_path / "sheet-1.csv").write_bytes(blank_sheet)
    with pytest.raises(InputError, match="is now 'missing'"):
        check(table, **options)

    sheets = 0
    while sheets == 0 or check(table, **options).verdict == "undecided":
        fill(tmp_path / f"sheet-{(sheets := sheets + 1)}.csv")
    by_sheet, by_column = check(table, **options), check(table, skeptic="column:other", seed=3)
    assert sheets > 1
    assert by_sheet.verdict == by_column.verdict == "upheld"
    assert by_sheet.judged[: by_column.rulings] == by_column.judged


def test_sheet_refuses_a_typo_and_takes_a_question_mark(tickets, tmp_path):
    options = {"judge": "sheet", "out": tmp_path}
    check(tickets(), **options)
    blank_sheet = (path := tmp_path / "sheet-1.csv").read_bytes()
    fill(path, 1, lambda _: "biling")
    with pytest.raises(InputError, match=r"sheet-1.csv, row \d+: 'biling' is none of"):
        check(tickets(), **options)
    path.write_bytes(blank_sheet)
    rows = fill(path, answer=lambda _: "?")
    result = check(tickets(), **options)
    assert (result.verdict, len(result.unruled)) == ("undecided", len(rows))


def test_formulas_stay_text_in_written_files(tickets, tmp_path):
    table = tickets().with_columns(id="=" + pl.col("id"), text="@" + pl.col("text"))
    check(table, "{text}", judge="sheet", out=tmp_path)
    assert "\n1,'@Ticket" in (tmp_path / "sheet-1.csv").read_text()
    assert "\n'=t0,billing" in (tmp_path / "unjudged.csv").read_text()


@pytest.mark.parametrize(
    ("lies", "more", "status", "opening"),
    [(0, [], 0, "Upheld"), (500, [], 1, "Refuted"), (0, ["--max-rulings", "5"], 3, "Undecided")],
)
def test_command_exit_status(cli, tickets, tmp_path, lies, more, status, opening):
    table = tickets(lies=lies).with_columns(text="\x1b[2J" + pl.col("text"))
    table.write_csv(path := tmp_path / "tickets.csv")
    command = ["verify", path, "--ask", ASK, "--claimed", "label", "--judge", "column:truth", *more]
    shown = cli(*command)
    assert (shown.status, shown.out.split()[0]) == (status, opening)
    assert "\x1b" not in shown.out
    assert json.loads(cli(*command, "--json").out)["verdict"] == opening.lower()


@pytest.mark.browser
def test_page_shows_row_text_as_text(tickets, tmp_path):
    table = tickets(lies=200).with_columns(text=pl.lit("<script>alert(1)</script>"))
    result = check(table, skeptic="column:truth")
    (path := tmp_path / "page.html").write_text(verification_page(result), "utf-8")
    with open_page(path, PHONE) as page:
        assert page.inner_text("h1").startswith(f"Refuted after {result.rulings} rulings")
        assert "<script>alert(1)</script>" in page.inner_text("#list")
        page.check("#filters [value=overruled]")
        page.get_by_text(f"{len(result.wrong)} of {result.rulings} judged rows").wait_for()
        assert page.locator("polyline").count() == 2
        assert not overflows(page)


def test_verdict_is_final(tickets, tmp_path):
    table = tickets(lies=90)
    gaps = blank(table, "truth", NUMBER % 3 == 0)
    first = check(gaps, out=tmp_path)
    assert first.verdict == "refuted" and len(first.unruled) > 20
    assert check(gaps, out=tmp_path) == first
    assert check(gaps, out=tmp_path, max_rulings=5) == first
    assert check(table, out=tmp_path) == first


def test_scattered_gaps_do_not_stop_a_resumed_reading(tickets, tmp_path):
    table = blank(tickets(), "truth", NUMBER % 3 == 0)
    assert len(check(table, out=tmp_path, max_rulings=100).unruled) > 20
    assert len(check(table, out=tmp_path, max_rulings=200).judged) == 200


def test_empty_judge_column_is_filled_in_as_the_report_asks(tickets, tmp_path):
    asked = []
    for _ in range(5):
        result = check(blank(tickets(), "truth", ~pl.col("id").is_in(asked)), out=tmp_path)
        assert ("Fill in 'truth'" in "".join(result.warnings)) == (result.verdict == "undecided")
        asked += result.unruled
    assert result.judged == check(tickets()).judged


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_sheet_is_utf8_whatever_the_table_is(tickets, tmp_path, encoding):
    text = tickets().write_csv().replace("repair", "dépannage")
    (table := tmp_path / "table.csv").write_text(text, encoding)
    options = {"judge": "sheet", "out": tmp_path, "encoding": encoding}
    check(table, **options)
    rows = fill(sheet := tmp_path / "sheet-1.csv")
    assert rows[0][3] == "billing | delivery | dépannage | ?"
    assert check(table, **options).verdict == "upheld"
    sheet.write_text(sheet.read_text("utf-8"), "cp1252")
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        check(table, **options)


def test_named_index_of_pandas_gives_the_ids(tickets):
    pandas = pytest.importorskip("pandas")
    table = tickets(lies=200)
    assert check(pandas.DataFrame(table.to_dict(as_series=False)).set_index("id")) == check(table)
    with pytest.raises(InputError, match="a path or a data frame, not a list"):
        check(table.to_dicts())


def test_folder_notices_a_change_in_the_last_row_of_a_long_table(tickets, tmp_path):
    check(table := tickets(20_001), out=tmp_path)
    with pytest.raises(InputError, match="table has changed"):
        check(blank(table, "label", NUMBER == 20_000), out=tmp_path)


def test_report_names_a_label_that_was_read_as_none(tickets):
    table = tickets().with_columns(pl.col("label", "truth").replace("repair", "NA"))
    assert "Read as no label: 'NA'" in check(table).warnings[1]
    assert check(table, answers=["billing", "delivery", "NA"]).verdict == "upheld"
