"""Load a work and run its examples. This file runs in the sandbox, on the user's own Python.

It reads job.json, and appends a line to results.jsonl for the loading and for each example.
"""

from __future__ import annotations

import asyncio
import contextlib
import doctest
import io
import json
import re
import signal
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

WORK = "work.py"


class EndlessError(BaseException):
    """Not an Exception, so that the work cannot catch it by accident."""


@contextlib.contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """CPU time, so that a busy machine fails no sound work."""

    def stop(*_: object) -> None:
        raise EndlessError(f"it was still running after {seconds:g} s")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def load(blocks: list[list[Any]]) -> dict[str, Any]:
    module = sys.modules["work"] = types.ModuleType("work")
    module.__file__ = str(Path(WORK).resolve())
    for code, is_needed in blocks:
        # A block that only shows how to use the code may name things that do not exist.
        with contextlib.suppress(*[] if is_needed else [Exception]):
            exec(compile(code, WORK, "exec", dont_inherit=True), vars(module))
    return dict(vars(module))


def same(value: Any, expected: Any) -> bool:
    """Equal, but for the rounding error of floats. True is not 1."""
    if isinstance(value, float) and type(expected) in (int, float) and abs(expected) < 1e300:
        slack = max(min(1e-9 * abs(expected), 1e-6), 1e-15 * abs(expected)) or 1e-12
        is_close = abs(value - expected) <= slack
        return is_close and (type(expected) is float or round(value) == expected)
    if type(expected) in (list, tuple) and isinstance(value, type(expected)):
        return len(value) == len(expected) and all(map(same, value, expected))
    if isinstance(expected, dict) and isinstance(value, dict) and value.keys() == expected.keys():
        return all(same(value[key], each) for key, each in expected.items())
    is_bool = [type(each).__name__ in ("bool", "bool_") for each in (value, expected)]
    return is_bool[0] == is_bool[1] and bool(value == expected)


def matches(wanted: str, shown: str, flags: int) -> bool:
    """As doctest compares them, but for spaces at the end of a line, which no task can show."""
    wanted, shown = (re.sub(r"(?m) +$", "", each) for each in (wanted, shown))
    flags |= doctest.DONT_ACCEPT_TRUE_FOR_1
    return doctest.OutputChecker().check_output(wanted and f"{wanted}\n", shown, flags)


def run(example: dict[str, Any], names: dict[str, Any], printed: io.StringIO) -> dict[str, Any]:
    try:
        code = compile(example["source"], "example", "eval", dont_inherit=True)
    except SyntaxError:
        code = compile(example["source"] + "\n", "example", "single", dont_inherit=True)
    value = eval(code, names)
    if isinstance(value, types.CoroutineType):
        value = asyncio.run(value)
    names["_"] = names.get("_") if value is None else value
    shown = printed.getvalue() + ("" if value is None else f"{value!r}\n")
    passed = False
    if example["printed"] is not None:
        flags = example["flags"]
        if not (example["expected"] or "").startswith(("'", '"')):
            # People shorten a long result, and break it into lines.
            flags |= doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE * (not printed.getvalue())
        passed = matches(example["printed"], shown, flags)
    if example["expected"] is not None and not passed:
        passed = same(value, eval(compile(example["expected"], "example", "eval"), names))
    is_printed = example["printed"] is not None and printed.getvalue()
    return {"passed": passed, "actual": shown.strip() if is_printed else repr(value)}


def is_wanted(error: BaseException, example: dict[str, Any]) -> bool:
    name, _, message = example["raises"].partition(": ")
    kinds = [type(error)] if example["in_session"] else type(error).__mro__
    if name.rstrip(": ").rpartition(".")[2] not in (each.__name__ for each in kinds):
        return False
    if not message or example["flags"] & doctest.IGNORE_EXCEPTION_DETAIL:
        return True
    said = (str(each).partition("\n")[0] for each in (error, *error.args[:1]))
    return any(matches(message, f"{each}\n", doctest.ELLIPSIS) for each in said)


def describe(error: BaseException, example: dict[str, Any] | None) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == WORK]
    if isinstance(error, SyntaxError) and error.filename == WORK:
        lines.append(error.lineno)
    name = type(error).__name__
    passed = bool(example and example["raises"] and is_wanted(error, example))
    actual = f"no result: {error}" if name == "EndlessError" else f"an error: {name}: {error}"
    return {"passed": passed, "actual": actual, "error": name, "line": lines[-1] if lines else None}


def main() -> None:
    job = json.loads(Path("job.json").read_text("utf-8"))
    session: dict[str, Any] = {}
    sys.argv = [WORK]
    with Path("results.jsonl").open("w", buffering=1) as results:
        for example in [None, *job["examples"]]:
            try:
                with cpu_limit(job["seconds"]), contextlib.redirect_stdout(io.StringIO()) as out:
                    names = session if example and example["in_session"] else load(job["blocks"])
                    session = session or names
                    out.seek(0)
                    out.truncate()
                    result = run(example, names, out) if example else {"passed": True}
            except BaseException as error:
                result = describe(error, example)
            text = re.sub(r" at 0x[0-9a-f]+", "", str(result.get("actual", "")))
            print(json.dumps({**result, "actual": text[:10_000]}), file=results)
            if result.get("error") == "EndlessError" or not (example or result["passed"]):
                return


if __name__ == "__main__":
    main()
