import json

import numpy as np
import polars as pl
import pytest

from aiag.audit import Reading, audit, read_outcomes
from aiag.errors import InputError

CELLS = [[0, 1], [1, -1], [0, 0]]  # Right is 0, wrong 1, unscored -1.


@pytest.fixture
def write(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("item,a,b\n1,1,0\n2,0,\n3,1,1", {}),
        ("Results\n\nID;a;b\n1;PASS;no\n;;\n2;false;N/A\n3;1,0;Yes", {}),
        (",a,b\n0,1.0,0.0\n1,0.0,\n2,1.0,1.0", {}),
        ("a,b\n1,0\n0,\n1,1", {}),
        ("item,question,truth,a,b\n1,x,B,b,C\n2,y,2,3,NA\n3,z,4,4.0,4", {}),
        ("item,truth,a,b\n1,TRUE,yes,0\n2,FALSE,1,\n3,FALSE,no,0", {}),
        ("item,truth,a,b\n1,None,none,Mild\n2,Mild,None,\n3,Mild,mild,mild", {}),
        ("item,a,b,x\n1,7,6.5,?\n2,0,,?\n3,9,pass,?", {"threshold": 7, "ignore": ["X"]}),
        ("item,agent,correct\n1,a,1\n1,b,0\n2,a,0\n3,a,1\n3,b,1\n3,b,1", {}),
        ("item,model,answer,truth\n1,a,x,x\n1,b,y,\n2,a,y,x\n2,b,,x\n3,a,x,x\n3,b,x,x", {}),
        (
            "Q,Who,OK\n1,a,1\n1,b,0\n2,a,0\n3,a,1\n3,b,1",
            {"columns": {"item": "q", "agent": "Who", "correct": "ok"}},
        ),
    ],
)
def test_shapes_and_spellings_give_one_table(write, text, reading):
    outcomes = read_outcomes(write(text), Reading(**reading))
    assert outcomes.agents == ("a", "b")
    assert outcomes.cells.tolist() == [CELLS]


def test_frames_arrays_and_rows():
    columns = {"item": [1, 2, 3], "a": [True, False, True], "b": [0.0, np.nan, 1.0]}
    frame = pl.DataFrame(columns)
    long = frame.cast({"a": pl.Float64}).unpivot(
        index="item", variable_name="agent", value_name="correct"
    )
    for data in columns, frame, frame.lazy(), frame.to_dicts(), long, [[1, 0], [0, None], [1, 1]]:
        assert read_outcomes(data).cells.tolist() == [CELLS]
    with pytest.raises(InputError, match="a row for each item"):
        read_outcomes([1, 0, 1])


def test_a_pandas_frame_with_items_as_its_index():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"item": [*"xyz"], "a": [1, 0, 1], "b": [False, None, True]})
    outcomes = read_outcomes(frame.set_index("item"))
    assert (outcomes.items.to_list(), outcomes.cells.tolist()) == ([*"xyz"], [CELLS])


def test_a_file_for_each_agent_and_one_for_the_truth(write):
    a = write("item,answer\n1,x\n2,y\n3,x", "a.csv")
    b = write(json.dumps([{"item": 1, "answer": "y"}, {"item": 3, "answer": "x"}]), "b.json")
    outcomes = read_outcomes([a, b], Reading(truth=write("id,key\n3,x\n2,x\n1,x\n9,y")))
    assert (outcomes.agents, outcomes.cells.tolist()) == (("a", "b"), [CELLS])
    for text, message in ("item,truth\n1,x\n1,y", "rows 2 and 3"), ("item,truth\n7,x", "No item"):
        with pytest.raises(InputError, match=message):
            read_outcomes([a, b], Reading(truth=write(text)))


def test_correct_decides_and_the_first_draw_counts(write):
    text = "item,agent,draw,correct,answer,truth\n1,a,10,1,x,x\n1,a,9,0,,x\n2,a,9,,x,x"
    result = audit(write(text))
    assert (result.items, result.majority.failures) == (2, 1)
    assert "'correct' decided 1 row where 'answer' has no answer." in result.notes


def test_unscored_is_never_wrong(write):
    result = audit(write("item,a,b\n1,,\n2,1,1\n3,1,"))
    assert (result.items, result.left_out, result.error_rate) == (2, 1, 0)
    assert "'b' lacks 2" in result.warnings[0]


