import pytest

from aiag.sandbox import Limits
from aiag.works.examples import examples_in, unread_assertions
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
        ("assert not f(0)", [("bool(not f(0))", "True")]),
        (
            ">>> f('a')\n'a'\n\nI expected 'aa'. Please fix it.",
            [("f('a')", "'a'"), ("f('a')", "'aa'")],
        ),
        ("Write a function f. f(5) returns 10.", [("f(5)", "10")]),
        ("f(5) returns 10. For 6 you should return 12.", [("f(5)", "10")]),
        ("Fix it: f(5) returns 10, and f(6) should be 12.", [("f(5)", "10")]),
        ("f(1000) returns 2,000.", [("f(1000)", "2000")]),
        ("f(1) returns 3.14159...", []),
        ("f(n) returns twice n, and g(2) == 4", []),
    ],
)
def test_examples_are_found(task, examples):
    assert [(each.source, each.expected) for each in examples_in(task, ["f"])] == examples


def test_assertions_that_cannot_be_run_are_listed():
    task = "assert f(2) == 4\nx = 7\nassert f(x) == 14\ndef g(n):\n    assert len(n) == 1"
    assert unread_assertions(task, ["f"]) == ["assert f(x) == 14"]


@pytest.mark.parametrize(
    ("work", "task", "status"),
    [
        (f"async {DOUBLE}", "f(2) == 4", "passed"),
        (SAME, ">>> f('a  b')\n'a b'", "failed"),
        (SAME, ">>> f('abcd')\n'a...'", "failed"),
        (SAME, ">>> f([1, 2, 3])\n[1, ...]", "passed"),
    ],
)
def test_result_is_compared_as_the_task_means_it(work, task, status):
    assert [each.status for each in outcomes(work, task)] == [status]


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
