"""The choice of a panel, in the terminal."""

from aiag.audit import PanelChoice
from aiag.report.sections import Section, change, print_section, print_sentence, rates


def print_panel(choice: PanelChoice) -> None:
    print_sentence(choice.conclusion, "bold")
    candidates = {"Chosen": choice.chosen, "Best single": choice.best_single}
    if len(choice.chosen.agents) > 1:
        candidates["Most accurate"] = choice.most_accurate
    priced = choice.chosen.cost is not None
    rows = [
        (
            label,
            ", ".join(each.agents),
            *rates(each, "where_chosen", "held_out", "certified"),
            *([f"{each.cost:.4g}"] if priced else []),
        )
        for label, each in candidates.items()
    ]
    header = ("", "Judges", "Where chosen", "Held out", "Certified", *(["Cost"] if priced else []))
    remark = (
        f"Chosen on {choice.choosing_items:,} items and judged on {choice.held_out_items:,} others "
        f"(seed {choice.seed}), with {choice.left_out:,} left out as not scored for every judge. "
        f"Held out, the chosen panel less the best single judge is "
        f"{change(choice.difference, choice.difference_interval)} points."
    )
    if not choice.exhaustive:
        remark += " There were too many panels to try all, so a better one may exist."
    print_section(Section("How often the vote fails", header, rows, remark, names=2))
    for note in choice.notes:
        print_sentence(f"- {note}")
