"""An audit as sections of figures, and in the terminal."""

from collections.abc import Sequence
from dataclasses import replace

from aiag.audit.results import (
    Agreement,
    Audit,
    CatchComparison,
    Catches,
    Pair,
    PassRate,
    ReasonOverlap,
    Slice,
)
from aiag.audit.wording import comparison_verdict
from aiag.report.sections import Section, change, number, print_section, print_sentence, rate, rates
from aiag.wording import counted, listing

_TERMINAL_ROWS = 15


def print_audit(audit: Audit | Agreement) -> None:
    for sentence, _ in headline(audit):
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


def headline(audit: Audit | Agreement) -> list[tuple[str, str]]:
    """Return the findings, each with its tone on a page."""
    if isinstance(audit, Agreement):
        twins = [f"{p.first} and {p.second}" for p in audit.pairs if p.near_duplicates]
        near = [f"Near-duplicates: {listing(twins, 5)}."] if twins else []
        advice = "To measure accuracy, label a random sample: --to-label FILE draws one."
        return [(line, "") for line in (audit.conclusion, *near, advice)]
    lines = [(line, "") for line in _findings(audit)]
    if gate := audit.gate:  # Where one check fails, the passing of another is no news.
        word, tone = ("passed", "good") if gate.passed else ("failed", "bad")
        lines += [
            (f"Gate {word}: {c.finding}", tone) for c in gate.checks if c.passed == gate.passed
        ]
    return lines


def _findings(audit: Audit) -> list[str]:
    lines = [audit.conclusion]
    if audit.comparison:
        lines.insert(0, comparison_verdict(audit.comparison))
    if (bad := audit.majority.false_pass) and (good := audit.majority.false_fail):
        lines.append(
            f"The vote passes {bad.failures:,} of {counted(bad.items, 'bad item')}, and fails "
            f"{good.failures:,} of {counted(good.items, 'good item')}."
        )
    if draws := audit.all_draws:
        lines.append(
            f"That is on the first draw. Over all {len(draws.failures)} draws the rate is "
            f"{rate(draws.observed)}, and at most {rate(draws.overall.certified)} certified."
        )
    if share := audit.pass_rate:
        lines.append(
            f"The truth is {share.answer!r} on {rates(share, 'estimate')[0]} of all items. With "
            f"the judges' verdicts, the {share.labels:,} labels are worth {share.worth:,.0f}."
        )
    if len(audit.agents) == 1 and audit.repeats and audit.repeats[0].slip_share is not None:
        (split,) = audit.repeats
        lines.append(
            f"Over {split.draws} draws it errs on {counted(split.slips + split.gaps, 'item')}: "
            f"{counted(split.slips, 'slip')}, which a second copy could catch, and "
            f"{counted(split.gaps, 'gap')}, which it could not."
        )
    return lines


def leaders(audit: Audit) -> str:
    """Name the best judge, and the pair whose errors are most surely correlated."""
    best = audit.best_member
    sentence = f"The best judge is {best.name}, which errs on {rates(best, 'error_rate')[0]}"
    sentence += f" of {_shared_items(audit)}." if audit.scored_by_all < audit.items else "."
    pair = max(audit.pairs, key=_sure_correlation)
    if _sure_correlation(pair) <= 0:
        return f"{sentence} No pair is shown to err together more than by chance."
    return (
        f"{sentence} The most alike are {pair.first} and {pair.second}: both miss "
        f"{counted(pair.both_missed, 'item')}, and their errors have a correlation of "
        f"{number(pair.correlation, pair.correlation_interval)}."
    )


def _sure_correlation(pair: Pair) -> float:
    """Pairs are ranked by the interval's lower end, since one shared miss can give a perfect 1."""
    return pair.correlation_interval[0] if pair.correlation_interval else -1


def _shared_items(audit: Audit) -> str:
    return f"the {counted(audit.scored_by_all, 'item')} that every judge scored"


