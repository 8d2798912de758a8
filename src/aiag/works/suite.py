"""Run a test command in a sandbox, and read from its JUnit report what each test did."""

import ast
import re
import shlex
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from aiag.sandbox import Limits, Run, Sandbox
from aiag.works.outcomes import Failure, shortened

NO_NETWORK = re.compile("Network is unreachable|failure in name resolution|EAI_AGAIN|ENOTFOUND")

_REPORT = ".aiag-junit.xml"
# The report's path is a pipe, so that a second run of the tests adds to the first one's report.
# As in CI, the command fails if any of its steps does.
_SCRIPT = r"""
rm -f {report}; report="$PWD/{report}"; export AIAG_JUNIT="$(mktemp -d)/junit.xml"
export PYTEST_ADDOPTS="--junitxml=$AIAG_JUNIT -o junit_family=xunit1"
PYTEST_ADDOPTS="$PYTEST_ADDOPTS --continue-on-collection-errors"
mkfifo "$AIAG_JUNIT"; exec 8<>"$AIAG_JUNIT" 9<"$AIAG_JUNIT"
cat <&9 >"$report" 8>&- &
shell="sh -e"; command -v bash >/dev/null && shell="bash -eo pipefail"
$shell -c {command} 8>&- 9<&-
status=$?; exec 8>&-; wait
[ -f "$AIAG_JUNIT" ] && cat "$AIAG_JUNIT" >>"$report"
exit $status
"""


@dataclass(frozen=True)
class Results:
    run: Run
    passed: frozenset[str]
    failed: Mapping[str, Failure]
    """By name. These are all empty unless the command wrote a JUnit report."""
    skipped: frozenset[str]
    expected_to_fail: Mapping[str, Failure]
    """Those of the skipped that ran, and failed."""

    @property
    def summary(self) -> str:
        if self.run.stopped:
            return f"It was stopped: {self.run.stopped}."
        return f"Exit status {self.run.status}. {shortened(self.run.output, 800)}"


def run_suite(sandbox: Sandbox, command: str, limits: Limits) -> Results:
    run = sandbox.run(_SCRIPT.format(report=_REPORT, command=shlex.quote(command)), limits)
    reports = re.sub(r"\ufeff?<\?xml .*?\?>", "", sandbox.read(_REPORT) or "")
    passed, skipped, expected_to_fail = set(), set(), {}
    failed: dict[str, Failure] = {}

    def failure(case: ElementTree.Element, name: str, actual: str) -> Failure:
        source = sandbox.read(case.get("file", "")) or ""
        return Failure(check=_source_of(case.get("name", ""), source) or name, actual=actual)

    with suppress(ElementTree.ParseError):
        for case in ElementTree.fromstring(f"<all>{reports}</all>").iter("testcase"):
            name = ".".join(filter(None, [case.get("classname"), case.get("name")]))
            if problems := [*case.iter("failure"), *case.iter("error")]:
                earlier = f"{failed[name].actual}\n" if name in failed else ""  # Names can repeat.
                failed[name] = failure(case, name, shortened(earlier + _message(problems[0]), 2000))
            elif (skip := case.find("skipped")) is None:
                passed.add(name)
            else:
                skipped.add(name)
                if skip.get("type") == "pytest.xfail":
                    expected_to_fail[name] = failure(case, name, "It fails, and is marked xfail.")
    passed -= failed.keys()
    return Results(run, frozenset(passed), failed, frozenset(skipped - passed), expected_to_fail)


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
