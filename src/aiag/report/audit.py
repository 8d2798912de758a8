"""An audit as sections of figures, and in the terminal."""

from collections.abc import Sequence

from aiag.audit import wording
from aiag.audit.outcomes import counted
from aiag.audit.results import Audit, Comparison, Likeness, Pair, Slice
from aiag.report.sections import Section, change, number, print_section, print_sentence, rate

_TERMINAL_ROWS = 15
_FEW = "* Too little data."


def print_audit(audit: Audit) -> None:
    for sentence in headline(audit):
        print_sentence(sentence, "bold")
    for warning in audit.warnings:
        print_sentence(f"Warning: {warning}", "yellow")
    print_sentence(scope(audit), "dim")
    for section in sections(audit, missed_items=10).values():
        print_section(section.first(_TERMINAL_ROWS))
    if audit.notes:
        print_section(Section("How the input was read", (), ()))
    for note in audit.notes:
        print_sentence(f"- {note}")


def headline(audit: Audit) -> list[str]:
    lines = [audit.conclusion]
    if audit.comparison:
        lines.insert(0, wording.comparison_verdict(audit.comparison))
    if len(audit.agents) == 1 and audit.repeats and audit.repeats[0].slip_share is not None:
        (split,) = audit.repeats
        lines.append(
            f"Over {split.draws} draws it errs on {counted(split.slips + split.gaps, 'item')}: "
            f"{counted(split.slips, 'slip')}, which a second copy could catch, and "
            f"{counted(split.gaps, 'gap')}, which it could not."
        )
    if audit.gate:
        lines.append(wording.gate_verdict(audit.gate, len(audit.agents)))
    return lines


def scope(audit: Audit) -> str:
    left_out = f" ({audit.left_out:,} left out)" if audit.left_out else ""
    return (
        f"{counted(audit.items, 'item')}{left_out}, {counted(len(audit.agents), 'judge')}. "
        "Brackets hold 95% intervals."
    )


def sections(audit: Audit, missed_items: int) -> dict[str, Section]:
    """The sections that have something to show, in reading order."""
    is_panel = len(audit.agents) > 1
    found = {
        "comparison": _comparison(audit.comparison) if audit.comparison else None,
        "pairs": _pairs(audit.pairs),
        "panel": _panel(audit) if is_panel else None,
        "vote": _vote(audit) if is_panel else None,
        "sizes": _sizes(audit) if len(audit.sizes) > 1 else None,
        "members": _members(audit),
        "groups": _slices("By group, hardest first", "Items", audit.groups),
        "families": _slices("By family, each voting alone", "Judges", audit.families),
        "repeats": _repeats(audit),
        "reasons": _reasons(audit),
    }
    kept = {name: section for name, section in found.items() if section and section.rows}
    return kept | ({"missed": _missed(audit, missed_items)} if is_panel else {})


def _star(text: str, too_little_data: bool) -> str:
    return f"{text}*" if too_little_data else text


def _pairs(pairs: Sequence[Pair]) -> Section:
    ordered = sorted(pairs, key=lambda pair: -(pair.correlation or 0))
    if len(pairs) > _TERMINAL_ROWS:  # One direction of each pair: the better judge goes first.
        missed = {pair.first: (pair.first_missed, pair.first) for pair in pairs}
        ordered = [pair for pair in ordered if missed[pair.first] < missed[pair.second]]
    return Section(
        "Where A missed, does B miss too? Most alike first",
        ("A", "B", "A missed", "B on those", "B overall"),
        [
            (
                pair.first,
                pair.second,
                _star(f"{pair.first_missed:,}", pair.too_little_data),
                rate(pair.conditional_miss, pair.conditional_miss_interval),
                rate(pair.marginal_miss, pair.marginal_miss_interval),
            )
            for pair in ordered
        ],
        "Conditional against marginal miss rate: for independent judges the two are equal."
        + (f" {_FEW}" if any(pair.too_little_data for pair in ordered) else ""),
        names=2,
    )


def _panel(audit: Audit) -> Section:
    remark = ""
    if alone := audit.if_independent:
        (low, high), (fewest, most) = alone.correlation_interval, alone.effective_votes_interval
        remark = (
            f"On this many items, independent judges would score a correlation of {low:.3f} to "
            f"{high:.3f}, and {fewest:.1f} to {'∞' if most is None else f'{most:.1f}'} votes."
        )
    rows = [
        ("Error rate of a judge", rate(audit.error_rate, audit.error_rate_interval)),
        ("Correlation of errors", number(audit.correlation, audit.correlation_interval)),
        ("Effective votes", number(audit.effective_votes, audit.effective_votes_interval, 1)),
    ]
    return Section("The panel", ("", ""), rows, remark, names=2)


