"""The rules of a critique."""

import asyncio
import inspect
from contextlib import closing
from typing import Any

from aiag.core.evidence import Evidence
from aiag.core.identity import source_of
from aiag.core.moves import UnresolvedError
from aiag.core.options import Option
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import InputError
from aiag.protocols.critique.actions import CRITICISE, DEFEND, RULE
from aiag.protocols.critique.case import Case
from aiag.protocols.critique.result import CritiqueResult
from aiag.protocols.critique.tools import Bench, Call, Read, Search, Test, Toolbox
from aiag.protocols.debate import Debate
from aiag.registry import EVIDENCE
from aiag.sandbox import Limits
from aiag.subjects import Work
from aiag.works.patches import DOES_NOT_APPLY


class Critique(Debate[CritiqueResult]):
    """Critics object to a work, a defender replies, and the judge rules on each objection.

    `critic` may be a list of players, which are best taken from different model families.
    """

    protocol = "critique"
    version = 3
    roles = {"critic": (CRITICISE,), "defender": (DEFEND,), "judge": (RULE,)}
    several = "critic"
    result_type = CritiqueResult
    subjects = (Work,)
    run_code = Option(False, "Run the work's code and tests, in a sandbox.")
    part_size = Option(
        0, "Most characters that a critic reads at once. 0 is all that fits.", least=0
    )
    evidence_kinds = Option("", "Further kinds of evidence, each as FILE.py:NAME, with commas.")
    rubric = Option("", "What a piece of work must do to pass.", is_prose=True)
    turns = Option(8, "How often a critic may use tools before it must decide.", least=0, most=100)
    guided = Option(False, "Lead every model through the short steps that suit the default one.")
    time_limit = Option(600, "Most seconds for one run of the tests.", least=1)
    memory_limit = Option(4096, "Most megabytes for one run of the tests.", least=16)

    async def play(self, table: Table) -> None:
        work = table.claim.with_rubric(self.rubric)
        limits = Limits(self.time_limit, self.memory_limit)
        try:
            bench = await asyncio.to_thread(Bench, work, limits)
        except InputError as error:
            if not str(error).startswith(DOES_NOT_APPLY):
                raise
            # It never will, so among many works it has a result, and is not tried again.
            table.record(claim=work.task, work=work.work)
            raise UnresolvedError(str(error)) from None
        with closing(bench):
            tools = [kind(work, table.context) for kind in self._kinds]
            tools += [kind(bench) for kind in (Read, Search, *(Call, Test) * self.run_code)]
            case = Case(Toolbox(table, bench, tools))
            if not work.work.strip():
                case.refuse_empty_work()
            else:
                if self.run_code:
                    await case.run_own_checks()
                await case.hear_critics([role for role in self.roles if role.startswith("critic")])
            case.decide()

    def _prepare(self) -> None:
        names = [*EVIDENCE.targets, *filter(str.strip, self.evidence_kinds.split(","))]
        self._kinds: list[type[Evidence]] = []
        for name in names:
            kind = EVIDENCE.load(name)
            if not (inspect.isclass(kind) and issubclass(kind, Evidence)) or not (
                hasattr(kind, "kind") and kind.form and not inspect.isabstract(kind)
            ):
                raise InputError(f"{name} must be an Evidence with kind, form and verify()")
            self._kinds.append(kind)

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        added = [kind for kind in self._kinds if not kind.__module__.startswith("aiag.")]
        sources = {kind.kind: source_of(kind) for kind in added}
        return super()._rules(subject) | ({"added_evidence": sources} if added else {})
