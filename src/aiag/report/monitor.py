"""A monitor's state, in the terminal."""

from aiag.audit import MonitorState
from aiag.audit.intervals import clopper_pearson
from aiag.report.sections import print_sentence, rate
from aiag.wording import counted


def print_monitor(state: MonitorState, *, skipped: int, unscored: int) -> None:
    budget = f"{100 * state.budget:g}%"
    if state.alarmed_at is None:
        print_sentence(f"No alarm: nothing shows failures above the budget of {budget}.", "bold")
    else:
        cause = f"failures came more often than the budget of {budget} allows"
        print_sentence(f"ALARM at item {state.alarmed_at:,}: {cause}.", "bold red")
    if state.items:
        share = rate(state.failures / state.items, clopper_pearson(state.failures, state.items))
        print_sentence(f"{state.failures:,} of {counted(state.items, 'item')} failed: {share}.")
    else:
        print_sentence("No item has been checked yet.")
    print_sentence(f"The evidence is {state.evidence:.3g}; the alarm is at {1 / state.alpha:g}.")
    if skipped or unscored:
        print_sentence(f"Not counted now: {skipped:,} counted before, {unscored:,} unscored.")