def test_agents_by_name_pattern_or_family(write):
    path = write("item,agent,family,correct\n1,x-1,f,1\n1,x-2,g,0\n1,y,g,1")
    assert audit(path, ["y", "X-*"]).agents == ("y", "x-1", "x-2")
    assert audit(path, "g").agents == ("x-2", "y")
    assert [(f.name, f.failures) for f in audit(path).families] == [("f", 0), ("g", 1)]
    with pytest.raises(InputError, match="Did you mean"):
        audit(path, ["x-3"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,agent,correct\n1,a,1\n\n1,a,0", r"'a' has two .* row 2, and .* row 4"),
        ("item,a,b\n1,1,0\n1,1,1", "'b' has two different outcomes"),
        ("item,a,b\n1,1,0\n2,1,maybe", "row 3, column 'b': 'maybe'"),
        ("1,0\n1,1", "Add a header"),
        ("item,a,b\n1,1,0.5", "--threshold"),
        ("item,agent,correct\n1,a,1\n2,b,1", "'b' has no scored item in common with 'a'"),
        ("item,a,b\n1,1,\n2,0,", "No item is scored for 'b'"),
        ("item,agent,correct\n1,a,1\n,a,1", "row 3: the column 'item' is empty"),
        ("item,agent,answer\n1,a,x", "nothing says which are right"),
        ("item,agent,verdict\n1,a,pass", "nothing says which are right"),
        ("item,agent,mark\n1,a,1", "no column 'correct'.*Try --column item=item .*score=mark"),
        ("item,agent,said,truth\n1,a,1,1", "--column answer=NAME"),
        ("item,a,human_1,human_2\n1,1,1,0", "all look like labels"),
        ("item,agent,correct,question\n1,a,1,Why?\n1,b,1,How?", "question 'Why.*--ignore"),
        ("item,agent,answer,truth\n1,a,x,x\n1,b,x,y", "truth 'x' in .* row 2, but 'y' in .* row 3"),
        ("item,agent,correct,group\n1,a,1,g\n1,b,1,h", "has the group"),
        ("item,truth,a,other\n1,x,x,12", "'other' never holds"),
        ('item,agent,correct,cost\n1,a,1,"1,234"', "row 2, column 'cost'"),
        ("item,agent,correct" + "".join(f"\n1,a{i},1" for i in range(501)), "limit is 500"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_input_names_the_row_or_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        audit(write(text))


def test_an_answer_that_is_never_the_truth_is_pointed_out(write):
    result = audit(write("item,truth,a,b\n1,A,A,A\n2,B,ERROR,B"))
    assert "'error'" in result.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "item,truth,a,b\n1,1,0.9,0.2\n2,0,0.5,\n3,0,0.1,0",
        "item,agent,answer,truth\n1,a,1,pass\n1,b,0.4,pass\n2,a,0.7,fail\n3,a,0,fail\n3,b,0.3,fail",
    ],
)
def test_scores_beside_a_truth_are_verdicts(write, text):
    assert read_outcomes(write(text), Reading(threshold=0.5)).cells.tolist() == [CELLS]


def test_scores_meet_a_truth_file_or_a_truth_on_their_own_scale(write):
    reading = Reading(threshold=4, truth=write("item,truth\n1,yes\n2,no\n3,no", "key.csv"))
    assert read_outcomes(write("item,a,b\n1,5,1\n2,4,\n3,1,3"), reading).cells.tolist() == [CELLS]
    graded = write("item,human_score,a,b\n1,4,5,1\n2,2,4,\n3,1,1,3")
    assert read_outcomes(graded, Reading(threshold=4)).cells.tolist() == [CELLS]


def test_lists_are_no_scores():
    with pytest.raises(InputError, match="holds lists"):
        read_outcomes({"a": [[1, 2]]}, Reading(threshold=1))


def test_a_key_named_correct_is_pointed_out(write):
    path = write("item,correct,a,b,seconds\n1,1,1,0,7\n2,0,1,,8\n3,0,0,0,9\n4,1,1,1,1")
    assert "without 'a', 'b'." in audit(path).warnings[0]
    reading = Reading(columns={"truth": "correct"}, ignore=["seconds"])
    assert audit(path, reading=reading).agents == ("a", "b")
    assert audit(write("item,correct,seconds\n1,1,7\n2,0,8")).warnings == ()


def test_columns_that_seem_to_mark_failures_are_pointed_out(write):
    assert "In 'A missed', 1," in audit(write("item,A missed,mistral\n1,0,1\n2,1,1")).warnings[0]
