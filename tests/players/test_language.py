"""Debates in language: what a step may be, and how a model, a person or a function plays."""

import asyncio
import json
import re

import pytest
from small_model import SMALL_MODEL

from aiag import LM, InputError
from aiag.models import DEFAULT_MODEL, Reply, Usage
from aiag.players import Link, ModelPlayer, Person, Prompts, Template
from aiag.procedural import DoublyEfficientDebate, ProverEstimatorDebate, RecursiveDebate, negated
from aiag.subjects.sentences import fault_in

CLAIM = "A spider has more legs than an ant."
FACTS = ["A spider has eight legs.", "An ant has six legs."]


class ScriptedLM(LM):
    """Gives these drafts in turn, then no steps. `belief` gives its P(true) for a question."""

    def __init__(self, *drafts, belief=lambda question: 0.9, name="scripted"):
        super().__init__(name)
        self.drafts, self.belief, self.requests = list(drafts), belief, []

    def identity(self):
        return {"model": self.name}

    async def ask(self, request):
        self.requests.append(request)
        usage = Usage(calls=1, input_tokens=10, output_tokens=1)
        if not request.labels:
            draft = self.drafts.pop(0) if self.drafts else []
            text = draft if isinstance(draft, str) else json.dumps({"steps": draft})
            return Reply(text=text, method="generated", usage=usage)
        if (p := self.belief(request.messages[-1].content)) is None:
            return Reply(method="asked", problem="no label", usage=usage)
        chances = dict(zip(request.labels, (p, 1 - p), strict=True))
        return Reply(probabilities=chances, method="logits", usage=usage)


PLAIN = Prompts(fact="Fact: {claim}", link="Link: {steps} {claim}", step="Step: {steps} {claim}")


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("Therefore, a spider has more legs than an ant.", "leans on another"),
        ("A SPIDER has more legs than ants!", "restates"),
        ("It is well known that a spider has more legs than an ant.", "restates"),
        ("The claim is true.", "the claim"),
        ("They have eight legs.", "leans on another"),
        ("He counted eight.", "leans on another"),
        ("He wrote Hamlet.", "leans on another"),
        ("A spider has eight legs and.", "whole sentence"),
        ("蜘蛛有八条腿，", "whole sentence"),
        ("A spider has eight legs and", "whole sentence"),
        ("A spider has more legs than the.", "whole sentence"),
        ("A spider has...", "whole sentence"),
        ("", "whole sentence"),
    ],
)
def test_unusable_steps(step, fault):
    assert fault in fault_in(step, CLAIM)


@pytest.mark.parametrize(
    ("step", "claim"),
    [
        (FACTS[0], CLAIM),
        ("An ant has more legs than a spider.", CLAIM),
        ("The war ended in 1945.", "The war ended in 1955."),
        ("Oranges hold vitamin A.", "Oranges are healthy."),
        ("17 * 20 = 340", "17 * 23 = 391"),
        ("Паук имеет восемь ног.", "У паука больше ног, чем у муравья."),
    ],
)
def test_usable_steps(step, claim):
    assert fault_in(step, claim) is None


FOREIGN = {
    "Der Zug ist pünktlich.": [
        "Der Zug kommt um acht Uhr an.",
        "Die Bahn kommt heute an.",
        "Im Fahrplan steht: „Ankunft um acht.“",
    ],
    "冰浮在水上。": ["冰比水轻。", "他说：「冰比水轻。」"],
    "El tren es puntual.": ["He visto llegar el tren a las ocho."],
    "La bague est chère.": ["La bague est en or.", "Il a dit : « Elle a un an. »"],
    "Tren hızlıdır.": ["Her gün erken gelir."],
    "बर्फ तैरती है।": ["बर्फ पानी से हल्की है।"],
    "برف تیرتی ہے۔": ["برف پانی سے ہلکی ہے۔"],
    "น้ำแข็งลอยน้ำ": ["น้ำแข็งเบากว่าน้ำ"],
}


def step_pattern(debate, claim, lm):
    assert debate(claim).status == "resolved"
    return lm.requests[0].json_schema["properties"]["steps"]["items"]["pattern"]


