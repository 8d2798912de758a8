import pytest

from aiag.sandbox import Limits
from aiag.works.examples import examples_in, unread_examples
from aiag.works.python import PythonWork

DOUBLE, SAME = "def f(a):\n    return 2 * a\n", "def f(a):\n    return a\n"


def outcomes(work, task, seconds=30):
    code = PythonWork(work, Limits(seconds))
    return code.run(examples_in(task, code.names))


@pytest.mark.parametrize(
    ("task", "examples"),
    [
        ("For example, `f(2) == 4`.", [("f(2)", "4")]),
        ('assert f(2) == 4, "doubles"', [("f(2)", "4")]),
        ("assert 1 + f(2) == 5", [("1 + f(2)", "5")]),
        ("So len(f('a')) == 2, and f(0) returns 0.", [("len(f('a'))", "2"), ("f(0)", "0")]),
        ("- f(1) => 2\n- f(-1) ➞ -2", [("f(1)", "2"), ("f(-1)", "-2")]),
        ("f([1,\n 2]) # returns [1,\n 2]", [("f([1,\n 2])", "[1, 2]")]),
        ("f(1) should return true. Then stop.", [("f(1)", "True")]),
        (">>> f(2)  # returns 4\n>>> f(3) -> 6", [("f(2)", "4"), ("f(3)", "6")]),
        ("print(f(2))  # 4", [("f(2)", "4")]),
        ("Sample Input\n```\n2\n```\nSample Output\n```\n4\n```", [("f(2)", "4")]),
        ("If f(3) returns 5, start again. f(2) is 4, and any other is wrong.", [("f(2)", "4")]),
        ("assert not f(0)", [("bool(not f(0))", "True")]),
        (
            ">>> f('a')\n'a'\n\nI expected 'aa'. Please fix it.",
            [("f('a')", "'a'"), ("f('a')", "'aa'")],
        ),
        ("Write a function f. f(5) returns 10.", [("f(5)", "10")]),
        ("f(5) returns 10. For 6 you should return 12.", [("f(5)", "10")]),
        ("Fix it: f(5) returns 10, and f(6) should be 12.", [("f(5)", "10"), ("f(6)", "12")]),
        ("`f(5)` is 10 and f(1) equals 2.", [("f(5)", "10"), ("f(1)", "2")]),
        ("f(5) is 10 times faster. f(2) returns 4 or 5. f(1) is not 3.", []),
        (
            "Input: x = 'a'\nOutput: true\n\nInput: 2, Output: 4",
            [("f('a')", "True"), ("f(2)", "4")],
        ),
        ("A version where f(3) returns 5\nis not acceptable. f(3) is 6.", [("f(3)", "6")]),
        ("It must never happen that f(3) == 5.", []),
        ("f(3) returns 5, which is wrong. Expected: 6", [("f(3)", "6")]),
        ("Use no loop, do not print: f(3) returns 6, not 5.", [("f(3)", "6")]),
        ("f(0) returns 'wrong' because 0 is not allowed", [("f(0)", "'wrong'")]),
        ("Right now f(2) returns 6, but it should return 4.", [("f(2)", "6"), ("f(2)", "4")]),
        ("f(1000) returns 2,000.", [("f(1000)", "2000")]),
        ("f(1) returns 3.14159...", []),
        ("f(n) returns twice n, and g(2) == 4", []),
    ],
)
def test_examples_are_found(task, examples):
    assert [(each.source, each.expected) for each in examples_in(task, {"f": "a"})] == examples


@pytest.mark.parametrize(
    ("task", "unread"),
    [
        (
            "assert f(2) == 4\nassert f(x) == 9\ndef g(n):\n    assert len(n)",
            {"assert f(x) == 9": True},
        ),
        ("Input: 1, 2\nOutput: 3", {"Input: 1, 2 Output: 3": True}),
        ("Input: a number\nOutput: twice it", {"Input: a number Output: twice it": False}),
        ("With s = f(), s.pop() returns 1", {"s.pop() returns 1": True}),
        ("double(2) == 4", {"double(2) == 4": True}),
        ("f(2) is 4. f(3) comes to six. Done.", {"f(3) comes to six": False}),
        ("f(3) returning 5 is wrong", {"f(3) returning 5 is wrong": False}),
        ('Write f(n) in O(1). Call f() or len("a") == 1. f("a") == "aa"', {}),
    ],
)
def test_what_looks_like_an_example_and_is_not_run_is_listed(task, unread):
    assert unread_examples(task, {"f": "a"}) == unread


