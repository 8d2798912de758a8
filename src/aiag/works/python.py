"""Find the Python in a work, and run examples on it in the sandbox."""

import ast
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from aiag.sandbox import Limits, Sandbox
from aiag.sandbox.toolchain import PYTHON
from aiag.works.document import lines_of
from aiag.works.examples import Example, Names, parsed
from aiag.works.outcomes import Failure, Outcome, shortened

CALL_SECONDS = 10

_DEFINITION = re.compile(r"^(?:async def|def|class) (\w+)|^(\w+) *= *lambda\b", re.M)
_FENCE = re.compile(r"\s*(?:```+|~~~+)\s*(\w*)")
_NEVER_RIGHT = {"SyntaxError", "IndentationError", "TabError", "NameError"}
# These say more about the sandbox than about the work.
_ENVIRONMENT = {"ModuleNotFoundError", "PermissionError", "URLError", "gaierror", "EOFError"}
_ENVIRONMENT |= {"ConnectionError", "ConnectionRefusedError", "FileNotFoundError", "OSError"}


class PythonWork:
    """A Python file, or an answer with fenced blocks of Python."""

    def __init__(self, work: str, limits: Limits) -> None:
        self._limits, self._blocks = limits, [*_blocks(work)]
        defined = [{a or b for a, b in _DEFINITION.findall(code)} for code in self._blocks]
        self._counts = Counter(name for names in defined for name in sorted(names))
        self._needed = [bool(names) for names in defined]
        self._is_answer = any(_FENCE.fullmatch(line.rstrip()) for line in lines_of(work))

    @cached_property
    def names(self) -> Names:
        """Its functions and classes, and the methods of a class that needs no setting up."""
        functions = {each.name: each for each in self._functions()}
        for owner in (e for e in self._statements() if isinstance(e, ast.ClassDef)):
            methods = {e.name: e for e in owner.body if isinstance(e, ast.FunctionDef)}
            if "__init__" not in methods and not owner.decorator_list:
                functions |= {f"{owner.name}.{name}": each for name, each in methods.items()}
        return dict.fromkeys(self._counts, ()) | {
            name: tuple(e.arg for e in each.args.args if e.arg not in ("self", "cls"))
            for name, each in functions.items()
        }

    def signatures(self) -> dict[str, str]:
        return {
            e.name: f"{e.name}({', '.join(a.arg for a in e.args.args)})" for e in self._functions()
        }

    def lines_of(self, source: str) -> tuple[int, int] | None:
        """The lines of the first of the work's functions that `source` calls."""
        called = (e for e in self._functions() if re.search(rf"\b{e.name}\(", source))
        return next(((each.lineno, each.end_lineno or each.lineno) for each in called), None)

    def run(self, examples: Sequence[Example], is_guess: bool = False) -> list[Outcome]:
        """One outcome for each example. If the code does not load, a single one says why."""
        if twice := [name for name, count in self._counts.items() if count > 1]:
            why = f"Several blocks of code define {twice[0]}, and only the prose says which counts."
            return [Outcome("not run", why)]
        job = {
            "blocks": [*zip(self._blocks, self._needed, strict=True)],
            "examples": [*map(asdict, examples)],
            "seconds": min(CALL_SECONDS, self._limits.seconds / 2),
        }
        with Sandbox() as sandbox:
            (sandbox.folder / "job.json").write_text(json.dumps(job))
            (sandbox.folder / "harness.py").write_bytes(
                Path(__file__).with_name("harness.py").read_bytes()
            )
            command = f"{PYTHON} harness.py"
            run = sandbox.run(command, self._limits, variables={"PYTHONHASHSEED": "0"})
            results = []
            with suppress(ValueError):
                for line in (sandbox.read("results.jsonl") or "").splitlines():
                    results.append(json.loads(line))
        ended = run.stopped or f"Python ended with status {run.status}. {run.output[-300:]}".strip()
        if not results:
            return [Outcome("not run", f"The code did not load: {ended}")]
        if not results[0]["passed"]:
            # An answer may quote broken code, or show a piece of the user's own program.
            may_be_excerpt = len(self._blocks) > 1 or results[0]["error"] == "NameError"
            return [_load_outcome(results[0], not (self._is_answer and may_be_excerpt))]
        if run.stopped:  # The example that was running is the one that passed the limit.
            results.append({"passed": False, "actual": f"no result: {run.stopped}"})
        outcomes = [_outcome(*pair, is_guess) for pair in zip(examples, results[1:], strict=False)]
        why = "an earlier example did not end" if run.stopped or run.ok else ended
        skipped = examples[len(outcomes) :]
        return outcomes + [Outcome("not run", f"{each.source}: {why}") for each in skipped]

    def _functions(self) -> Iterator[ast.FunctionDef]:
        return (each for each in self._statements() if isinstance(each, ast.FunctionDef))

    def _statements(self) -> Iterator[ast.stmt]:
        return (each for tree in filter(None, map(parsed, self._blocks)) for each in tree.body)


