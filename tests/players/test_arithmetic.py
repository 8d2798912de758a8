import json
import random
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiag.players import ArithmeticChecker, Link, Step
from aiag.procedural import DoublyEfficientDebate

checker = ArithmeticChecker()


def verdict(claim, context=None):
    ruling = checker.check(claim, context)
    return ruling and ruling.probability


@pytest.mark.parametrize(
    "text",
    [
        "17 × 23 = 391",
        "Seventeen times twenty-three is three hundred and ninety-one.",
        "The sum of twelve and thirty equals forty-two.",
        "0.1 + 0.2 = 0.3",
        "1,000 * 1,000 = 1,000,000",
        "-2^2 = -4 and 2^3^2 = 512",
        "Two to the power of ten is greater than one thousand.",
        "15% of 80 is 12.",
        "The square root of 144 is twelve.",
        "3 x 4 = 12",
        "1.5 million divided by 3 is 500,000.",
        "Five minus eight is negative three.",
        "2 + 2 is not 5.",
        "9007199254740993 - 9007199254740992 = 1",
        "3/4 ÷ 1/4 = 3",
        "6 divided by 1/2 is 12.",
        "2³² = 4294967296",
        "10⁻² = 0.01",
        "10^3 = 1e3",
        "Step 1 - 2 + 2 = 4",
    ],
)
def test_right_sums(text):
    assert verdict(text) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Seventeen times twenty-three is three hundred and eighty-one.",
        "2 + 3 * 4 = 20",
        "9.11 > 9.9",
        "2/3 > 0.7",
        "7 / 2 = 3",
        "6 * 7 = 42 = 41 + 2",
        "3/4 divided by 1/4 is 3/16.",
        "2³² = 512",
        "10^100 = 2e100",
        "1,234 + 1,000 = 2,235",
        "[2 + 3] * 4 = 21",
        "1 + 1 = 2, and 2·3 = 7.",
        "So 17 times 3 is 52.",
        "9 * $2 = $<<9*2=19>>19",
    ],
)
def test_wrong_sums(text):
    assert verdict(text) == 0


@pytest.mark.parametrize(
    "text",
    [
        "Paris is in France.",
        "She sells 16 - 3 - 4 = 10 eggs at the market.",
        "2 + 2 = 4, so the Moon is made of cheese.",
        "It is false that 2 + 2 = 5.",
        "1 + 1 = 10 in binary.",
        "10 / 3 = 3.33",
        "They make 7 / 2 = 3 full teams.",
        "The trip takes 30 + 30 = 1 hour.",
        "Her share is 1 / 4 = 25%.",
        "x + 2 = 5",
        "x = 5",
        "The answer is 42.",
        "3 apples - 2 + 4 = 5",
        "1,5 + 1,5 = 3",
        "3! = 6",
        "1 / 0 = 0",
        "The square root of 2 is 1.4.",
        "9^9^9^9 = 1",
        "(" * 500 + "1" + ")" * 500 + " = 1",
        "9" * 5000 + " = 1",
        "__import__('sys').exit() = 0",
        "Two dozen is twenty-four.",
        "42",
    ],
)
def test_checker_abstains(text):
    assert verdict(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Two and two make four.",
        "2^30 = 1 GiB",
        "Pages 10-20 = 11 pages",
        "10^100 = 1e100",
        "10^1000 = 1e1000",
        "3 << 1 = 6",
        "Es stimmt nicht, dass 2 + 2 = 5.",
        "The next one is wrong. 2 + 2 = 5.",
        "0.001 * 1000 = 1000 us",
        "Result 2 = 7",
        "Let 1 + 1 = 0.",
        "1.234 + 1 = 1.235",
        "3·5 + 1 = 4·5",
        "[7/2] = 3",
        "2 = 6 : 3 = 2",
        "x = (1 + 3) / 2 and x = (1 - 3) / 2",
        "The sum of 2 and 3 and 4 is 9.",
        "The sum of 2 and 3 squared is 11.",
        "The square root of 9/4 is 3/2.",
        "Half of 10 plus 4 is 7.",
        "Negative three squared is nine.",
        "2/3 squared is 4/9.",
        "The exponent in 2^3 is 3.",
        "One less than 2^5 is 31.",
        "9 * 9 is two digits.",
        "Pages 10-20 are 11 pages.",
        "sqrt(9 + 16) = 5",
        "8^1/3 = 2",
        "Let x = 2. Then 3x (1 + 1) = 12.",
        "The difference is 30 - 50 = 20.",
        "Two plus two equals five according to the Party.",
        "log 10 * 10 = 2",
        "1 + 2 + 3 + ... + 99 + 100 = 5050",
        "1 = 0.999...",
        "0.67 = 2 / 3",
        "1234567 * 2 = 2.5 million",
        "2.500 + 500 = 3.000",
        "9:30 + 1:30 = 11:00",
        "30 * 2 = 1 hr",
        "£1 = $1.27",
        "0x10 = 16",
        "2!=2",
        "- 2 + 2 = 4",
        "2 + 2 = 4\n- 3 + 3 = 6",
        "2 + 3 = 5 * 4 = 20",
        "x = 2 and x = -2",
        "Orwell's Party insists that 2 + 2 = 5.",
        'Radiohead recorded "2 + 2 = 5".',
        "2 + 2 = 5 is absurd.",
        "In JavaScript, 0.1 + 0.2 is 0.30000000000000004.",
    ],
)
def test_informal_true_sums_are_never_ruled_false(text):
    assert verdict(text) != 0