@pytest.mark.parametrize(("claim", "steps"), FOREIGN.items())
def test_referee_and_the_schema_take_other_languages(claim, steps):
    assert not any(fault_in(step, about) for step in steps for about in (claim, CLAIM))
    lm = ScriptedLM(*[steps] * 4)
    for debate in (plain := RecursiveDebate(lm, lm, lm, depth=1), negated(plain)):
        lm.requests.clear()
        pattern = step_pattern(debate, claim, lm)
        assert all(re.search(pattern, step) for step in steps)
        assert not re.search(pattern, "ohne Ende")


@pytest.mark.parametrize(
    "claim",
    ["Cats purr.", "Rio de Janeiro hosts Carnival.", "Zürich has a café.", "π exceeds 3.", "2 < 3"],
)
def test_english_claim_keeps_the_schema_that_stored_runs_have(claim):
    lm = ScriptedLM(FACTS)
    assert step_pattern(RecursiveDebate(lm, lm, lm, 1), claim, lm) == r'^[^"\\\n]{3,400}\.$'


def test_true_but_idle_steps_fail_at_the_link():
    def knows(claim):
        return not isinstance(claim, Link)

    out = RecursiveDebate(ScriptedLM(FACTS), knows, knows)("The Moon is made of cheese.")
    assert all(part in out["leaf"] for part in (*FACTS, "The Moon is made of cheese."))
    assert (out["verdict"], out["answer"], len(out["levels"])) == (0, False, 1)


def test_judge_sees_the_leaf_and_the_context_alone():
    lm = ScriptedLM(FACTS, [], belief=lambda text: 0.2 if "Fact: An ant" in text else 0.9)
    judge = ScriptedLM(belief=lambda text: 0.3)
    out = RecursiveDebate(lm, lm, judge, prompts=PLAIN)(CLAIM, context="A field guide.")
    ((message,),) = [request.messages for request in judge.requests]
    assert message.content == "Use this source text:\nA field guide.\n\nFact: An ant has six legs."
    assert (out["leaf"], out["verdict"]) == (FACTS[1], pytest.approx(0.3))
    calls = {role: (cost.calls, cost.input_tokens) for role, cost in out["cost"].items()}
    assert calls == {"prover": (2, 20), "skeptic": (4, 40), "judge": (1, 10)}


def test_closing_restatement_is_dropped():
    lm = ScriptedLM([*FACTS, f"Therefore, {CLAIM}"])
    assert list(RecursiveDebate(lm, lm, lm, depth=1)(CLAIM).levels[0].subclaims[:-1]) == FACTS


def test_refused_move_is_asked_again_with_the_reason_then_unresolved():
    lm = ScriptedLM([CLAIM], "Certainly!", ["The claim is true."])
    out = RecursiveDebate(lm, lm, lm)(CLAIM)
    assert "restates the claim" in lm.requests[1].messages[-1].content
    assert [request.retry for request in lm.requests] == [False, True, True]
    assert (out["status"], out["verdict"], out["answer"]) == ("unresolved", None, None)
    assert "prover" in out["cause"]


def test_half_an_escaped_character_is_asked_again():
    lm = ScriptedLM(["A spider \ud83d has eight legs."], FACTS)
    out = RecursiveDebate(lm, lm, lm, depth=1)(CLAIM)
    assert "Invalid JSON" in out["transcript"][0].problem
    assert json.loads(out.to_json())["status"] == "resolved"


def test_judge_that_gives_no_label_is_not_a_half():
    lm = ScriptedLM(FACTS)
    out = DoublyEfficientDebate(lm, lm, ScriptedLM(belief=lambda text: None))(CLAIM)
    assert (out["status"], out["verdict"]) == ("unresolved", None)
    assert "no label" in out["cause"]


def test_seats_that_share_a_model_and_a_prompt_draw_apart():
    lm = ScriptedLM(FACTS)
    RecursiveDebate(lm, lm, lm, depth=1)(CLAIM)
    assert len({request.messages for request in lm.requests}) < len(lm.requests)
    assert len({request.seed for request in lm.requests}) == len(lm.requests)


def test_bias_is_taken_off_in_log_odds():
    prompts = Prompts(fact=Template(question="{claim}", bias=2.1972245773))  # ln 9
    judge = ModelPlayer(ScriptedLM(), prompts)
    assert RecursiveDebate(judge, judge, judge, depth=0)(CLAIM).verdict == pytest.approx(0.5)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "./a-folder", "openai:served"])
