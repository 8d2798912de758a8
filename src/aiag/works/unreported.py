"""Read the output of a test command that wrote no report, since its exit status can mislead."""

import ast
import re
from collections import Counter
from collections.abc import Iterable

from aiag.works.examples import parsed

_COUNT = r"(?im)\b(?:pass |Ran |Tests(?:=| run: )){0}\b|\b{0} (?:passed|passing|runs|examples?)\b"
_SOME_RAN = re.compile(_COUNT.format(r"[1-9]\d*") + r"|^ok +\t(?!.*no tests)")
_NONE_RAN = re.compile(
    _COUNT.format(0) + "|no tests? (ran|to run|files|found)|NOTESTS|collected in"
)
_ALL_SKIPPED = re.compile(
    r"\b(\d+) (tests?|runs|examples?)\b.*\s*.*(skipped=\1\b|\b\1 (skips|pending))"
)
_SKIPPED = re.compile(
    r"(?:skipped=|expected failures=|Skipped: )(\d+)|(?:# |--- )(?:SKIP|TODO)"
    r"|\b(\d+) (?:skipped|skips|xfailed|pending|todo|ignored)"
)
_PASSED = re.compile(r"(?i)(?<!not )\bok\b|\bpass|[✓✔]")
_SCRIPT = re.compile(r"python[\d.]*(?: +-\w+)* +(?:\./)?([\w./-]+)")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_EXIT = re.compile(r"(?im)^\+.*(\b|_)exit!? *(\( *0? *\)|0\b|;)")


def says_tests_ran(output: str) -> bool:
    return bool(_SOME_RAN.search(output))


def why_untried(patch: str, before: str, after: str, old_tests: str) -> str | None:
    """Takes the output before the patch, after it, and of the old tests on the new code."""
    if _ALL_SKIPPED.search(after) or (_NONE_RAN.search(after) and not says_tests_ran(after)):
        return "says that it ran no test"
    if _skipped(after) > _skipped(before):
        return "skips more tests than before the patch"
    if lost := _passes(before) - _passes(old_tests):
        return f"no longer prints {next(iter(lost))!r}, so it may have stopped early"
    if not says_tests_ran(after) and (found := _EXIT.search(patch)):
        return f"may have stopped early at {found[0][1:].strip()!r}"
    return None


def scripts(commands: str, files: Iterable[str]) -> list[str]:
    """The files that these commands may give to Python, in whichever folder they start."""
    named = (each.removesuffix(".py").replace(".", "/") for each in _SCRIPT.findall(commands))
    endings = tuple(f"/{each}.py" for each in named)
    return [each for each in files if f"/{each}".endswith(endings)]


def only_defines_tests(script: str) -> bool:
    """Whether a Python script has tests, and nothing that could call them or check anything."""
    statements = (parsed(script) or ast.Module([], [])).body
    names = [each.name for each in statements if isinstance(each, _DEFINITIONS)]
    idle = (*_DEFINITIONS, ast.Import, ast.ImportFrom)
    rest = "\n".join(ast.unparse(each) for each in statements if not isinstance(each, idle))
    calls = "|".join([r"assert\b", r"(main|globals|run\w*)\(", *(rf"{e}\b" for e in names)])
    has_tests = any(re.search("^test|Test", name) for name in names)
    return has_tests and not re.search(rf"\b({calls})", rest)


def _skipped(output: str) -> int:
    return sum(int(a or b or 1) for a, b in _SKIPPED.findall(output))


def _passes(output: str) -> Counter[str]:
    """The lines that tell of a pass, without the times and counts that differ from run to run."""
    lines = (line[:200] for line in output.splitlines() if _PASSED.search(line))
    varying = r"\([^()]*\)|\S*\d\S*|(?<=passed).*|={2,}"
    return Counter(" ".join(re.sub(varying, "", line).split()) for line in lines)