def _with_item_set(section: Section, audit: Audit) -> Section:
    """Say so where a section's figures rest on fewer items than the vote decided."""
    if audit.scored_by_all == audit.items:
        return section
    return replace(section, remark=f"On {_shared_items(audit)}. {section.remark}".strip())


def scope(audit: Audit | Agreement) -> str:
    apart = {}
    if isinstance(audit, Audit):
        apart = {
            "with no decision": audit.undecided,
            "unlabelled": audit.left_out - audit.undecided,
        }
    left_out = "".join(f", {count:,} more {why}" for why, count in apart.items() if count)
    if isinstance(audit, Audit) and audit.scored_by_all < audit.items:
        left_out = f" ({audit.scored_by_all:,} scored by every judge){left_out}"
    judges = counted(len(audit.agents), "judge")
    return f"{counted(audit.items, 'item')}{left_out}, {judges}. Brackets hold 95% intervals."


def sections(audit: Audit | Agreement, missed_items: int) -> dict[str, Section]:
    """Return the sections that have something to show, in reading order."""
    if isinstance(audit, Agreement):
        both = {"agreement": _agreement(audit), "orders": _orders(audit)}
        return {name: section for name, section in both.items() if section.rows}
    is_panel = len(audit.agents) > 1
    found = {
        "comparison": _comparison(audit.comparison) if audit.comparison else None,
        "pairs": _with_item_set(_pairs(audit.pairs), audit),
        "panel": _with_item_set(_panel(audit), audit) if is_panel else None,
        "vote": _vote(audit) if is_panel else None,
        "shared": _vote_on_shared_items(audit) if audit.scored_by_all < audit.items else None,
        "kinds": _kinds(audit),
        "pass_rate": _pass_rate(audit.pass_rate) if audit.pass_rate else None,
        "orders": _orders(audit),
        "sizes": _with_item_set(_sizes(audit), audit) if len(audit.sizes) > 1 else None,
        "members": _with_item_set(_members(audit), audit),
        "groups": _slices("By group, hardest first", "Items", audit.groups),
        "families": _slices("By family, each voting alone", "Judges", audit.families),
        "repeats": _repeats(audit),
        "reasons": _reasons(audit),
    }
    kept = {name: section for name, section in found.items() if section and section.rows}
    return kept | ({"missed": _missed(audit, missed_items)} if is_panel else {})


def _count(count: int, part: Pair | Slice | Catches) -> str:
    return f"{count:,}*" if part.too_little_data else f"{count:,}"


def _footnote(parts: Sequence[Pair | Slice | Catches]) -> str:
    return " * Too little data." if any(part.too_little_data for part in parts) else ""


def _pairs(pairs: Sequence[Pair]) -> Section:
    ordered = sorted(pairs, key=_sure_correlation, reverse=True)
    if len(pairs) > _TERMINAL_ROWS:  # One direction of each pair: the better judge goes first.
        missed = {pair.first: (pair.first_missed, pair.first) for pair in pairs}
        ordered = [pair for pair in ordered if missed[pair.first] < missed[pair.second]]
    misses = ("conditional_miss", "marginal_miss")
    rows = [
        (pair.first, pair.second, _count(pair.first_missed, pair), *rates(pair, *misses))
        for pair in ordered
    ]
    header = ("A", "B", "A missed", "B on those", "B overall")
    remark = "Conditional against marginal miss rate: for independent judges the two are equal."
    title = "Where A missed, does B miss too? Most surely alike first"
    return Section(title, header, rows, remark + _footnote(ordered), names=2)


def _panel(audit: Audit) -> Section:
    remark = ""
    if alone := audit.if_independent:
        (low, high), (fewest, most) = alone.correlation_interval, alone.effective_votes_interval
        remark = (
            f"On this many items, independent judges would score a correlation of {low:.3f} to "
            f"{high:.3f}, and {fewest:.1f} to {'∞' if most is None else f'{most:.1f}'} votes."
        )
    rows = [
        ("Error rate of a judge", *rates(audit, "error_rate")),
        ("Correlation of errors", number(audit.correlation, audit.correlation_interval)),
        ("Effective votes", number(audit.effective_votes, audit.effective_votes_interval, 1)),
    ]
    return Section("The panel", ("", ""), rows, remark, names=2)