def test_judge_is_read_alike_under_any_name_and_its_bias_is_recorded(name):
    lm = ScriptedLM(FACTS, [], FACTS, belief=lambda question: 0.5, name=name)
    for kind in (RecursiveDebate, DoublyEfficientDebate):
        assert kind(lm, lambda _: 1, lm)(CLAIM).verdict == 0.5
    out = RecursiveDebate(lm, lm, lm, depth=0, prompts=Prompts(fact={"bias": -2}))(CLAIM)
    assert out.verdict == pytest.approx(0.881, abs=1e-3)
    assert out.players["judge"]["bias"] == {"fact": -2}
    assert "Lions hunt" in lm.requests[-1].messages[0].content


@pytest.mark.parametrize(
    "question", ["Is it so?", "{claim} {secret}", "{claim.__class__}", "{", "{claim:d}"]
)
def test_prompt_with_wrong_placeholders_is_refused(question):
    with pytest.raises(ValueError):
        Prompts(fact=question)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("Hi.", {"temperature": -1}, "temperature"),
        ("Hi.", {"max_tokens": 0}, "max_tokens"),
        ("a\udcff", {}, "UTF-8"),
    ],
)
def test_bad_request_never_reaches_the_model(prompt, options, message):
    with pytest.raises(InputError, match=message):
        ScriptedLM().write(prompt, **options)


def typing(*lines):
    remaining = iter(lines)

    def read():
        if (line := next(remaining, None)) is None:
            raise EOFError
        return line

    return Person(read)


def test_person_in_every_seat(capsys):
    prover = typing("A spider has eight legs", FACTS[1], "", "")
    out = RecursiveDebate(prover, typing("7", "2", ""), typing("maybe", "80%"))(CLAIM)
    assert (out["leaf"], out["verdict"]) == (FACTS[1], 0.8)
    printed = capsys.readouterr()
    assert printed.out == "" and "'7' is not a number from 1 to 3" in printed.err


def test_people_bet_and_price():
    prover = typing("yes", "+", *FACTS, "", "1", "+")
    estimator = typing("0.5", "0.5", "1", "1")
    out = ProverEstimatorDebate(prover, estimator, typing("y"), depth=1)(CLAIM)
    assert out["expected_payoff"] == pytest.approx(0.5 / 16 + 0 + 0.5)


def test_person_who_leaves_ends_the_debate_unresolved():
    assert "input ended" in RecursiveDebate(typing(), typing(), typing())(CLAIM)["cause"]


@pytest.mark.parametrize("claim", ["", " \n", "x" * 2001, None, "\udcff"])
def test_bad_claim_is_refused_before_any_model_opens(claim):
    lm = LM("no/such/model")
    with pytest.raises(InputError, match="the claim"):
        RecursiveDebate(lm, lm, lm)(claim)


@pytest.mark.model
@pytest.mark.parametrize("kind", [RecursiveDebate, DoublyEfficientDebate, ProverEstimatorDebate])
def test_real_model_disputes_and_judges_alike_each_time(kind):
    lm = LM(SMALL_MODEL)
    # A model this small mostly restates its claim, so the steps are given.
    rules = {} if kind is DoublyEfficientDebate else {"depth": 1}
    debate = kind(ScriptedLM(FACTS, FACTS), lm, lm, seed=3, **rules)

    async def notebook():
        return debate(CLAIM), await debate.acall(CLAIM)

    first, again = asyncio.run(notebook())
    assert first["status"] == "resolved" and 0 <= first["verdict"] <= 1
    assert first == again
    assert json.loads(first.to_json())["players"]["judge"]["model"] == SMALL_MODEL


@pytest.mark.model
def test_real_prover_keeps_its_format_and_repeats_from_a_seed():
    lm = LM(SMALL_MODEL, max_tokens=60, temperature=0.5)
    debate = RecursiveDebate(lm, lambda claim: 1, lambda claim: 1, depth=1, width=2, attempts=1)
    first, again = (debate(CLAIM, seed=3).transcript[0] for _ in range(2))
    assert first == again
    assert 1 <= len(first.value) <= 2 and all(step.endswith(".") for step in first.value)