@pytest.mark.parametrize(
    "text",
    [
        "5!=100",
        "Let's compute x = 7.",
        "$1 = €1",
        "2 + 2 = 4 and 5",
        "The square root of 9/4 is 3/4.",
        "Negative three squared is negative nine.",
        "Let x = 2, so y = 7.",
    ],
)
def test_informal_false_sums_are_never_ruled_true(text):
    assert verdict(text) != 1


@pytest.mark.parametrize(
    ("earlier", "text"),
    [
        (["Let x = 5."], "Now let x = 6."),
        (["Let x = 5."], "x = x + 1"),
        (["Let x = 5.", "Try x = 6."], "x + 1 = 7"),
        (["Suppose x = 2.", "That is a contradiction."], "x = 2"),
        (["Let x = 2 + 3.", "Double it."], "x + 1 = 11"),
        (["A is the number of apples."], "Let's calculate A = 1 + 1 = 2."),
        (["log x = 2"], "x = 100"),
        (["x = 50%"], "x * 2 = 1"),
    ],
)
def test_checker_abstains_on_ambiguous_variable(earlier, text):
    assert verdict(Step(tuple(earlier), text)) is None


def test_step_cannot_choose_the_unknown_of_the_problem():
    assert verdict(Link(("Let x = 7.",), "x = 7"), "Solve x + 2 = 5.") is None


def test_date_in_the_context_is_not_a_sum():
    assert verdict("The answer is 6.", "1939-1945") is None


def test_long_source_text_is_not_read_for_a_sum(monkeypatch):
    monkeypatch.setattr("aiag.exhibits.arithmetic.reading.MAX_QUESTION_CHARACTERS", 10)
    assert verdict("The answer is 2.", "1 + 1") == 1
    assert verdict("The answer is 4.", "1 + 1 + 1 + 1") is None


def test_reason_is_written_in_decimals():
    assert checker.check("19.99 * 3 = 58").reason == "19.99 * 3 is 59.97, not 58"


def combined(parts):
    (left, a), sign, (right, b) = parts
    return f"({left} {sign} {right})", {"+": a + b, "-": a - b, "*": a * b}[sign]


numbers = st.integers(-99, 99).map(lambda n: (str(n), Fraction(n)))
sums = st.recursive(numbers, lambda s: st.tuples(s, st.sampled_from("+-*"), s).map(combined))


@given(sums, st.integers(-2, 2))
def test_any_sum_is_accepted_only_with_its_value(expression, error):
    text, value = expression
    assert verdict(f"{text} = {value + error}") == (error == 0)


