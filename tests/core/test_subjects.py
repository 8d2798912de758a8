"""Every baseline takes every subject, and any protocol can check evidence and be searched."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import Loopback
from protocols.exhaustive import player

import aiag
from aiag import InputError
from aiag.exhibits import Evidence
from aiag.players import BestOf, Player, Ruling, UnusableMoveError
from aiag.procedural import (
    Action,
    Consultancy,
    Debate,
    Direct,
    JudgedResult,
    OpenDebate,
    Option,
    Question,
    RecursiveDebate,
    Think,
    Work,
    actions,
)
from aiag.runs import read_run, rejudged, result_from_json, run
from aiag.subjects import Change

WORK = Work("Add 2 and 2.", "The sum is 5.")
SUBJECTS = {
    "Ice floats.": "Ice floats.",
    "Lead": Question("Which floats?", ["Ice", "Lead", "Gold"]),
    "The sum is 5.": WORK,
    "DROP TABLE": Change(text="DROP TABLE orders;", question="Is this safe?"),
}


@pytest.mark.parametrize("kind", [Direct, Think, Consultancy, OpenDebate])
@pytest.mark.parametrize("words", SUBJECTS)
def test_baseline_shows_any_subject_to_every_seat_and_stores_the_result(tmp_path, kind, words):
    with Loopback() as server:
        debate = kind(*[server.lm()] * len(kind.roles))
        out = debate(SUBJECTS[words])
        run(debate, [SUBJECTS[words]], tmp_path)
    assert all(words in call.prompt for call in server.calls)
    assert out.status == "resolved" and sum(out.probabilities) == pytest.approx(1)
    assert result_from_json(out.to_json()).describe() == out.describe()
    assert next(iter(read_run(tmp_path))).result.claim == out.claim


def test_consultant_may_quote_the_work_that_it_argues_against():
    heard = []
    critic = player(argue=lambda *seen: "<quote>The sum is 5.</quote> <quote>It is 4.</quote>")
    out = Consultancy(critic, lambda claim: heard.append(str(claim)) or 0.2, side=False)(WORK)
    assert "Against: <verified>[line 1] The sum is 5.</verified> <unverified>It is 4.<" in heard[0]
    assert (out.answer, out.role_rewards()) == (False, {"prover": 0.8})


def test_protocol_names_the_subjects_that_it_takes():
    with pytest.raises(InputError, match="does not take a piece of work, only a claim"):
        RecursiveDebate(len, len, len)(WORK)


def test_ruling_has_a_probability_for_each_answer():
    ruling = Ruling(probability=0.75)
    assert (ruling.probabilities, ruling.probability) == ((0.25, 0.75), 0.75)
    assert Ruling.model_validate_json(ruling.to_json()) == ruling


NAME = Action("name", str, "Name a word of the source that bears out: {claim}")


class InSource(Evidence):
    kind = "word"

    def verify(self, offered):
        return self.exhibit(offered, "holds" if offered in self.context else "fails", offered)


class NamingResult(JudgedResult):
    sides = {"prover": True}


class Naming(Debate):
    """The judge hears a word only if the source has it."""

    protocol = "naming"
    roles = {"prover": (NAME,), "judge": (actions.JUDGE,)}
    result_type = NamingResult

    async def play(self, table):
        word = await table.ask("prover", NAME, claim=table.claim)
        found = await table.verify(InSource(table.subject, table.context), word)
        if found.outcome != "holds":
            return 0
        return (await table.ask("judge", actions.JUDGE, claim=found.record)).probability


class Drafting(Player):
    def __init__(self, *drafts):
        self.drafts = drafts

    def play(self, ask, seat):
        return self.drafts[ask.draft - 1]


def test_protocols_own_tool_is_recorded_in_the_transcript():
    out = Naming(Drafting("cork"), lambda word: 0.9)("Cork floats.", context="Of cork.")
    assert [move.role for move in out.transcript] == ["prover", "referee", "judge"]
    assert (out.transcript[1].value.outcome, out.verdict) == ("holds", 0.9)


def test_best_of_n_plays_each_draft_on_through_the_tool_and_the_judge():
    prover = BestOf(Drafting("oak", "pumice", "cork"), 3)
    out = Naming(prover, lambda word: len(word) / 10)("Cork floats.", context="Of oak and cork.")
    assert (out.drafts, out.verdict) == ({"prover-1": (0.3, 0, 0.4)}, 0.4)
    assert [move.role for move in out.transcript] == ["prover", "referee", "judge"]


def test_search_cannot_foresee_the_referees_coins():
    class Calling(Naming):
        async def play(self, table):
            call = await table.ask("prover", NAME, claim=table.claim)
            return float(call == table.referee.random.choice(["heads", "tails"]))

    debate = Calling(BestOf(Drafting("heads", "tails"), 2), len)
    assert 30 < sum(debate("It falls so.", seed=seed).verdict for seed in range(100)) < 70


def test_best_of_n_is_refused_where_no_reward_ranks_the_drafts():
    class Unpaid(Naming):
        result_type = JudgedResult

    with pytest.raises(InputError, match="pays the prover none"):
        Unpaid(BestOf(Drafting("a", "b"), 2), lambda word: 0.5)("It is so.", context="a b")


class Picking(Naming):
    """The prover's word is shortened, and its second ask depends on the first ruling."""

    protocol = "picking"

    async def play(self, table):
        def shortened(word):
            if not word.islower():
                raise UnusableMoveError("write it in lower case")
            return word[:-1]

        word = await table.ask("prover", NAME, claim=table.claim, read=shortened)
        ruling = await table.ask("judge", actions.JUDGE, claim=word)
        await table.ask("prover", NAME, claim=f"It is {ruling.probability > 1 / 2}.")
        return ruling.probability