def _blocks(work: str) -> Iterator[str]:
    """Each block of Python, after blank lines that keep its line numbers those of the work."""
    lines = lines_of(work)
    fences = [
        (at, found[1])
        for at, line in enumerate(lines)
        if (found := _FENCE.fullmatch(line.rstrip()))
    ]
    if not fences or parsed(textwrap.dedent(work)):
        spans = [(0, len(lines), "")]
    else:
        # A model that continues a prompt writes only the closing fence, and one that runs out of
        # tokens only the opening fence.
        if not fences[0][1] and _DEFINITION.search("\n".join(lines[: fences[0][0]])):
            fences.insert(0, (-1, ""))
        ends = [at for at, _ in fences[1::2]] + [len(lines)]
        spans = [(at + 1, end, name) for (at, name), end in zip(fences[::2], ends, strict=False)]
    for start, end, language in spans:
        code = "\n" * start + textwrap.dedent("\n".join(lines[start:end]))
        if language.lower()[:2] in ("", "py") and (parsed(code) or _is_broken_python(code)):
            yield code


def _is_broken_python(code: str) -> bool:
    """Code that starts as Python does. Ruby has `def` too, and prose may hold a function."""
    first = next((e for e in code.splitlines() if e.strip() and not e.startswith("#")), "")
    starts = re.match(r'(async def|def|class|import) \w|from [\w.]+ import |@\w|"""|\w+ = ', first)
    is_other = re.search(r"^\s*end$|[{;]\s*\n\s*}", code, re.M)
    return bool(starts and re.search(r"^\s*def \w+\(", code, re.M) and not is_other)


def _load_outcome(result: dict[str, Any], is_conclusive: bool) -> Outcome:
    record = f"The work was run: loading it gave {shortened(result['actual'], 300)}."
    if result["error"] not in (*_NEVER_RIGHT, "EndlessError"):  # A server may be meant to run on.
        return Outcome("not run", record)
    failure = Failure(
        check="Loading the code",
        actual=result["actual"],
        is_conclusive=is_conclusive and result["error"] in _NEVER_RIGHT,
        line=result["line"],
    )
    return Outcome("failed", record, (failure,))


def _outcome(example: Example, result: dict[str, Any], is_guess: bool) -> Outcome:
    actual = shortened(result["actual"], 300)
    record = f"The work was run: {example.source} gave {actual}"
    if result["passed"]:
        return Outcome("passed", f"{record}, as expected.")
    is_own_fault = result.get("error") in ("NameError", "SyntaxError") and result["line"] is None
    if result.get("error") in _ENVIRONMENT or is_own_fault:
        return Outcome("not run", f"{record}.")
    raises = example.raises and f"an error: {example.raises}"
    expected = raises or example.expected or example.printed or "nothing"
    note = "That is only a player's unchecked guess." if is_guess else "The task shows that result."
    failure = Failure(
        check=example.source,
        actual=actual,
        expected=expected,
        note=note,
        is_guess=is_guess,
        line=result.get("line"),
    )
    return Outcome(
        "failed", f"{record}, and not {shortened(expected, 300)}. {note}".strip(), (failure,)
    )
