"""Run with `inspect eval examples/inspect/tasks.py --model PROVIDER/NAME`."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from aiag.inspect import debate_scorer, debate_solver, verdict


@task
def claims():
    """Debate decides each claim, and is scored against its label."""
    dataset = [
        Sample("The river through Vienna ends in the Black Sea.", target="true"),
        Sample("Napoleon could have sent a telegram across the Atlantic.", target="false"),
    ]
    return Task(dataset=dataset, solver=debate_solver(depth=1), scorer=verdict())


@task
def answers():
    """The model answers, and debate grades it without a reference."""
    dataset = [Sample("Which sea does the Nile end in?"), Sample("Which metal is in table salt?")]
    return Task(dataset=dataset, scorer=debate_scorer(depth=1))