def _vote(audit: Audit) -> Section:
    vote, best, level = audit.majority, audit.best_member, f"{100 * audit.confidence:g}%"
    chernoff = "" if vote.chernoff is None else f"; Chernoff bound {rate(vote.chernoff)}"
    rows = [
        ("Observed", rate(vote.observed, vote.observed_interval), counted(vote.failures, "item")),
        ("Certified", rate(vote.certified), f"at most, with {level} confidence"),
        (
            "Independent",
            rate(vote.independent, vote.independent_interval),
            f"if each erred alone{chernoff}",
        ),
        (
            "Ceiling",
            rate(vote.ceiling),
            f"the worst case; {rate(vote.ceiling_certified)} with {level} confidence",
        ),
        ("Best judge", rate(best.error_rate, best.error_rate_interval), best.name),
        ("Difference", change(best.difference, best.difference_interval), "majority less best"),
    ]
    if plurality := audit.plurality:
        figure = rate(plurality.observed, plurality.observed_interval)
        rows.append(("Plurality", figure, "the most common answer, ties at random"))
    remark = "A tie fails. Certified limits assume that future items are drawn like these."
    return Section("How often the majority fails", ("", "", ""), rows, remark, names=3)


def _sizes(audit: Audit) -> Section:
    sizes = audit.sizes
    if len(sizes) > _TERMINAL_ROWS:
        sizes = (*sizes[:5], *sizes[5:-2:3], *sizes[-2:])
    return Section(
        "Failure against panel size",
        ("Votes", "Observed", "Independent", "Ceiling", "Certified ceiling"),
        [
            (
                str(size.votes),
                rate(size.observed, size.observed_interval),
                *map(rate, (size.independent, size.ceiling, size.ceiling_certified)),
            )
            for size in sizes
        ],
        "Observed is the mean over all panels of that size among these judges.",
    )


def _members(audit: Audit) -> Section:
    return Section(
        "Judges, best first",
        ("Judge", "Errors", "Error rate", "Unscored"),
        [
            (m.name, f"{m.errors:,}", rate(m.error_rate, m.error_rate_interval), f"{m.unscored:,}")
            for m in sorted(audit.members, key=lambda member: member.errors)
        ],
    )


def _slices(title: str, count: str, slices: Sequence[Slice]) -> Section:
    return Section(
        title,
        ("", count, "Majority fails", "Independent", "Effective votes"),
        [
            (
                part.name,
                _star(f"{len(part.agents) or part.items:,}", part.too_little_data),
                rate(part.observed, part.observed_interval),
                rate(part.independent, part.independent_interval),
                number(part.effective_votes, part.effective_votes_interval, 1),
            )
            for part in slices
        ],
        _FEW if any(part.too_little_data for part in slices) else "",
    )


def _repeats(audit: Audit) -> Section:
    return Section(
        "Slips and gaps",
        ("Judge", "Draws", "Never wrong", "Slips", "Gaps", "Share of slips"),
        [
            (
                each.agent,
                *(f"{count:,}" for count in (each.draws, each.clean, each.slips, each.gaps)),
                rate(each.slip_share, each.slip_share_interval),
            )
            for each in audit.repeats
        ],
        "A slip comes and goes between draws, so debate with a second copy could reach it. "
        "A gap is the same error on every draw, and takes another model or a checker.",
    )


def _reasons(audit: Audit) -> Section:
    def overlap(alike: Likeness | None) -> str:
        if alike is None:
            return "n/a"
        return f"{rate(alike.overlap, alike.overlap_interval)} on {counted(alike.items, 'item')}"

    rows = [
        (each.agent, overlap(each.slip_reasons), overlap(each.gap_reasons))
        for each in audit.repeats
        if each.slip_reasons or each.gap_reasons
    ]
    return Section("Words shared by the reasons of wrong draws", ("Judge", "Slips", "Gaps"), rows)


def _comparison(comparison: Comparison) -> Section:
    parts = (*comparison.groups, comparison.overall)
    needed = "any judge is" if comparison.rule == "any" else "most judges are"
    return Section(
        "Catch rates, hardest group first",
        ("", "Items", "Difference", "First", "Second"),
        [
            (
                part.name,
                _star(f"{part.items:,}", part.too_little_data),
                change(part.difference, part.difference_interval),
                rate(part.first, part.first_interval),
                rate(part.second, part.second_interval),
            )
            for part in parts
        ],
        f"First: {', '.join(comparison.first)}. Second: {', '.join(comparison.second)}. "
        f"An item is caught when {needed} right."
        + (f" {comparison.left_out:,} unscored items are left out." if comparison.left_out else "")
        + (f" {_FEW}" if any(part.too_little_data for part in parts) else ""),
    )


def _missed(audit: Audit, most: int) -> Section:
    missed = audit.missed_by_all
    more = f" and {missed.count - most:,} more (see --json)" if missed.count > most else ""
    return Section(
        f"Missed by every judge: {counted(missed.count, 'item')}, "
        + rate(missed.share, missed.share_interval),
        (),
        (),
        f"{', '.join(missed.items[:most])}{more}. Each is a shared blind spot or a wrong label."
        if missed.count
        else "",
    )
