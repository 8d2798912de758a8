"""An audit as one HTML page."""

import math
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from aiag.audit import Agreement, Audit
from aiag.audit.results import Member
from aiag.report.audit import headline, leaders, scope, sections
from aiag.report.page import render
from aiag.report.sections import Mark, number, rate, rates

_HEAT_MAP_AGENTS = 100
_PAGE_ROWS = 100
_LABEL_LENGTH = 28


def audit_page(audit: Audit | Agreement) -> str:
    """Render one page that needs no other file and no network."""
    plots: dict[str, Any] = {}
    if isinstance(audit, Audit) and audit.pairs:
        plots = {
            "leaders": leaders(audit),
            "names": [member.name for member in _heat_order(audit)],
            "labels": short_labels(audit.agents),
            "pairs": {(pair.first, pair.second): pair for pair in audit.pairs},
        }
    if isinstance(audit, Audit):
        plots |= {"chart": _chart(audit), "groups": _groups(audit)}
    return render(
        "audit.html",
        audit=audit,
        headline=headline(audit),
        scope=scope(audit),
        sections={name: each.first(_PAGE_ROWS) for name, each in sections(audit, 200).items()},
        rate=rate,
        rates=rates,
        number=number,
        **plots,
    )


def short_labels(names: Sequence[str]) -> dict[str, str]:
    """Shorten long names. Each keeps the words at which it parts from another, so all differ."""
    words = {name: re.findall(r"[^\W_]{1,12}[\W_]?|.", name, re.DOTALL) for name in names}
    labels = {}
    for name, own in words.items():
        kept = {_first_difference(own, other) for other in words.values()} - {len(own)}
        # Other words fill what room is left: those after the last difference, then the first ones.
        last = max(kept, default=0)
        for place in (*range(last, len(own)), *range(last)):
            if sum(len(own[each]) for each in kept | {place}) > _LABEL_LENGTH:
                break
            kept.add(place)
        marked = (word if place in kept else "…" for place, word in enumerate(own))
        labels[name] = re.sub("…+", "…", "".join(marked))
    return labels


def _first_difference(own: list[str], other: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip_longest(own, other)) if a != b), len(own))


def _heat_order(audit: Audit) -> list[Member]:
    """Families sit together, so that a family's shared errors show as a block."""
    members = sorted(audit.members, key=lambda member: member.errors)[:_HEAT_MAP_AGENTS]
    families = list(dict.fromkeys(member.family for member in members))
    return sorted(members, key=lambda member: families.index(member.family))


def _groups(audit: Audit) -> dict[str, Any]:
    rows = [
        Mark(g.name, g.observed, g.observed_interval, rates(g, "observed")[0], g.independent)
        for g in audit.groups[:_PAGE_ROWS]
    ]
    most = max((max(g.observed_interval[1], g.independent) for g in audit.groups), default=1)
    remark = "With its 95% interval. The dashed line is for independent judges"
    remark += ", on the items that all scored." if audit.scored_by_all < audit.items else "."
    return {"title": "The majority fails", "remark": remark, "rows": rows, "ticks": _ticks(most)}


def _chart(audit: Audit) -> dict[str, Any]:
    """Points are in the data's own units: votes and shares."""
    lines = {
        name: [(size.votes, size[name]) for size in audit.sizes if size[name] is not None]
        for name in ("ceiling", "independent", "observed")
    }
    seen = [(size.votes, size.observed_interval) for size in audit.sizes if size.observed_interval]
    band = [(votes, low) for votes, (low, _) in seen] + [(v, high) for v, (_, high) in seen[::-1]]
    highest = max(share for line in (*lines.values(), band) for _, share in line)
    return {"lines": lines, "band": band, "ticks": _ticks(highest)}


def _ticks(highest: float) -> list[tuple[float, str]]:
    """Round shares from 0 to just past `highest`, with their labels."""
    highest = min(max(highest, 1e-6), 1)
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= highest)
    return [(step * i, f"{100 * step * i:g}%") for i in range(math.ceil(highest / step - 1e-9) + 1)]
