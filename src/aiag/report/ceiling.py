"""The worst case of a vote, in the terminal."""

from aiag.audit import Ceiling, SmallestPanel
from aiag.report.sections import Section, number, print_section, print_sentence, rate
from aiag.wording import counted


def print_ceiling(result: Ceiling, target: float | None = None) -> None:
    print_sentence(
        f"A majority of {result.votes:,} can fail on up to {rate(result.ceiling)} of items. "
        f"Independent members would fail on {rate(result.independent)}.",
        "bold",
    )
    if target is not None:
        verb = "meets" if result.meets(target) else "misses"
        print_sentence(f"That {verb} the target of {100 * target:g}%.", "bold")
    _print_figures(result)


def print_smallest_panel(result: SmallestPanel) -> None:
    target, panel = f"{100 * result.target:g}%", result.panel
    if result.votes:
        verdict = f"The smallest panel sure to meet {target} has {counted(result.votes, 'vote')}."
    else:
        sizes = "any size" if result.impossible else f"up to {result.searched_up_to:,} votes"
        verdict = (
            f"No panel of {sizes} is sure to meet {target}. With {counted(panel.votes, 'vote')} "
            f"the worst case is {rate(panel.ceiling)}."
        )
    if result.independent_votes:
        verdict += f" Independent members would need {result.independent_votes:,}."
    print_sentence(verdict, "bold")
    _print_figures(panel)


def _print_figures(result: Ceiling) -> None:
    worth = result.effective_votes
    rows = [
        ("Ceiling", rate(result.ceiling), "the exact worst case; a tie fails"),
        ("Independent", rate(result.independent), f"Chernoff bound {rate(result.chernoff)}"),
        ("Cantelli limit", rate(result.cantelli_limit), "for an endless panel; no bound here"),
        ("Effective votes", "no limit" if worth is None else number(worth, digits=1), ""),
    ]
    moments = f"error rate {100 * result.error_rate:g}%, correlation {result.correlation:g}"
    title = f"{counted(result.votes, 'vote')}, {moments}"
    print_section(Section(title, ("", "", ""), rows, names=3))
    attack = [(f"{step.wrong:,}", rate(step.share)) for step in result.attack]
    print_section(Section("The errors that reach the ceiling", ("Members wrong", "Items"), attack))