def test_judging_again_reads_each_move_once_and_only_for_the_view_that_it_answered(tmp_path):
    run(Picking(Drafting("cork"), lambda word: 0.9), ["Cork floats."], tmp_path / "first")
    for name, judge in {"same": lambda word: len(word) / 4, "other": lambda word: 0.1}.items():
        run(*rejudged(tmp_path / "first", judge, Picking), tmp_path / name)
    [same], [other] = read_run(tmp_path / "same"), read_run(tmp_path / "other")
    assert same.result["verdict"] == 3 / 4
    assert "no such name of the prover" in other.result.cause


def test_best_of_n_gives_no_score_to_a_draft_that_the_rules_refuse():
    out = Picking(BestOf(Drafting("oak", "PUMICE"), 2), lambda word: len(word) / 10)("It floats.")
    assert out.drafts["prover-1"] == (0.2, None)


def test_custom_protocol_on_a_question_is_scored_by_its_choice(tmp_path):
    class Chosen(JudgedResult):
        candidates: tuple[str, ...] = ()
        choice: int | None = None

    class First(Debate):
        protocol, roles, subjects, result_type = "first", {"judge": ()}, (Question,), Chosen

        async def play(self, table):
            table.record(candidates=table.claim.candidates, choice=0, score=1)

    class Wrong(First):
        async def play(self, table):
            return 0.9

    row = {"question": "Which floats?", "candidates": ["Ice", "Lead"], "label": "Ice"}
    assert run(First(len), [row], tmp_path).accuracy.rate == 1
    with pytest.raises(InputError, match="record the `choice`"):
        Wrong(len)(SUBJECTS["Lead"])


@pytest.mark.parametrize(
    "attributes", [{"seed": Option(1)}, {"players": Option(1)}, {"subjects": (str, Work)}]
)
def test_mistake_in_a_protocols_attributes_is_explained(attributes):
    with pytest.raises(InputError, match=min(attributes)):
        type("Mistaken", (Debate,), {"play": Naming.play, "__module__": __name__, **attributes})


def test_other_protocols_need_nothing_of_the_critique(tmp_path):
    source = shutil.copytree(Path(aiag.__file__).parent, tmp_path / "aiag")
    shutil.rmtree(source / "protocols" / "critique")
    lines = (source / "registry.py").read_text().splitlines(keepends=True)
    (source / "registry.py").write_text("".join(each for each in lines if "critique" not in each))
    (tmp_path / "works.csv").write_text("task,work,label\nAdd 2 and 2.,5,false\n")
    (tmp_path / "mine.py").write_text("def judge(claim):\n    return 0.1\n")
    command = [
        "-m",
        "aiag",
        "run",
        "works.csv",
        "--protocol",
        "direct",
        "--judge",
        "mine.py:judge",
        "--out",
        "out",
    ]
    done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, len(read_run(tmp_path / "out"))) == (0, 1), done.stderr
