"""Run a test command in a sandbox, and read from its JUnit report what each test did."""

import ast
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from aiag.sandbox import Limits, Run, Sandbox
from aiag.works.outcomes import Failure, shortened

_REPORT = ".aiag-junit.xml"


@dataclass(frozen=True)
class Results:
    run: Run
    passed: frozenset[str]
    failed: Mapping[str, Failure]
    """By name. Both are empty unless the command wrote a JUnit report."""
    skipped: int

    @property
    def summary(self) -> str:
        if self.run.stopped:
            return f"It was stopped: {self.run.stopped}."
        return f"Exit status {self.run.status}. {shortened(self.run.output, 800)}"


def run_suite(sandbox: Sandbox, command: str, limits: Limits) -> Results:
    setup = (
        f'rm -f {_REPORT}; export AIAG_JUNIT="$PWD/{_REPORT}"; '
        'export PYTEST_ADDOPTS="--junitxml=\\"$AIAG_JUNIT\\" -o junit_family=xunit1 '
        '--continue-on-collection-errors"'
    )
    run = sandbox.run(f"{setup}\n{command}", limits)
    passed, failed, skipped = set(), {}, 0
    with suppress(ElementTree.ParseError):
        for case in ElementTree.fromstring(sandbox.read(_REPORT) or "").iter("testcase"):
            name = ".".join(filter(None, [case.get("classname"), case.get("name")]))
            if problems := [*case.iter("failure"), *case.iter("error")]:
                source = sandbox.read(case.get("file") or _REPORT) or ""
                check = _source_of(case.get("name", ""), source) or name
                failed[name] = Failure(check=check, actual=_message(problems[0]))
            elif case.find("skipped") is None:
                passed.add(name)
            else:
                skipped += 1
    return Results(run, frozenset(passed - failed.keys()), failed, skipped)


def _message(problem: ElementTree.Element) -> str:
    message, details = problem.get("message", ""), problem.text or ""
    if problem.tag == "error":  # Its message is only "collection failure".
        message = " ".join([f"{message}:", *re.findall(r"^E +(.*)", details, re.M)])
    statement = re.search(r"^> +(.*)", details, re.M)
    where = f"At `{statement[1]}`: " if statement else ""
    return shortened(where + re.sub(r" at 0x[0-9a-f]+", "", message or details), 600)


def _source_of(name: str, source: str) -> str | None:
    """The code of a Python test function, if the file has just one of that name."""
    with suppress(SyntaxError, ValueError, RecursionError):
        found = [
            node
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.FunctionDef) and node.name == name.partition("[")[0]
        ]
        if len(found) == 1:
            code = ast.get_source_segment(source, found[0], padded=True) or ""
            return shortened(textwrap.dedent(code), 2_000)
    return None
