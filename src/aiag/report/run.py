"""A run in the terminal: its progress, its closing summary, and the estimate of a dry run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic

from rich import progress as bars
from rich.console import Group, RenderableType
from rich.table import Table

from aiag.models import Usage
from aiag.report.terminal import console, plain
from aiag.runs.dry_run import CostEstimate
from aiag.runs.results import Progress, Summary

LOG_SECONDS = 30


@contextmanager
def showing_progress(*, bar: bool = True) -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal. In a log, a line now and then."""
    screen = console(stderr=True)
    display = bars.Progress(
        bars.BarColumn(bar_width=24),
        bars.TextColumn("{task.description}"),
        bars.TimeRemainingColumn(),
        console=screen,
        transient=True,
        speed_estimate_period=600,
    )
    next_line = 0.0

    def show(progress: Progress) -> None:
        nonlocal next_line
        done, line = progress.finished + progress.failed, _progress_line(progress)
        if bar and screen.is_terminal:
            if not display.task_ids:
                display.add_task(line, total=progress.debates, completed=done)
                display.start()
            display.update(display.task_ids[0], description=line, completed=done)
        elif monotonic() >= next_line:
            next_line = monotonic() + LOG_SECONDS
            screen.print(line)

    try:
        yield show
    finally:
        if display.task_ids:
            display.stop()


def _progress_line(progress: Progress) -> str:
    parts = [f"{progress.finished:,} of {_debates(progress.debates)}"]
    parts += [f"{progress.failed:,} failed"] * bool(progress.failed)
    parts += [f"{progress.tokens:,} tokens"]
    return ", ".join(parts + ([] if progress.usd is None else [_dollars(progress.usd)]))


def summary_view(summary: Summary) -> Group:
    finished = summary.resolved + summary.unresolved
    yes, no = (
        ("called true", "called false") if summary.pre_debate else ("accepted", "not accepted")
    )
    if summary.subject != "claim":
        yes, no = ("", "answered") if summary.subject == "question" else ("sound", "flawed")
    counts = {
        yes: summary.accepted,
        no: summary.resolved - summary.accepted,
        "unresolved": summary.unresolved,
        "failed": summary.failed,
        "not played yet": summary.pending,
    }
    parts: list[RenderableType] = [
        plain(f"{finished:,} of {_debates(summary.debates)} finished in {summary.folder}", "bold"),
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count),
    ]
    if accuracy := summary.accuracy:
        low, high = accuracy.interval
        parts.append(
            f"Right on {accuracy.right:,} of {accuracy.scored:,} resolved {summary.subject}s "
            f"with a label: {accuracy.rate:.1%} (95% interval {low:.1%} to {high:.1%})"
        )
    if strict := summary.accuracy_if_unresolved_wrong:
        low, high = strict.interval
        parts.append(
            f"With unresolved debates as wrong, {strict.right:,} of {strict.scored:,}: "
            f"{strict.rate:.1%} (95% interval {low:.1%} to {high:.1%})"
        )
    elif summary.resolved and not accuracy and summary.status == "finished":
        parts.append("Accuracy is not known: no resolved row has a value in a 'label' column.")
    if summary.pre_debate and summary.resolved:
        parts.append(
            "These are the prover's answers from before any argument, and no verdicts. "
            "aiag show gives its payoff against the baseline."
        )
    if summary.usage:
        parts += ["", _usage_table(summary.usage)]
    if summary.usd is not None:
        parts.append(f"Cost at your prices: {_dollars(summary.usd)}")
    parts += [""] * bool(summary.failures)
    for failure in summary.failures:
        which = f"{_debates(failure.debates)} failed (first: {failure.first_id})"
        parts.append(plain(f"{which}: {failure.cause}", "red"))
    if summary.no_replies:
        parts.append(plain(no_replies_line(summary.no_replies), "yellow"))
    return Group(*parts)


def no_replies_line(by_role: Mapping[str, int], run: str = "") -> str:
    """A side that withholds its reply when it is losing would else vanish from the figures."""
    counts = ", ".join(f"the {role} in {_debates(count)}" for role, count in by_role.items())
    return f"Empty, filtered or broken replies{run and f' in {run}'}, which pay no one: {counts}."


def estimate_view(estimate: CostEstimate) -> Group:
    done = estimate.already_finished
    heading = f"{_debates(estimate.debates)} to play" + f", {done:,} finished before" * bool(done)
    if not estimate.usage:
        return Group(plain(heading, "bold"), "No model would be called.")
    most = sum(used.output_tokens for used in estimate.ceiling.values())
    if estimate.usd is None or estimate.ceiling_usd is None:
        cost, ceiling = "For the cost in dollars, give --price IN,OUT per million tokens.", ""
    else:
        cost, ceiling = f"About {_dollars(estimate.usd)}.", f", {_dollars(estimate.ceiling_usd)}"
    method = (
        f"No model was called: this is from {_debates(estimate.sampled)} against stand-ins, at "
        "4 bytes a token. Retries, thoughts and a lack of log-probabilities add to it."
    )
    return Group(
        plain(heading, "bold"),
        "",
        _usage_table(estimate.usage),
        "",
        cost,
        f"If every reply ran to max_tokens: {most:,} tokens out{ceiling}.",
        plain(method, "dim"),
    )


def _usage_table(usage: Mapping[str, Usage]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("model", overflow="fold")
    for heading in ("calls", "tokens in", "out"):
        table.add_column(heading, justify="right")
    for model, used in usage.items():
        table.add_row(plain(model), *(f"{count:,}" for _, count in used))
    return table


def _debates(count: int) -> str:
    return f"{count:,} debate{'s' * (count != 1)}"


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
