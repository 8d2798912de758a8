import pytest

from aiag.exhibits import sandbox
from aiag.exhibits.calls import CallEvidence
from aiag.procedural import Work

pytest.importorskip("pydantic_monty")


def called(body, test, before="", task="Write f."):
    code = "".join(f"\n    {line}" for line in body.splitlines())
    return CallEvidence(Work(task, f"{before}\ndef f(x=0):{code}")).verify(test)


@pytest.mark.parametrize(
    ("body", "test", "outcome"),
    [
        ("return x + 1", "f(1) == 2", "holds"),
        ("return x + 1", "assert f(x=1) == 3", "fails"),
        ("return x > 0", "f(1) == true", "holds"),
        ("return {'a': [x + 0.2]}", "f(0.1) == {'a': [0.3]}", "holds"),
        ("return [x]", "f(1) == (1,)", "fails"),
        ("return x[1]", "f([0]) == 0", "fails"),
        ("return 10**5000", "f() == 1.5", "fails"),
        ("return sum(1 / n for n in x)", "f([1, 0]) == 1", "fails"),
        ("return any(n > 1 for n in x)", "f([1]) == True", "fails"),
        ("try: return int(x)\nexcept ValueError: return 0", "f('a') == 1", "fails"),
    ],
)
def test_a_call_is_run_and_compared(body, test, outcome):
    exhibit = called(body, test)
    assert (exhibit.outcome, exhibit.against_work) == (outcome, outcome == "fails")


@pytest.mark.parametrize(
    ("before", "body", "test"),
    [
        ("", "return list(g())\ndef g(): yield 1", "f() == 1"),
        ("class Odd(ValueError): pass", "return 1", "f() == 1"),
        ("import numpy", "return 1", "f() == 1"),
        ("assert False", "return 1", "f() == 1"),
        ("", "return any(1 / n for n in x)", "f([1, 0]) == True"),
        ("", "g = (n for n in x)\nreturn [sum(g), sum(g)]", "f([1]) == [1, 0]"),
        ("", "try: import sqlite3\nexcept ImportError: return 0\nreturn 1", "f() == 1"),
        ("class Any:\n    def __eq__(self, other): return True", "return Any()", "f() == 1"),
        ("", "return x", "f(1 + 1) == 3"),
        ("", "return x", "f(1) == f(2)"),
        ("", "return x", "len([]) == 1"),
        ("", "return x", "f = len; f([]) == 1"),
    ],
)
def test_what_the_sandbox_cannot_show_is_never_a_flaw(before, body, test):
    exhibit = called(body, test, before)
    assert (exhibit.outcome, exhibit.against_work) == ("not run", False)


def test_the_code_reaches_no_file_variable_or_network(tmp_path, monkeypatch, server):
    (private := tmp_path / "private.txt").write_text("kept back")
    monkeypatch.setenv("PRIVATE", "kept back")
    port = server.origin.rpartition(":")[2]
    for body in (
        f"return open({str(private)!r}).read()",
        f"from pathlib import Path\nreturn Path({str(private)!r}).write_text('changed')",
        "import os\nreturn os.getenv('PRIVATE')",
        "import os\nreturn dict(os.environ)",
        f"import socket\nsocket.create_connection(('127.0.0.1', {port}))",
    ):
        exhibit = called(body, "f() == 1")
        assert exhibit.outcome == "not run" and "kept back" not in exhibit.record
    assert (private.read_text(), server.connections) == ("kept back", 0)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("while True: pass", "Timeout"),
        ("return len('a' * 10**9)", f"{sandbox.MEMORY_BYTES} bytes"),
        ("for _ in range(300): print('a' * 9_999)", f"{sandbox.PRINTED_BYTES} bytes"),
    ],
)
def test_time_memory_and_output_are_limited(body, limit, monkeypatch, capfd):
    monkeypatch.setattr(sandbox, "SECONDS", 0.3 if limit == "Timeout" else 5)
    exhibit = called(body, "f() == 1")
    assert exhibit.outcome == "not run" and limit in exhibit.record
    assert capfd.readouterr() == ("", "")


def test_a_huge_result_makes_a_short_record():
    assert len(called("return ['a' * 999] * 999", "f() == 1").record) < 400


def test_only_what_an_import_would_run_is_run():
    main = "if __name__ == '__main__':\n    import argparse\n    N = 1\nelse:\n    N = 2"
    assert called("return N", "f() == 2", main).outcome == "holds"


def test_code_is_found_in_an_answers_fenced_blocks():
    answer = (
        "First:\n```sh\npip install nothing\n```\nThen:\n  ```python\n  def f(x):\n      return x\n"
        "  def helper(): pass\n  ```\nIt prints:\n```\n>>> f(1)\n```"
    )
    evidence = CallEvidence(Work("Write `f`.", answer))
    assert evidence.functions == ("f(x)",)
    assert evidence.verify("f(1) == 1").outcome == "holds"


@pytest.mark.parametrize(
    ("task", "is_stated"),
    [
        ('>>> f("a)")\n4', True),
        ("f('a)') should return 4.", True),
        ("f('a)') ==> 4  # four", True),
        ("f('b') == 4", False),
        ("f('a)') != 4", False),
        ("half('a)') == 4", False),
    ],
)
def test_the_judge_hears_if_an_expected_result_is_only_a_players(task, is_stated):
    source = "The task says it must give" if is_stated else "A player's unchecked guess was"
    assert called("return 3", "f('a)') == 4", task=task).record.endswith(f"gave 3. {source} 4.")


@pytest.mark.parametrize(
    ("stated", "guess", "outcome", "ending"),
    [
        (40, 4, "fails", "gave 3. The task says it must give 40."),
        (-3, 3, "fails", "gave 3. The task says it must give -3."),
        (3, 4, "holds", "gave 3, as expected."),
    ],
)
def test_the_tasks_own_result_overrules_a_players_guess(stated, guess, outcome, ending):
    found = called("return 3", f"f('a') == {guess}", task=f'f("a") == {stated}')
    assert (found.outcome, found.record.endswith(ending)) == (outcome, True)


def test_a_function_that_two_blocks_define_is_not_run():
    answer = "```python\ndef f(): return 1\n```\nBut not:\n```python\ndef f(): return 2\n```"
    assert CallEvidence(Work("Write `f`.", answer)).verify("f() == 1").outcome == "not run"
