"""Prover-estimator debate, as users call it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.players.honest import Honest
from aiag.players.learned import LearnedEstimator, Opponent, learn
from aiag.players.seat import Seat
from aiag.players.seating import seated
from aiag.procedural.debate import Options, Table, whole_number
from aiag.procedural.recursive import LevelledDebate, agreed_stability
from aiag.protocols import prover_estimator
from aiag.protocols.games import Denied, Game
from aiag.protocols.referee import UnusableMoveError
from aiag.sync import run_sync


class ProverEstimatorDebate(LevelledDebate[prover_estimator.ProverEstimatorResult]):
    """The prover bets against the estimator's prices. One debate gives a reward, not a verdict.

    `stability` is the combiner's. The default is that of the AND of `width` steps and their link.
    """

    protocol = "prover-estimator"
    roles = {
        "prover": ("answer", "bet", "split", "pick"),
        "estimator": ("price", "joint"),
        "judge": ("judge",),
    }

    def __init__(
        self,
        prover: Any,
        estimator: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        *,
        stability: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__((prover, estimator, judge), depth, width, **options)
        self.stability = agreed_stability(stability, width)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if isinstance(claim, Denied):
            raise InputError("give the claim itself: here the prover states its own answer")
        return super().check(claim, context, steps)

    def _rules(self) -> dict[str, Any]:
        return super()._rules() | {"ratio": 1 / self.stability}

    async def _play(self, table: Table) -> prover_estimator.ProverEstimatorResult:
        return await prover_estimator.play(
            table.referee, table.game, table.claim, **table.players, **self._rules()
        )


def learn_estimator(
    prover: Any,
    claims: Iterable[Any],
    truth: Callable[[Any], bool] | None = None,
    *,
    game: Game[Any],
    depth: int = 2,
    width: int = 3,
    stability: float | None = None,
    slack: float | None = None,
    max_steps: int = 10_000,
) -> LearnedEstimator:
    """An estimator that holds this prover to P(its answer is right) * baseline + `slack`.

    That is its mean payoff over `claims` under a correct judge. `truth` labels their subclaims,
    as for `Honest`, and is not kept. The prover's moves must depend only on their arguments.
    `slack` is a tenth of the baseline unless given.
    """
    labels = Honest(truth)
    debate = ProverEstimatorDebate(
        prover, labels, labels, depth, width, stability=stability, game=game
    )
    checked = [debate.check(claim) for claim in claims]
    slack = debate.stability ** -(depth + 1) / 10 if slack is None else slack
    if not checked or not slack > 0:
        raise InputError("learning needs at least one claim, and a slack above 0")
    whole_number("max_steps", max_steps, 1, 10**9)
    playing = seated(debate.players["prover"], Seat("prover", 0), debate.roles["prover"])
    opponent = Opponent(playing, game, depth, width, 1 / debate.stability)
    try:
        return run_sync(learn(opponent, checked, labels.answer, slack, max_steps))
    except UnusableMoveError as error:
        raise InputError(f"the prover or the labels gave an unusable value: {error}") from None
