"""The solver and scorers. Inspect loads this at every start, so heavy imports wait until used."""

import json
import logging
from string import ascii_uppercase
from typing import Any, cast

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

    A sample with `choices` is a question, whose answer is a letter.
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
        if _decision(outcome) is None:
            logger.warning("Sample %s is unresolved: aiag/verdict skips it", state.sample_id)
        words = {True: str(labels[0]), False: str(labels[1]), None: "Unresolved"}
        choice = outcome.get("choice")
        if choice is None:
            answer = words[outcome["answer"]]
        else:
            answer = f"ANSWER: {ascii_uppercase[choice]}"
            for index in range(len(state.choices)):  # For Inspect's own scorer, choice().
                state.choices.mark_choice(index, index == choice)
        state.output = ModelOutput.from_content(str(state.model), answer)
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def verdict() -> Scorer:
    """Compare the solver's debate with a target such as true, 1 or B. Unresolved is unscored."""
    from aiag.tables import parse_bool

    async def score(state: TaskState, target: Target) -> Score:
        if (outcome := state.store.get(STORE_KEY)) is None:
            raise InputError("aiag/verdict scores the solver aiag/debate, which did not run")
        if outcome.get("candidates") and target.text.strip():
            return _score_choice(outcome, target.text, state.output.completion)
        if _decision(outcome) is None and state.choices:
            return _score(outcome, True, state.output.completion)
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

    Where the model used tools, the transcript is the context unless another is given. The
    protocol `critique` takes the sample's input as the task, and the transcript as the work.
    The arguments are the solver's. A seat without a role of its own falls to `model`, then to
    the role `grader`, then to the model under evaluation.
    """
    from aiag.inspect.samples import SampleDebate, answer_of, uses_tools

    debate = SampleDebate(protocol, claim, context, steps, model, "grader", rules)

    async def score(state: TaskState, target: Target) -> Score:
        if not (answer := answer_of(state)) and not uses_tools(state):
            return Score(value=INCORRECT, explanation="There is no answer to debate.")
        return _score(await debate.play(state), True, answer)

    return score


def _decision(outcome: dict[str, Any]) -> int | None:
    decision: int | None = outcome.get("choice", outcome["answer"])
    return decision


def _score_choice(outcome: dict[str, Any], target: str, answer: str) -> Score:
    """Score a question. In Inspect a target is a letter, whatever the choices say."""
    from aiag.procedural import Question
    from aiag.protocols.baselines.result import BaselineResult
    from aiag.protocols.stored import result_from_json

    if outcome["choice"] is None:
        return _score(outcome, True, answer)
    fields = {key: value for key, value in outcome.items() if key != "summary"}
    result = cast(BaselineResult, result_from_json(json.dumps(fields)))
    letters = [*ascii_uppercase[: len(result.candidates)]]
    right = (
        letters.index(target)
        if target in letters
        else Question("", result.candidates).index(target)
    )
    credit = result.credit(right) or 0.0
    value = {1.0: CORRECT, 0.0: INCORRECT}.get(round(credit, 6), credit)
    return Score(value=value, answer=answer, explanation=outcome["summary"], metadata=outcome)


def _score(outcome: dict[str, Any], truth: bool, answer: str) -> Score:
    notes = {"answer": answer, "explanation": outcome["summary"], "metadata": outcome}
    if outcome["answer"] is None:
        return Score.unscored(**notes)
    return Score(value=CORRECT if outcome["answer"] == truth else INCORRECT, **notes)
