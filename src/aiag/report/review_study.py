"""A study of seeded defects in the terminal."""

from collections.abc import Iterator

from aiag.audit.wording import comparison_verdict
from aiag.report.audit import sections
from aiag.report.sections import Section, print_section, print_sentence, rate
from aiag.review.seeded.results import Study


def print_study(study: Study) -> None:
    for configuration in study.configurations:
        if comparison := configuration.audit.comparison:
            print_sentence(comparison_verdict(comparison), "bold")
    for warning in (*study.warnings, *study.cases.notes):
        print_sentence(f"Warning: {warning}", "yellow")
    flawed = len({row.item for row in study.outcomes})
    print_sentence(
        f"{flawed} flawed cases and {len(study.cases.cases) - flawed} controls, at temperature "
        f"{study.temperature:g}. Brackets hold 95% intervals.",
        "dim",
    )
    for section in _sections(study):
        if section.rows:
            print_section(section)


def _sections(study: Study) -> Iterator[Section]:
    for configuration in study.configurations:
        if configuration.audit.comparison:
            yield sections(configuration.audit, missed_items=0)["comparison"]
    yield Section(
        "What the second reviewer adds",
        ("First", "Second", "First missed", "Second missed those", "Second missed overall"),
        [
            (
                pair.first,
                pair.second,
                str(pair.first_missed),
                rate(pair.conditional_miss, pair.conditional_miss_interval),
                rate(pair.marginal_miss, pair.marginal_miss_interval),
            )
            for configuration in study.configurations
            for pair in configuration.audit.pairs
            if (pair.first, pair.second) == configuration.agents
        ],
        "Reviewers that miss independently have the last two figures equal.",
        names=2,
    )
    classes = [*next(iter(study.catches.values()))]
    alarms = {
        member.name: rate(member.error_rate, member.error_rate_interval)
        for member in study.false_alarms
    }
    yield Section(
        "Catches by class, before any exchange",
        ("Reviewer", *classes, "False alarms on controls"),
        [
            (agent, *("{}/{}".format(*caught[name]) for name in classes), alarms.get(agent, "n/a"))
            for agent, caught in study.catches.items()
        ],
    )
    yield Section(
        "Missed cases, drawn afresh",
        ("Reviewer", "Temperature", "Cases", "Draws", "Always caught", "Slips", "Gaps"),
        [
            (r.agent, *map(str, (each.temperature, r.items, r.draws, r.clean, r.slips, r.gaps)))
            for each in study.redraws
            for r in each.repeats
        ],
        "A slip varies between draws, even if all are wrong. A gap is one wrong answer every time.",
    )
    yield Section(
        "Catches after the exchange",
        ("Configuration", "Cases", "Before", "After", "Gained", "Lost"),
        [
            (each.name, *map(str, (x.cases, x.caught_before, x.caught_after, x.gained, x.lost)))
            for each in study.configurations
            if (x := each.exchange)
        ],
        "Counted over both reviewers. Each answer is a fresh draw, so some changes are chance.",
    )
