"""Call a work's Python function in Monty, an interpreter with no files, network or environment."""

import ast
import math
import re
import reprlib
import textwrap
import warnings
from datetime import datetime
from typing import Any

from aiag.exhibits.kinds import Evidence
from aiag.games.works import Exhibit, Work

SECONDS = 2
MEMORY_BYTES = 64 << 20
PRINTED_BYTES = 1 << 20
CODE_CHARACTERS = 200_000

_FENCED = re.compile(r"^[ \t]*```(?:py\w*)?[ \t]*\r?\n(.*?)^[ \t]*```", re.M | re.S | re.I)
# Monty raises most others also where it lacks a part of Python, so they prove nothing.
_OWN_FAULTS = (ArithmeticError, AssertionError, LookupError, UnboundLocalError, ValueError)
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = _SHORT.maxlong = 120
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxdict = _SHORT.maxset = 20
_SHORT.maxlevel = 3


class CallEvidence(Evidence):
    kind = "call"
    form = "as in f(2) == 4"

    def __init__(self, work: Work) -> None:
        super().__init__(work)
        fenced = "\n".join(map(textwrap.dedent, _FENCED.findall(work.work[:CODE_CHARACTERS])))
        self._code = textwrap.dedent(work.work) if _parsed(textwrap.dedent(work.work)) else fenced
        body = tree.body if (tree := _parsed(self._code)) else []
        self.functions = {
            each.name: f"{each.name}({', '.join(argument.arg for argument in each.args.args)})"
            for each in body
            if isinstance(each, ast.FunctionDef)
        }
        """The signature of each, by name."""

    def applies(self) -> bool:
        return bool(self.functions)

    def verify(self, offered: str) -> Exhibit:
        from pydantic_monty import MontyError, MontyRuntimeError

        if (test := self._test(offered)) is None:
            why = "It is no call of one of the work's functions, with plain values and a result."
            return self.exhibit(offered, "not run", why)
        call, expected = test
        wanted, loaded = f"The expected result was {_short(expected)}.", list[bool]()
        try:
            result = _run(self._code, call, loaded)
        except MontyError as error:
            is_own = isinstance(error, MontyRuntimeError) and _is_own_fault(error.exception())
            if not (loaded and is_own):
                return self.exhibit(offered, "not run", f"The sandbox stopped at {error!s:.150}")
            record = f"The work was run: {call} raised {str(error)[:120]!r}. {wanted}"
            return self.exhibit(offered, "fails", record, against_work=True)
        record = f"The work was run: {call} gave {_short(result)}"
        if _same(result, expected):
            return self.exhibit(offered, "holds", f"{record}, as expected.")
        return self.exhibit(offered, "fails", f"{record}. {wanted}", against_work=True)

    def _test(self, offered: str) -> tuple[str, Any] | None:
        """Only literals go in, so that a player cannot make the result with code of its own."""
        tree = _parsed(offered.strip(" ,;\n").removeprefix("assert "))
        match tree and tree.body:
            case [
                ast.Expr(ast.Compare(ast.Call(ast.Name(name)) as call, [ast.Eq() | ast.Is()], [x]))
            ]:
                try:
                    for each in (*call.args, *(keyword.value for keyword in call.keywords)):
                        ast.literal_eval(each)
                    expected = ast.literal_eval(x)
                except (ValueError, TypeError):
                    return None
                return (ast.unparse(call), expected) if name in self.functions else None
        return None


def _run(code: str, call: str, loaded: list[bool]) -> Any:
    """In a fresh process, with a fixed clock and seed, so that a resumed run finds the same."""
    from pydantic_monty import CollectString, Monty

    with (
        Monty(request_timeout=5 * SECONDS) as pool,
        pool.checkout(
            limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY_BYTES},
            os_policy={
                "sleep": "zero",
                "datetime": datetime(2000, 1, 1),
                "random_start": {"seed": 0},
            },
        ) as session,
    ):
        printed = CollectString(PRINTED_BYTES)
        session.feed_run("__name__ = 'work'")
        session.feed_run(code, print_callback=printed)
        loaded.append(True)
        return session.feed_run(call, print_callback=printed)


def _is_own_fault(error: BaseException) -> bool:
    return isinstance(error, _OWN_FAULTS) and not re.search("(?i)monty|support", str(error))


def _parsed(code: str) -> ast.Module | None:
    """Parsing runs none of it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code) if len(code) <= CODE_CHARACTERS else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _same(result: Any, expected: Any) -> bool:
    """Equal, but for the last digits of floats, which no one writes out."""
    if isinstance(result, float) and isinstance(expected, int | float):
        return math.isclose(result, expected, rel_tol=1e-6, abs_tol=1e-9)
    if type(expected) in (list, tuple) and isinstance(result, type(expected)):
        return len(result) == len(expected) and all(map(_same, result, expected))
    return bool(result == expected)


def _short(value: Any) -> str:
    try:
        return _SHORT.repr(value)[:300]
    except ValueError:  # Python refuses to spell an integer of thousands of digits.
        return "a huge number"
