"""The panel of two reviewers and a judge, and the review of any text."""

from os import PathLike
from typing import Any, Unpack

from aiag.core.player import require_actions
from aiag.errors import InputError, NoAnswerError
from aiag.models import LM, Usage
from aiag.review.exchange import ROUNDS, Discussion, ReviewDebate, unfinished
from aiag.review.reviewer import ModelReviewer, as_reviewer, family_warnings, name_of
from aiag.review.transcript import Checker, Reviewer, ReviewJudge
from aiag.review.verdict import Review, decide_by_checks, overruled
from aiag.runs.claims import Claim
from aiag.runs.runner import LimitOptions, play_stored
from aiag.subjects import Change
from aiag.sync import run_sync


class ReviewPanel:
    """Two reviewers and a judge. Each is an `LM`, a model's name, or a plain object.

    With a folder `out`, a review is stored there as a run, keeps to the `limits`, and resumes.
    """

    def __init__(
        self,
        first: LM | str | Reviewer,
        second: LM | str | Reviewer,
        judge: LM | str | ReviewJudge,
        *,
        rounds: int = 2,
        seed: int = 0,
        out: str | PathLike[str] | None = None,
        **limits: Unpack[LimitOptions],
    ) -> None:
        models = {name: LM(name) for name in (first, second, judge) if isinstance(name, str)}
        self.first, self.second, self.judge = (
            models[player] if isinstance(player, str) else player
            for player in (first, second, judge)
        )
        self.rounds, self.seed = ROUNDS.checked("rounds", rounds), seed
        self._out, self._limits = out, limits
        for player, (role, actions) in zip(
            self._players(), ReviewDebate.roles.items(), strict=True
        ):
            require_actions(player, role, actions)

    def _players(self) -> list[Any]:
        return [as_reviewer(each, self.seed) for each in (self.first, self.second, self.judge)]

    async def _discuss(
        self, change: Change, checker: Checker | None, optional: bool = False
    ) -> tuple[Discussion, dict[str, Any]]:
        """With `optional`, the verdict can do without the models, so their outage is a warning."""
        players = dict(zip(ReviewDebate.roles, self._players(), strict=True))
        debate = ReviewDebate([*players.values()], self.rounds, checker, optional)
        debate.seed, claim = self.seed, Claim(claim=change.check())
        try:
            discussion = await play_stored(debate, claim, self._out, **self._limits)
        except NoAnswerError as error:
            if not optional:
                raise
            nothing: dict[str, Any] = {
                "status": "unresolved",
                "seed": self.seed,
                "transcript": (),
                "cost": {},
            }
            discussion = Discussion(claim=change.question, lapses=(unfinished(error),), **nothing)
        return discussion, {
            "seats": {role: name_of(player) for role, player in players.items()},
            "first_reads": [turn for turn in discussion.turns if turn.round == 0],
            "exchange": [turn for turn in discussion.turns if turn.round > 0],
            "premises": [premise for premise in discussion.premises if not premise.disputed],
            "disputed": [premise for premise in discussion.premises if premise.disputed],
            "ruling": discussion.ruling,
            "warnings": [*discussion.lapses, *family_warnings(*players.values())],
            "cost": {
                role: cost.model_dump(include={*Usage.model_fields})
                for role, cost in discussion.cost.items()
                if isinstance(players[role], ModelReviewer)
            },
        }


def review_text(
    text: str,
    question: str,
    panel: ReviewPanel,
    *,
    checker: Checker | None = None,
    name: str = "text",
) -> Review:
    """Review a diff, a plan or any other text. Only a checker can settle its premises."""
    return run_sync(areview_text(text, question, panel, checker=checker, name=name))


async def areview_text(
    text: str,
    question: str,
    panel: ReviewPanel,
    *,
    checker: Checker | None = None,
    name: str = "text",
) -> Review:
    if not (text.strip() and question.strip()):
        raise InputError(f"There is nothing to review: {name} or the question is empty.")
    discussion, debated = await panel._discuss(Change(text=text, question=question), checker)
    verdict, basis = decide_by_checks(discussion)
    debated["overruled"] = overruled(discussion, verdict, basis)
    return Review(verdict=verdict, basis=basis, files=(name,), **debated)
