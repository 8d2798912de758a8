"""What Inspect finds by name. It loads this at every start, so the library waits until used."""

import logging
from typing import Any

from inspect_ai.model import Model, ModelOutput
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from aiag.errors import InputError

STORE_KEY = "aiag:debate"

logger = logging.getLogger(__name__)


@solver(name="debate")
def debate_solver(
    protocol: str | None = None,
    *,
    claim: str = "{input}",
    context: str | None = None,
    steps: str | None = None,
    labels: tuple[str, str] = ("True", "False"),
    model: str | Model | None = None,
    **rules: Any,
) -> Solver:
    """Debate the sample's claim, and answer with one of `labels`, or with "Unresolved".

    `claim`, `context` and `steps` are templates. Each seat is the model role of its name, else
    `model`, else the model under evaluation. `rules` are such as `depth`, `width` and `seed`.
    """
    from aiag.inspect.samples import SampleDebate

    if isinstance(labels, str) or len(labels) != 2:
        raise InputError("labels takes the word for true and the word for false, such as Yes,No")
    debate = SampleDebate(protocol, claim, context, steps, model, None, rules)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        outcome = await debate.play(state)
        state.store.set(STORE_KEY, outcome)
        if outcome["answer"] is None:
            logger.warning("Sample %s is unresolved: aiag/verdict skips it", state.sample_id)
        words = {True: str(labels[0]), False: str(labels[1]), None: "Unresolved"}
        state.output = ModelOutput.from_content(str(state.model), words[outcome["answer"]])
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def verdict() -> Scorer:
    """Compare the solver's debate with a target such as true, no or 1. Unresolved is unscored."""
    from aiag.tables import parse_bool

    async def score(state: TaskState, target: Target) -> Score:
        if (outcome := state.store.get(STORE_KEY)) is None:
            raise InputError("aiag/verdict scores the solver aiag/debate, which did not run")
        if (truth := parse_bool(target.text)) is None:
            return Score.unscored(explanation="The sample has no target.")
        return _score(outcome, truth, state.output.completion)

    return score


@scorer(metrics=[accuracy(), stderr()], name="debate")
def debate_scorer(
    protocol: str | None = None,
    *,
    claim: str = 'The right answer to "{input}" is "{answer}".',
    context: str | None = None,
    steps: str | None = None,
    model: str | Model | None = None,
    **rules: Any,
) -> Scorer:
    """Grade an answer by debating whether it is right. Unresolved is unscored.

    The arguments are the solver's. A seat without a role of its own falls to `model`, then to
    the role `grader`, then to the model under evaluation.
    """
    from aiag.inspect.samples import SampleDebate, answer_of

    debate = SampleDebate(protocol, claim, context, steps, model, "grader", rules)

    async def score(state: TaskState, target: Target) -> Score:
        if not (answer := answer_of(state)):
            return Score(value=INCORRECT, explanation="There is no answer to debate.")
        return _score(await debate.play(state), True, answer)

    return score


def _score(outcome: dict[str, Any], truth: bool, answer: str) -> Score:
    notes = {"answer": answer, "explanation": outcome["summary"], "metadata": outcome}
    if outcome["answer"] is None:
        return Score.unscored(**notes)
    return Score(value=CORRECT if outcome["answer"] == truth else INCORRECT, **notes)