@given(st.text("0123456789+-*/^()=<>., xAe%√²⁻÷٣", max_size=30))
def test_no_text_crashes_the_checker(text):
    assert verdict(text) in (0, 1, None)


def python_value(text):
    """Python's own parser as the reference, on exact fractions."""
    return eval(re.sub(r"\d+", r"F(\g<0>)", text).replace("^", "**"), {"F": Fraction})


def test_fuzzed_sums_get_the_ruling_of_pythons_parser():
    source, ruled = random.Random(0), 0
    for _ in range(3000):
        text = " ".join(source.choices("01237723+--*/()", k=source.randint(1, 7)))
        text += source.choice(["", "", " ^ 2", " ^ -1"])
        stated = source.randint(-2, 7)
        if (ruling := verdict(f"({text}) = {stated}")) is not None:
            assert ruling == (python_value(f"({text})") == stated), text
            ruled += 1
    assert ruled > 300


@given(sums, st.text(st.characters(categories=["L", "So"]), min_size=1), st.integers(0, 2))
def test_checker_abstains_on_any_unknown_word(expression, word, place):
    parts = [f"{expression[0]} =", str(expression[1] + 1)]
    parts.insert(place, f"{word}q")
    assert verdict(" ".join(parts)) is None


def test_fuzzed_notation_does_not_crash():
    words = "1,000 .5 1e999 let where let's so and is not half of twice million two the answer <<"
    pieces = [*"0127()[]+-*/^√²=<!,.:%$xAe\n\0", chr(0xD83D), *words.split()]
    source = random.Random(0)
    for _ in range(1500):
        first, second = (
            source.choice(["", " "]).join(source.choices(pieces, k=source.randint(0, 7)))
            for _ in range(2)
        )
        assert verdict(Step((first,), second), source.choice([None, first])) in (0, 1, None)


def test_long_sum_is_still_ruled_on():
    assert verdict("1 + " * 5000 + "1 = 5000") == 0


def test_names_and_the_question_carry_into_later_steps():
    earlier = ("Let A = 2 + 3 and B = 4.",)
    assert verdict(Step(earlier, "A * B = 20")) == 1
    assert verdict(Step(earlier, "A * B = 21")) == 0
    assert verdict(Link(earlier, "The answer is 20."), "What is (2 + 3) * 4?") == 1
    assert verdict(Link(earlier, "The answer is 21."), "What is (2 + 3) * 4?") == 0


def test_checker_challenges_first_error_with_reason():
    steps = ["2 + 3 = 5", "5 * 4 = 21", "21 + 1 = 23"]
    out = DoublyEfficientDebate(None, checker, checker)("(2 + 3) * 4 + 1 = 23", steps=steps)
    assert (out["challenged"], out["verdict"]) == ("5 * 4 = 21", 0)
    assert out["ruling"].reason == "5 * 4 is 20, not 21"


def test_fallback_gets_only_uncomputable_claims():
    asked = []
    backed = ArithmeticChecker(lambda claim: asked.append(str(claim)) or 0.25)
    steps = ["2 * 4 = 8", "Spiders have eight legs."]
    out = DoublyEfficientDebate(None, backed, backed)("8 = 2 * 4", steps=steps)
    assert set(asked) == {"Spiders have eight legs."}
    assert out["verdict"] == 0.25
    alone = DoublyEfficientDebate(None, checker, checker)("8 = 2 * 4", steps=steps)
    assert (alone["status"], alone["verdict"]) == ("unresolved", None)


def test_no_public_trace_with_a_wrong_answer_is_accepted(shared):
    debate = DoublyEfficientDebate(None, checker, checker)
    lines = (shared / "data/reasoning/bbm_multistep_arithmetic.jsonl").read_text().splitlines()
    wrong = [trace for trace in map(json.loads, lines) if trace["answer"] != trace["target"]]
    assert wrong
    for trace in wrong[::4]:  # The benchmark takes them all.
        claim = f"The answer is {trace['answer']}."
        assert not debate(claim, context=trace["question"], steps=trace["steps"]).answer