def _vote(audit: Audit) -> Section:
    """Every row of this table, and of the next, is on one set of items, so rows can be compared."""
    vote = audit.majority
    rows = [
        (
            "Observed",
            *rates(vote, "observed"),
            f"{vote.failures:,} of {counted(audit.items, 'item')}",
        ),
        (
            "Certified",
            rate(vote.certified),
            f"at most, with {100 * audit.confidence:g}% confidence",
        ),
        *(_alternatives(audit) if audit.scored_by_all == audit.items else ()),
    ]
    if same := audit.commonest_answer:
        rows.append(("No judge", *rates(same, "error_rate"), f"always {same.answer!r:.60}"))
    remark = "A tie fails. Certified limits assume that future items are drawn like these."
    return Section("How often the majority fails", ("", "", ""), rows, remark, names=3)


def _vote_on_shared_items(audit: Audit) -> Section:
    (whole,) = (size for size in audit.sizes if size.votes == len(audit.agents))
    rows = [("Observed", *rates(whole, "observed"), "the majority"), *_alternatives(audit)]
    return Section(f"On {_shared_items(audit)}", ("", "", ""), rows, names=3)


def _alternatives(audit: Audit) -> list[tuple[str, ...]]:
    """Return the rows to set beside the majority, which need an answer from every judge."""
    vote, best = audit.majority, audit.best_member
    chernoff = "" if vote.chernoff is None else f"; Chernoff bound {rate(vote.chernoff)}"
    surely = f"{rate(vote.ceiling_certified)} with {100 * audit.confidence:g}% confidence"
    rows = [
        ("Independent", *rates(vote, "independent"), f"if each erred alone{chernoff}"),
        ("Ceiling", rate(vote.ceiling), f"the worst case; {surely}"),
        ("Best judge", *rates(best, "error_rate"), best.name),
        ("Difference", change(best.difference, best.difference_interval), "majority minus best"),
    ]
    if top := audit.plurality:
        rows.append(("Plurality", *rates(top, "observed"), "their top answer, ties at random"))
    return rows


def _kinds(audit: Audit) -> Section:
    kinds = {"False passes": audit.majority.false_pass, "False fails": audit.majority.false_fail}
    rows = [
        (name, f"{kind.failures:,}", f"{kind.items:,}", *rates(kind, "observed", "certified"))
        for name, kind in kinds.items()
        if kind
    ]
    remark = (
        "False passes are among the bad items, and false fails among the good ones. A tie, or an "
        "answer that is neither pass nor fail, counts as one."
    )
    return Section("Two kinds of error", ("", "Errors", "Of", "Rate", "Certified"), rows, remark)


def _pass_rate(share: PassRate) -> Section:
    rows = [
        ("Labels and judges", *rates(share, "estimate"), f"{share.unlabelled:,} more items"),
        ("Labels alone", *rates(share, "labels_alone"), counted(share.labels, "label")),
        ("Judges alone", rate(share.judges), "as biased as they are"),
    ]
    remark = "It holds if the labelled items are a random sample, however poor the judges."
    return Section(f"How often the truth is {share.answer!r}", ("",) * 3, rows, remark, names=3)


def _orders(audit: Audit | Agreement) -> Section:
    effects = sorted(audit.orders, key=lambda effect: -effect.flips)
    return Section(
        "The effect of the order shown, largest first",
        ("Judge", "Items", "Verdict flips", "Picks the first"),
        [(e.agent, f"{e.items:,}", *rates(e, "flips", "picks_first")) for e in effects],
        "A judge that ignores the order picks the first answer half of the time.",
    )


def _agreement(found: Agreement) -> Section:
    return Section(
        "Agreement, most alike first",
        ("A", "B", "Items", "Agree", "Kappa"),
        [
            (p.first, p.second, f"{p.items:,}", *rates(p, "agreement"), number(p.kappa))
            for p in found.pairs
        ],
        "Kappa is 0 for agreement by chance, and 1 where they never differ.",
        names=2,
    )


