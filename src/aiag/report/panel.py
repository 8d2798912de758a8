"""The choice of a panel, and a saved rule's rulings, in the terminal."""

from collections import Counter

from aiag.audit import PanelChoice, VotingRule
from aiag.audit.rules import RuledItems
from aiag.report.sections import Section, change, print_section, print_sentence, rate, rates
from aiag.wording import counted


def print_panel(choice: PanelChoice) -> None:
    print_sentence(choice.conclusion, "bold")
    candidates = {"Chosen": choice.chosen, "Best single": choice.best_single}
    learnt = choice.rule if choice.rule and choice.rule.kind != "majority" else None
    if len(choice.chosen.agents) > 1:
        candidates["Majority" if learnt else "Most accurate"] = choice.most_accurate
    rows = []
    for label, each in candidates.items():
        judges = ", ".join(each.agents)
        asked = choice.held_out.asked if label == "Chosen" else len(each.agents)
        figures = rates(each, "where_chosen", "held_out", "certified", "coverage")
        judges = f"all {len(each.agents)}" if learnt and len(each.agents) > 1 else judges
        rows.append((label, judges, *figures, f"{asked if each.cost is None else each.cost:.4g}"))
    spent = "Judges asked" if choice.chosen.cost is None else "Cost"
    header = ("", "Judges", "Where chosen", "Held out", "Certified", "Rules on", spent)
    remark = (
        f"Chosen on {choice.choosing_items:,} items and judged on {choice.held_out_items:,} others "
        f"(seed {choice.seed}), with {choice.left_out:,} left out as unlabelled."
    )
    if choice.held_out.ruled:
        excess = change(choice.difference, choice.difference_interval)
        remark += f" Where both rule, the chosen minus the best single judge is {excess} points."
    if not choice.exhaustive:
        remark += " There were too many panels to try all, so a better one may exist."
    print_section(Section("How often the vote fails", header, rows, remark, names=2))
    if learnt:
        print_section(_weights(learnt).first(15))
    for note in choice.notes:
        print_sentence(f"- {note}")


def _weights(rule: VotingRule) -> Section:
    weights = dict(zip(rule.agents, rule.stages[-1].weights, strict=True))
    if rule.kind == "weighted":
        weights = dict(sorted(weights.items(), key=lambda pair: -abs(pair[1])))
    remark = ""
    if against := sum(weight < 0 for weight in weights.values()):
        remark = (
            f"The rule bets against {counted(against, 'judge')} with a negative weight. That holds "
            "only while they stay wrong on items like these: try it on another table."
        )
    title = "Weights, largest first" if rule.kind == "weighted" else "Weights, in the order asked"
    rows = [(name, f"{weight:+.2f}") for name, weight in weights.items()]
    return Section(title, ("Judge", "Weight"), rows, remark)


def print_rulings(ruled: RuledItems) -> None:
    answers = Counter(ruling.answer for ruling in ruled.rulings if ruling.answer is not None)
    tally = "".join(f", {count:,} ruled {answer!r}" for answer, count in answers.most_common())
    items = counted(len(ruled.rulings), "item")
    print_sentence(f"Of {items}: {len(ruled.to_person):,} for a person{tally}.", "bold")
    for warning in ruled.warnings:
        print_sentence(f"Warning: {warning}", "yellow")
    rows = [(r.item, r.answer, rate(r.probability)) for r in ruled.rulings if r.answer is not None]
    if rows:
        print_section(
            Section("Rulings", ("Item", "Answer", "Probability"), rows, names=2).first(15)
        )
    if ruled.to_person:
        print_section(Section("For a person", (), ()))
    for item in ruled.to_person:
        print_sentence(item)
