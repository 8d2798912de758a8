"""Claims files as people save them."""

import json

import polars as pl
import pytest

from aiag import InputError
from aiag.runs import read_claims
from aiag.runs.claims import Claim

ROWS = [
    {"id": 1, "claim": "Ice floats, mostly.", "label": True, "context": "A source.", "steps": None},
    {"id": 2, "claim": "Lead floats.", "label": False, "context": None, "steps": ["A b.", "C d."]},
]
TEXTS = [row["claim"] for row in ROWS]


def written(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "\n\n".join(map(json.dumps, ROWS))),
        (
            "a.csv",
            'id,claim,label,context,steps\n1,"Ice floats, mostly.",1,A source.,\n'
            '2,Lead floats.,0,,"[""A b."", ""C d.""]"\n',
        ),
        (
            "a.CSV",
            "\ufeffMy claims\r\n\r\nID;Claim;Label;Context;Steps;Notes\r\n"
            "1;Ice floats, mostly.;YES;A source.;;x\r\n;;;;;\r\n"
            '2;Lead floats.;no;;"1. A b.\n2. C d."',
        ),
        (
            "a.txt",
            "id\tclaim\tlabel\tcontext\tsteps\n1\tIce floats, mostly.\tTRUE\tA source.\t\n"
            '2\tLead floats.\tFALSE\t\t"A b.\nC d."\n',
        ),
    ],
)
def test_every_form_of_a_table_gives_the_same_claims(tmp_path, name, text):
    read = [
        c.model_copy(update={"columns": {}}) for c in read_claims(written(tmp_path, name, text))
    ]
    assert read == [Claim(**row) for row in ROWS]


def test_parquet(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a.parquet")
    claims = read_claims(tmp_path / "a.parquet")
    assert (len(claims), claims[-1], list(claims[:1])) == (2, Claim(**ROWS[1]), [Claim(**ROWS[0])])


@pytest.mark.parametrize(
    "form",
    [
        "{}\n{}",
        "\ufeff {} \r\n\r\n{}\r\n",
        "Claims:\n1. {}\n2. {}",
        "# Mine\n- {}\n- {}",
        "claim\n{}\n{}",
    ],
)
def test_plain_text(tmp_path, form):
    claims = read_claims(written(tmp_path, "a.txt", form.format(*TEXTS)))
    assert [each.claim for each in claims] == TEXTS


def test_sign_is_not_a_bullet(tmp_path):
    claims = read_claims(written(tmp_path, "a.txt", "- 3 is below zero.\nIce floats."))
    assert claims[0].claim == "- 3 is below zero."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("question,label\nIce floats.,1", "nor 'task' and 'work', only 'question'"),
        ("claim,label\nIce floats.,1\n,0", "row 3: the claim is empty"),
        ("claim,label\nIce floats.,maybe", "row 2, column 'label'"),
        ('claim,steps\nIce floats.,"[""A b."', "row 2: the steps start like JSON"),
    ],
)
def test_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        list(read_claims(written(tmp_path, "a.csv", text)))


def test_markdown_rules_are_not_claims(tmp_path):
    text = "# Mine\n\n- {}\n\n---\n\n## More\n\n1. {}\n* * *".format(*TEXTS)
    assert [each.claim for each in read_claims(written(tmp_path, "a.md", text))] == TEXTS


@pytest.mark.parametrize("column", ["Statement", "text", "claims"])
def test_table_saved_as_text_may_name_its_claims_otherwise(tmp_path, column):
    claims = read_claims(written(tmp_path, "a.txt", f"{column}\tlabel\nIce floats.\ttrue"))
    assert list(claims) == [Claim(claim="Ice floats.", label=True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join(map(json.dumps, ROWS)), "holds JSON"),
        (json.dumps(ROWS, indent=2), "holds JSON"),
        ("Ice floats.\t1\nLead floats.\t0", "has labels after"),
        ("question,truth\nIce floats.,TRUE\nLead floats.,FALSE", "has labels after"),
    ],
)
def test_labels_in_plain_text_never_become_part_of_a_claim(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_claims(written(tmp_path, "a.txt", text))


def test_sentence_may_look_a_little_like_a_record(tmp_path):
    texts = ["{1, 2} is a set.", "The bits of 2 are 1,0", "A bool is one of true, false"]
    claims = read_claims(written(tmp_path, "a.txt", "\n".join(texts)))
    assert [each.claim for each in claims] == texts
