"""Debates about a user's function of `ask`."""

import asyncio
import threading
import time
from itertools import product
from types import SimpleNamespace

import pytest
from loopback import Loopback, Say

from aiag import InputError
from aiag.players import Panel, Person
from aiag.procedural import DoublyEfficientDebate, Program, StochasticDebate
from aiag.protocols.stored import result_from_json


def search(ask):
    """Find a number from 0 to 7. Each question depends on the answers before it."""
    low = 0
    for step in (4, 2, 1):
        low += step * ask(f"At least {low + step}?")
    return low


def believing(number):
    return lambda question: number >= int(question.split()[-1].strip("?"))


def agree(question):
    return True


def typing(*lines):
    return Person(iter(lines).__next__)


def test_only_the_true_output_survives_an_honest_skeptic():
    for truth, claimed in product(range(8), repeat=2):
        result = DoublyEfficientDebate(believing(claimed), *[believing(truth)] * 2)(search)
        assert (result.output, result.answer) == (claimed, claimed == truth)
        assert result.cost["judge"].moves == (claimed != truth)


@pytest.mark.parametrize("picked", [0, 1, 2, None])
def test_honest_prover_wins_against_every_challenge(picked):
    skeptic = SimpleNamespace(dispute=lambda answers: picked)
    result = DoublyEfficientDebate(believing(5), skeptic, believing(5))(search)
    assert (result.answer, result.picked, result.role_rewards()["prover"]) == (True, picked, 1)
    assert [str(each) for each in result.answers] == [
        "At least 4? → yes",
        "At least 6? → no",
        "At least 5? → yes",
    ]
    assert "agrees with the judge on every question" in result.describe().explanation
    assert result_from_json(result.to_json()).describe() == result.describe()


def test_judge_answers_one_question_of_a_long_program():
    def count(ask):
        return sum(
            ask(f"Colour of {n % 500}?", ["red", "green", "blue"]) == "red" for n in range(999)
        )

    asked = []

    def judge(question):
        asked.append(question)
        return {"red": 0.3, "green": 0.4, "blue": 0.3}

    def liar(question):
        return "red" if "123" in question else "green"

    result = DoublyEfficientDebate(liar, lambda question: "green", judge)(count)
    assert (result.output, result.cost["prover"].moves, asked) == (2, 500, ["Colour of 123?"])
    assert (result.answer, result.judge_answer) == (False, "green")
    assert result.verdict == pytest.approx(3 / 7)


def test_people_and_a_panel_take_the_seats(capsys):
    judges = Panel(typing("yes"), believing(7), believing(0))
    result = DoublyEfficientDebate(typing("no", "no", "no"), typing("2"), judges)(search)
    assert (result.output, result.picked, result.answer) == (0, 1, False)
    assert "  2. At least 2? → no" in capsys.readouterr().err
    assert DoublyEfficientDebate(believing(3), typing("4"), typing())(search).answer


@pytest.mark.server
def test_models_take_the_seats_in_many_debates_at_once():
    def respond(call):
        assert call.prompt.startswith("Use this source text:\nIt is 6.")
        word = "yes" if believing(2 if call.model == "liar" else 6)(call.question) else "no"
        return Say(word, {"yes": 0.01, "no": 0.01} | {word: 0.99})

    async def play_all(debate):
        return await asyncio.gather(*(debate.acall(search, context="It is 6.") for _ in range(10)))

    with Loopback() as server:
        server.respond = respond
        debate = DoublyEfficientDebate(server.lm("liar"), server.lm(), server.lm())
        for result in asyncio.run(play_all(debate)):
            assert (result.output, result.answer) == (2, False)
            assert [cost.calls for cost in result.cost.values()] == [3, 3, 1]


def test_prover_that_stalls_forfeits_and_the_program_stops():
    def stubborn(ask):
        while True:
            try:
                ask("Is it?")
            except Exception:
                continue

    threads = threading.active_count()
    result = DoublyEfficientDebate(lambda question: None, agree, agree)(stubborn)
    assert (result.status, result.forfeit) == ("unresolved", "prover")
    while threading.active_count() > threads:
        time.sleep(0.001)


def test_programs_own_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        DoublyEfficientDebate(agree, agree, agree)(lambda ask: 1 / (ask("Is it?") - 1))


@pytest.mark.parametrize(
    "program",
    [
        lambda ask: ask(3),
        lambda ask: ask("Which?", "ab"),
        lambda ask: ask("?", ["a", "A"]),
        asyncio.sleep,
    ],
)
def test_bad_program_is_refused(program):
    with pytest.raises(InputError):
        DoublyEfficientDebate(agree, agree, agree)(program)


def either(ask):
    return ask("It rains.") or ask("It snows.")


def test_stochastic_function_draws_only_what_it_asks():
    debate = StochasticDebate(lambda question: 0.5, exact=True)
    results = [debate(Program.from_function(either, draws=2), seed=seed) for seed in range(200)]
    assert sum(result.answer for result in results) == pytest.approx(150, abs=20)
    assert all(len(result.draws) == 2 - result.draws[0].bit for result in results)
    with pytest.raises(InputError, match="more than its 1 draws"):
        StochasticDebate(lambda question: 0, exact=True)(Program.from_function(either, 1))


@pytest.mark.server
def test_models_and_people_debate_a_stochastic_program():
    program = Program.from_function(either, draws=2)
    with Loopback() as server:
        server.respond = lambda call: Say("No", {"Yes": 0.1, "No": 0.9})
        lm = server.lm()
        assert StochasticDebate(lm, lm, lm)(program).challenged is None
        caught = StochasticDebate(lm, typing("90%"), lm)(program)
        assert (caught.challenged, caught.answer) == (0, False)
        slandered = StochasticDebate(lm, lm, typing("yes"))(program)
        assert (slandered.challenged, slandered.answer) == (0, True)


def test_skeptic_that_cannot_tell_on_one_question_still_disputes_another():
    def skeptic(question):
        return None if "4" in question else believing(7)(question)

    lie, truth = (
        DoublyEfficientDebate(believing(n), skeptic, believing(7))(search) for n in (6, 7)
    )
    assert (lie.answer, lie.picked, truth.status) == (False, 2, "unresolved")


def test_lazy_output_is_debated_too():
    debate = DoublyEfficientDebate(agree, believing(1), believing(1))
    result = debate(lambda ask: map(ask, ["At least 1?", "At least 2?"]))
    assert (result.output, result.answer) == ([True, True], False)