def test_result_is_compared_as_the_task_means_it():
    work = f"""{SAME}async def later(a): return a
def stop(a): raise KeyError(a)
class Maths:
    @staticmethod
    def twice(a): return 2 * a
    def half(self, a): return a / 2
"""
    raised = "\nTraceback (most recent call last):\nKeyError: "
    cases = {
        ">>> f('a  b')\n'a b'": "failed",
        ">>> f('abcd')\n'a...'": "failed",
        ">>> f([1, 2, 3])\n[1, ...]": "passed",
        ">>> print('a  b')\na b": "failed",
        ">>> f(1)": "failed",
        ">>> x = f(1)": "passed",
        ">>> f(True)\n1": "failed",
        ">>> f(1 +)\n1": "not run",
        f">>> stop('a'){raised}'a'": "passed",
        f">>> stop('a'){raised}'b'": "failed",
        f">>> stop('a')  # doctest: +IGNORE_EXCEPTION_DETAIL{raised}'b'": "passed",
        "later(2) == 2": "passed",
        "f([1]) == [True]": "failed",
        "f(1e12 + 500) == 1e12": "failed",
        "f(1e17) == 100000000000000001": "failed",
        "f(1e12 * (0.1 + 0.2)) == 3e11": "passed",
        "stop(1) raises a LookupError.": "passed",
        "stop('a') should raise KeyError('b')": "failed",
        "f(1) raises ValueError": "failed",
        "Maths.twice(2) == 5": "failed",
        "half(4) is 2": "passed",
    }
    found = [each.status for each in outcomes(work, "\n\n".join(cases))]
    assert dict(zip(cases, found, strict=True)) == cases


def test_results_are_cpythons():
    work = """\
import datetime, re
class Empty:
    def __len__(self): return 0
def sieve(n):
    flags, found = [True] * n, []
    for i, is_prime in enumerate(flags):
        if is_prime and i > 1:
            found.append(i)
            flags[i * i :: i] = [False] * len(flags[i * i :: i])
    return found
def f(code): return eval(code)
"""
    task = r"""
sieve(12) == [2, 3, 5, 7, 11]
f("re.sub('(a)(B)', r'\\1_\\2', 'aB')") == 'a_B'
f("re.findall(r'\\w+', 'café', re.ASCII)") == ['caf']
f("not Empty()") == True
f("hasattr([], '__len__')") == True
f("pow(3, -1, 7)") == 5
f("len('é'.encode('latin-1'))") == 1
f("{'a': 1}.keys()") == {'a'}
f("datetime.date.today().year > 2010") == True
f("0.1 + 0.2") == 0.3
f("reversed([1, 2])") == [2, 1]
f("4501501.0") == 4501500
f("0.0") == 3.2e-19
"""
    assert [each.status for each in outcomes(work, task)] == ["passed"] * 10 + ["failed"] * 3


def test_doctests_print_raise_and_share_state():
    work = "XS = []\ndef add(x):\n    XS.append(1 / x)\n    print(len(XS))\n"
    task = ">>> add(1)\n1\n>>> add(2)\n2\n>>> add(0)\nTraceback (most recent call last):\n"
    found = outcomes(work, f"{task}ZeroDivisionError: division by zero\n>>> add(1)\n1")
    assert [each.status for each in found] == ["passed"] * 3 + ["failed"]


def test_block_of_assertions_runs_with_its_setup():
    task = "```python\nxs = [f(2)]\nxs.copy()\nassert xs == [4]\nassert xs[0] > 4\n```\nThanks."
    assert [each.status for each in outcomes(DOUBLE, task)] == ["passed"] * 3 + ["failed"]
    assert unread_examples(task, {"f": "a"}) == {}


@pytest.mark.parametrize(
    "work",
    [
        f"Here:\n```python\n{SAME}",
        f"{SAME}```\nThat is all.",
        f"Here:\n```py\n{SAME}```\nUse it so:\n```python\nprint(f(your_number))\n```",
        f"{SAME}if __name__ == '__main__':\n    input()",
    ],
)
def test_code_is_found(work):
    [outcome] = outcomes(work, "f(2) == 4")
    assert outcome.record.startswith("The work was run: f(2) gave 2, and not 4.")


@pytest.mark.parametrize(
    ("work", "line", "is_conclusive"),
    [
        ("Here:\n```python\ndef f(a):\n    return math.sqrt(a)\n```", 4, False),
        ("def f(a)\n    return a", 1, True),
        ("```python\n@app.get('/')\ndef f(a):\n    return a\n```", 2, False),
        ("def f(a):\n    while True: pass", 2, False),
        ("def f(a): pass\nwhile True: pass", 2, False),
    ],
)
def test_errors_are_failures_with_their_line(work, line, is_conclusive, monkeypatch):
    monkeypatch.setattr("aiag.works.python.CALL_SECONDS", 0.2)
    [failure] = outcomes(work, "f(2) == 4")[0].failures
    assert (failure.line, failure.is_conclusive) == (line, is_conclusive)


@pytest.mark.parametrize(
    "work",
    [
        f"import absent_package\n{DOUBLE}",
        f"```python\n{DOUBLE}```\nA common mistake:\n```python\n{SAME}```",
        "import os\ndef f(a):\n    os._exit(0)",
    ],
)
def test_what_cannot_be_run_neither_passes_nor_fails(work):
    assert [each.status for each in outcomes(work, "f(2) == 4")] == ["not run"]