def _sizes(audit: Audit) -> Section:
    sizes = audit.sizes
    if len(sizes) > _TERMINAL_ROWS:
        sizes = (*sizes[:5], *sizes[5:-2:3], *sizes[-2:])
    figures = ("observed", "independent", "ceiling", "ceiling_certified")
    return Section(
        "Failure against panel size",
        ("Votes", "Observed", "Independent", "Ceiling", "Certified ceiling"),
        [(str(size.votes), *rates(size, *figures)) for size in sizes],
        "Observed is the mean over all panels of that size among these judges.",
    )


def _members(audit: Audit) -> Section:
    members = sorted(audit.members, key=lambda member: member.errors)
    rows = [(m.name, f"{m.errors:,}", *rates(m, "error_rate"), f"{m.unscored:,}") for m in members]
    return Section("Judges, best first", ("Judge", "Errors", "Error rate", "Unscored"), rows)


def _slices(title: str, count: str, slices: Sequence[Slice]) -> Section:
    has_gaps = any(part.scored_by_all < part.items for part in slices)
    rows = [
        (
            part.name,
            _count(len(part.agents) or part.items, part),
            *rates(part, "observed"),
            *[f"{part.scored_by_all:,}"] * has_gaps,
            *rates(part, "independent"),
            number(part.effective_votes, part.effective_votes_interval, 1),
        )
        for part in slices
    ]
    shared = ["Scored by all"] * has_gaps
    header = ("", count, "Majority fails", *shared, "Independent", "Effective votes")
    remark = "The last two columns are on the items scored by all judges." * has_gaps
    return Section(title, header, rows, (remark + _footnote(slices)).strip())


def _repeats(audit: Audit) -> Section:
    counts = ("draws", "clean", "slips", "gaps")
    return Section(
        "Slips and gaps",
        ("Judge", "Draws", "Never wrong", "Slips", "Gaps", "Share of slips"),
        [(r.agent, *(f"{r[n]:,}" for n in counts), *rates(r, "slip_share")) for r in audit.repeats],
        "A slip comes and goes between draws, so debate with a second copy could reach it. "
        "A gap is the same error on every draw, and takes another model or a checker.",
    )


def _reasons(audit: Audit) -> Section:
    def overlap(alike: ReasonOverlap | None) -> str:
        return f"{rates(alike, 'overlap')[0]} on {counted(alike.items, 'item')}" if alike else "n/a"

    rows = [
        (each.agent, overlap(each.slip_reasons), overlap(each.gap_reasons))
        for each in audit.repeats
        if each.slip_reasons or each.gap_reasons
    ]
    return Section("Words shared by the reasons of wrong draws", ("Judge", "Slips", "Gaps"), rows)


def _comparison(comparison: CatchComparison) -> Section:
    parts = (*comparison.groups, comparison.overall)
    needed = "any judge is" if comparison.rule == "any" else "most judges are"
    return Section(
        "Catch rates, hardest group first",
        ("", "Items", "Difference", "First", "Second"),
        [
            (
                part.name,
                _count(part.items, part),
                change(part.difference, part.difference_interval),
                *rates(part, "first", "second"),
            )
            for part in parts
        ],
        f"First: {', '.join(comparison.first)}. Second: {', '.join(comparison.second)}. "
        f"An item is caught when {needed} right."
        + (f" {comparison.left_out:,} unscored items are left out." if comparison.left_out else "")
        + _footnote(parts),
    )


def _missed(audit: Audit, most: int) -> Section:
    missed = audit.missed_by_all
    more = f" and {missed.count - most:,} more (see --json)" if missed.count > most else ""
    title = f"Missed by every judge: {counted(missed.count, 'item')}, {rates(missed, 'share')[0]}"
    if audit.scored_by_all < audit.items:
        title += f" of {audit.scored_by_all:,}"
    listed = ", ".join(missed.items[:most]) + more
    remark = f"{listed}. Each is a shared blind spot or a wrong label."
    return Section(title, (), (), remark if missed.count else "")
