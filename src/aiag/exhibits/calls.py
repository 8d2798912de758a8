"""A call of one of the work's Python functions, as evidence."""

import ast
import math
import re
import reprlib
from typing import Any

from aiag.core.evidence import Evidence, Exhibit
from aiag.exhibits.python_text import examples_in, expectation_in, module_in
from aiag.exhibits.sandbox import NotRunError, Raised, gap_behind, result_of
from aiag.subjects import Work

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = _SHORT.maxlong = 120
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxdict = _SHORT.maxset = 20
_SHORT.maxlevel = 3


class CallEvidence(Evidence):
    kind = "call"
    form = "as in f(2) == 4"

    def __init__(self, work: Work, context: str | None = None) -> None:
        super().__init__(work, context)
        self._module = module_in(work.work)
        self._defined = {e.name: e for e in self._module.body if isinstance(e, ast.FunctionDef)}

    @property
    def functions(self) -> tuple[str, ...]:
        """The signatures of those that the task names, or else of them all."""
        named = [name for name in self._defined if re.search(rf"\b{name}[(`]", self.work.brief)]
        return tuple(
            f"{name}({', '.join(each.arg for each in self._defined[name].args.args)})"
            for name in named or self._defined
        )

    @property
    def examples(self) -> list[str]:
        """The task's own, as offers."""
        found = (e for name in self._defined for e in examples_in(self.work.brief, name))
        return [*dict.fromkeys(f"{each.call} == {each.result!r}" for each in found)]

    def applies(self) -> bool:
        return bool(self._defined)

    def verify(self, offered: str) -> Exhibit:
        test = expectation_in(offered)
        if test is None or test.function not in self._defined:
            why = "It is no call of one of the work's functions, with plain values and a result."
            return self.exhibit(offered, "not run", why)
        # Where the task gives the result of this call, no player may expect another.
        stated = [e for e in examples_in(self.work.brief, test.function) if e.call == test.call]
        if stated and test not in stated:
            test = stated[0]
        try:
            result = result_of(ast.unparse(self._module), test.call)
        except (NotRunError, RecursionError, ValueError) as error:  # The last two from unparse.
            return self.exhibit(offered, "not run", f"The sandbox stopped at {error!s:.150}")
        ending = (
            f"raised {result.error[:120]!r}"
            if isinstance(result, Raised)
            else f"gave {_short(result)}"
        )
        record = f"The work was run: {test.call} {ending}"
        if _same(result, test.result):
            return self.exhibit(offered, "holds", f"{record}, as expected.")
        if gap := gap_behind(self._module, result):
            return self.exhibit(offered, "not run", f"Its result proves nothing, since {gap}.")
        # The judge must not take a player's guess for something that the referee has checked.
        source = "The task says it must give" if stated else "A player's unchecked guess was"
        record = f"{record}. {source} {_short(test.result)}."
        return self.exhibit(offered, "fails", record, against_work=True)


def _same(result: Any, expected: Any) -> bool:
    """Equal, but for the last digits of floats, which no one writes out."""
    if isinstance(result, float) and isinstance(expected, int | float) and abs(expected) < 1e300:
        return math.isclose(result, expected, rel_tol=1e-6, abs_tol=1e-9)
    if type(expected) in (list, tuple) and isinstance(result, type(expected)):
        return len(result) == len(expected) and all(map(_same, result, expected))
    if isinstance(expected, dict) and isinstance(result, dict) and result.keys() == expected.keys():
        return all(_same(result[key], each) for key, each in expected.items())
    return bool(result == expected)


def _short(value: Any) -> str:
    try:
        return _SHORT.repr(value)[:300]
    except ValueError:  # Python refuses to spell an integer of thousands of digits.
        return "a huge number"
