"""Models, panels, people and functions in the seats.

Each seat has an ordinary run in a folder named after its role, with one move for each row that it
is asked about. The runs share one budget, and one set of Ray workers.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aiag.actions.classify import CLASSIFY, favourite
from aiag.core.identity import has_person
from aiag.core.player import require_actions
from aiag.core.result import Result
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import NoAnswerError
from aiag.games.game import Game
from aiag.models import Usage
from aiag.protocols.debate import Debate
from aiag.records import digest
from aiag.runs.claims import Claim
from aiag.runs.folder import usage_by_model
from aiag.runs.limits import Limits, Throttle
from aiag.runs.results import Progress
from aiag.runs.runner import Runner, served
from aiag.runs.staging import register
from aiag.runs.store import Store, writing
from aiag.verify.answers import EMPTY, Codes
from aiag.verify.debate import Labels
from aiag.verify.table import QuestionTable

OnProgress = Callable[[str, Progress], None]


class RowResult(Result):
    choice: int | None = None
    probabilities: tuple[float, ...] = ()
    label: str | None = None

    @property
    def decision(self) -> int | None:
        return self.choice

    def summarise(self) -> tuple[str, str]:
        return f"The answer is {self.label}." if self.label else "The answers tied.", ""


class AnswerRow(Debate[RowResult]):
    """One player answers one question."""

    protocol = "verify"
    result_type = RowResult

    def __init__(self, role: str, player: Any, answers: Sequence[str]) -> None:
        self._role, self._action = role, CLASSIFY.among(answers)
        self.roles = {role: (self._action,)}
        super().__init__(player, game=Game())
        require_actions(self.players[role], role, [self._action])
        self._answers = digest(repr(self._action.terms["answers"]))

    async def play(self, table: Table) -> None:
        ruling = await table.ask(self._role, self._action, question=table.claim)
        table.record(probabilities=ruling.probabilities)
        if (choice := favourite(ruling)) is not None:
            table.record(choice=choice, label=self._action.terms["answers"][choice])

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        return {"answers": self._answers}


class Seat:
    """One role's run. As a `Judge` it replays its stored rulings, so it has no `earlier` ones."""

    def __init__(
        self,
        debate: AnswerRow,
        store: Store,
        table: QuestionTable,
        throttle: Throttle,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self._debate, self._store, self._table, self._throttle = debate, store, table, throttle
        self._progress = progress
        self._runner: Runner | None = None
        self.earlier: dict[int, int] = {}
        self.problem: str | None = None
        """Why it last gave no answer."""

    async def answer_all(self, claimed: Codes | None, *, is_committed: bool) -> Labels:
        """Answer every row. Once the rows are drawn, one that failed is not tried again."""
        rows = range(len(self._table))
        register(self._store, self._debate, 0, map(self._claim, rows))
        for _ in range(0 if is_committed else 2):  # A row that fails twice has no answer.
            await self._play(self._store.unfinished())
        codes, support = np.full(len(rows), EMPTY, np.int32), np.full(len(rows), 0.5)
        for row in rows:
            codes[row], probabilities = self._stored_answer(row)
            if probabilities and claimed is not None:
                support[row] = probabilities[claimed[row]]
        if (codes == EMPTY).all():
            raise NoAnswerError(f"the {self._store.folder.name} answered no row: {self.problem}")
        return Labels(codes, None if claimed is None else support)

    async def rule(self, needed: Sequence[int]) -> int:
        claim = self._claim(needed[0])
        register(self._store, self._debate, 0, [claim], keep_others=True)
        position, result, _ = self._store.find(str(claim.id))
        if result is None:
            await self._play([position])
        return self._stored_answer(needed[0])[0]

    def _claim(self, row: int) -> Claim:
        return Claim(id=self._table.ids[row], claim=self._table.question(row))

    async def _play(self, positions: Sequence[int]) -> None:
        options: Any = {"progress": self._progress}
        self._runner = self._runner or Runner(self._debate, self._store, 0, self._throttle, options)
        await self._runner.play(positions)
        if stopped_by := self._throttle.stopped_by:
            raise NoAnswerError(str(stopped_by).rstrip(".")) from stopped_by

    def _stored_answer(self, row: int) -> tuple[int, Sequence[float]]:
        _, result, error = self._store.find(self._table.ids[row])
        if result is None or result["choice"] is None:
            self.problem = error if result is None else result.cause or "its answers tied"
            return EMPTY, ()
        return result["choice"], result["probabilities"]


class Seats(dict[str, Seat]):
    """By role."""

    usage: dict[str, Usage]
    """All that the folder has spent, by model."""


@asynccontextmanager
async def seated(
    debates: Mapping[str, AnswerRow],
    table: QuestionTable,
    folder: Path,
    limits: Limits,
    options: Mapping[str, Any],
) -> AsyncIterator[Seats]:
    seats = Seats()
    seats.usage = {}
    if not debates:
        yield seats
        return
    async with AsyncExitStack() as stack:
        stores = {role: stack.enter_context(writing(folder / role)) for role in debates}
        remote, concurrency = await stack.enter_async_context(served([*debates.values()], options))
        identities = [debate.identity() for debate in remote]
        limits.check_prices(identities)
        for store in stores.values():
            for model, used in usage_by_model(store.db).items() if store.has_run else ():
                seats.usage[model] = seats.usage.get(model, Usage()) + used
        throttle = Throttle(limits, concurrency, seats.usage)
        progress = None if has_person(identities) else options.get("progress")
        for role, debate in zip(debates, remote, strict=True):
            seats[role] = Seat(
                debate, stores[role], table, throttle, progress and partial(progress, role)
            )
        yield seats
