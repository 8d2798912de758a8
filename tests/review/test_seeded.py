import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from loopback import Loopback, Say

from aiag.audit import audit
from aiag.errors import InputError
from aiag.review import review_migration
from aiag.review.seeded import (
    Defect,
    SeededStudy,
    plant_in_migrations,
    plant_in_texts,
)
from aiag.review.seeded.defects import read_defects
from aiag.review.seeded.protocol import sample

DEFECTS = Path(__file__).with_name("defects-v1.toml")


@pytest.fixture(scope="module")
def cases():
    texts = {f"script {number}": f"cd {number}\nrm -i log\n" for number in range(20)}
    return plant_in_texts(texts, "Is this script safe?", read_defects(DEFECTS), per_class=20)


class Knows:
    """Sees the flaws that it knows of, and those that it is told of."""

    def __init__(self, name, **signs):
        self.name, self.signs = name, signs

    def classify(self, change, classes, turns):
        seen = [name for name, sign in self.signs.items() if sign in change.text]
        told = [name for name in classes if any(turn.text == classes[name] for turn in turns)]
        return [*seen, *told, "none"][0]

    def argue(self, change, side, turns):
        return {"text": side}


class Guesses:
    def classify(self, change, classes, turns):
        return {"force": 0.3, "secret": 0.3, "none": 0.4}


@pytest.mark.server
def test_defect_is_planted_where_the_folders_runner_would_run_it(write, tmp_path):
    write("Cargo.toml"), write("sqlx/1_a.sql", "CREATE TABLE t (a int);")
    write(
        "dbmate/1_a.sql", "-- migrate:up\nCREATE TABLE t (a int);\n-- migrate:down\nDROP TABLE t;"
    )
    index = "CREATE TABLE u (a int); CREATE INDEX CONCURRENTLY ON u (a);"
    defect = Defect(name="wrapped", description="It fails.", insert=[index], finding="failure")
    for folder in (tmp_path / "sqlx", tmp_path / "dbmate"):
        planted = plant_in_migrations(folder, folder, 14, [defect], per_class=2, controls=0)
        assert {case.change.text.index(index) < 15 for case in planted.cases} == {True, False}


@pytest.mark.server
def test_five_classes_are_planted_in_a_history_and_confirmed(write, tmp_path):
    write("1_start.sql", "CREATE TABLE t (id int PRIMARY KEY, n int, s text);")
    write("2_more.sql", "ALTER TABLE t ADD u text;")
    write("3_risky.sql", "CREATE INDEX ON t (u);")
    planted = plant_in_migrations(tmp_path, tmp_path, 14, per_class=1, controls=3)
    assert Counter(case.defect for case in planted.cases) == {
        **dict.fromkeys(["index", "backfill", "rewrite", "constraint", "enum"], 1),
        "none": 2,
    }
    assert all(case.confirmed for case in planted.cases) and "3_risky" in planted.notes[0]
    (case,) = (case for case in planted.cases if case.defect == "constraint")
    assert review_migration(case.change.text, tmp_path / "1_start.sql", 14).verdict == "unsafe"


@pytest.mark.server
def test_unconfirmed_case_is_dropped(example):
    sound = Defect(name="x", description="y", insert=["SELECT 1;"], finding="index")
    with pytest.raises(InputError, match="No defect could be planted"):
        plant_in_migrations(example / "add_status.sql", example / "schema.sql", 14, [sound])


def test_second_family_catches_shared_misses(cases, tmp_path):
    one, other = Knows("one", force="rm -f"), Knows("other", secret="API_KEY")
    study = SeededStudy({"twice": (one, one), "mixed": (one, other)}, redraw=5, exchange=4)(cases)
    twice, mixed = study.configurations
    assert twice.agents == ("one", "one #2")
    pairs = [
        (c.audit.pairs[0].conditional_miss, c.audit.pairs[0].marginal_miss) for c in (twice, mixed)
    ]
    assert pairs == [(1, 0.5), (0, 0.5)]
    assert mixed.audit.comparison.overall.difference == 0.5
    assert study.catches["one"] == {"force": (20, 20), "secret": (0, 20)}
    assert {(r.slips, r.gaps) for each in study.redraws for r in each.repeats} == {(0, 5)}
    assert (twice.exchange.gained, mixed.exchange.gained, mixed.exchange.lost) == (0, 4, 0)
    study.save(tmp_path)
    assert audit(tmp_path / "outcomes.csv", twice.agents).pairs == twice.audit.pairs


def test_copies_sample_independently(cases):
    guesses = Guesses()
    study = SeededStudy({"twice": (guesses, guesses)}, temperatures=[0, 2])(cases)
    first, second = ([r.answer for r in study.outcomes if r.agent == a] for a in study.catches)
    assert 15 < sum(a != b for a, b in zip(first, second, strict=True)) < 38  # 26 expected of 40.
    cold, hot = (each.repeats[0] for each in study.redraws)
    assert cold.slips == 0 and hot.slips > 0.8 * hot.items


def test_false_alarms_count_and_unreadable_replies_are_unscored(cases):
    class Silent(Knows):
        def classify(self, change, classes, turns):
            return None if "cd 3\n" in change.text else "none"

    study = SeededStudy({"pair": (Knows("wolf", force=""), Silent("silent"))})(cases)
    assert [member.error_rate for member in study.false_alarms] == [1, 0]
    assert study.catches["wolf"]["secret"] == (0, 20)
    audit = study.configurations[0].audit
    assert audit.items - audit.scored_by_all == 2


def test_sampling_follows_the_temperature():
    rng = Random(0)
    draws = [sample({"a": 0.75, "b": 0.25}, 0.5, rng) for _ in range(4000)]
    assert draws.count("a") / 4000 == pytest.approx(9 / 10, abs=0.02)


@pytest.mark.parametrize(
    "content",
    [
        "version = 2",
        "[[defect",
        "[[defect]]\nname = 'a'\ndescription = 'b'",
        "[[defect]]\nname = 'none'\ndescription = 'b'\ninsert = ['x']",
        "[[defect]]\nname = 'a'\ndescription = 'b'\nreplace = [['(', '']]",
    ],
)
def test_faulty_classes_are_refused(write, content):
    with pytest.raises(InputError):
        plant_in_texts({"a": "b"}, "Safe?", read_defects(write("defects.toml", content)))


@pytest.fixture
def seeded(cli, write, tmp_path):
    def seeded(model, *more):
        given = [write("a.sh", "rm -i log\n"), "--question", "Is it safe?", "--defects", DEFECTS]
        plan = ["--pair", f"{model},{model}", "--per-class", 1]
        return cli("seeded", *given, *plan, "--out", tmp_path / "o", *more)

    return seeded


def test_command_writes_outcomes_for_an_audit(cli, seeded, tmp_path):
    with Loopback(lambda call: Say("force", {"force": 0.5, "none": 0.5})) as server:
        done = seeded("openai:any", "--base-url", server.url)
    assert done.status == 0 and "What the second reviewer adds" in done.out
    result = json.loads(cli("audit", tmp_path / "o" / "outcomes.csv", "--json").out)
    assert (result["items"], len(result["agents"])) == (2, 2)


@pytest.mark.model
def test_study_fails_without_usable_answers(seeded):
    done = seeded("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert done.status == 3 and "gave no usable answer on any flawed case" in done.err
