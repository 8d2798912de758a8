"""An audit as one HTML page."""

import math
from typing import Any

from aiag.audit import Audit
from aiag.audit.results import Pair
from aiag.report.audit import headline, scope, sections
from aiag.report.page import render
from aiag.report.sections import number, rate

_HEAT_MAP_AGENTS = 100
_PAGE_ROWS = 100
_PLOT = {"left": 42, "right": 388, "top": 10, "bottom": 214}


def audit_page(audit: Audit) -> str:
    """One page that needs no other file and no network."""
    tables = {name: each.first(_PAGE_ROWS) for name, each in sections(audit, 200).items()}
    groups = audit.groups[:_PAGE_ROWS]
    return render(
        "audit.html",
        audit=audit,
        headline=headline(audit),
        scope=scope(audit),
        sections=tables,
        heat=_heat_map(audit),
        chart=_chart(audit),
        groups=groups,
        group_scale=_ticks(
            max((max(g.observed_interval[1], g.independent) for g in groups), default=1)
        )[-1],
        rate=rate,
        number=number,
    )


def _heat_map(audit: Audit) -> dict[str, Any]:
    """Families sit together, so that a family's shared errors show as a block."""
    members = sorted(audit.members, key=lambda member: member.errors)[:_HEAT_MAP_AGENTS]
    families = list(dict.fromkeys(member.family for member in members))
    names = [m.name for m in sorted(members, key=lambda member: families.index(member.family))]
    pairs = {(pair.first, pair.second): pair for pair in audit.pairs}
    rows = [[_heat_cell(pairs.get((first, second))) for second in names] for first in names]
    return {"names": names, "rows": rows}


def _heat_cell(pair: Pair | None) -> dict[str, Any] | None:
    if pair is None:
        return None
    return {
        "correlation": pair.correlation,
        "text": (
            f"Correlation {number(pair.correlation, pair.correlation_interval)}. Of the "
            f"{pair.first_missed:,} items that {pair.first} missed, {pair.second} missed "
            f"{rate(pair.conditional_miss, pair.conditional_miss_interval)}, against "
            f"{rate(pair.marginal_miss)} overall."
            + (" Too little data." if pair.too_little_data else "")
        ),
    }


def _chart(audit: Audit) -> dict[str, Any]:
    sizes = audit.sizes
    seen = [(size.votes, size.observed_interval) for size in sizes if size.observed_interval]
    series = {
        name: [(size.votes, size[name]) for size in sizes if size[name] is not None]
        for name in ("ceiling", "independent", "observed")
    }
    highest = [share for line in series.values() for _, share in line] + [i[1] for _, i in seen]
    ticks = _ticks(max(highest))
    widest = max(sizes[-1].votes - 1, 1)

    def x(votes: int) -> float:
        return round(_PLOT["left"] + (votes - 1) / widest * (_PLOT["right"] - _PLOT["left"]), 1)

    def y(share: float) -> float:
        return round(_PLOT["bottom"] - share / ticks[-1] * (_PLOT["bottom"] - _PLOT["top"]), 1)

    labelled = [sizes[-1].votes]
    for size in reversed(sizes):
        if x(labelled[-1]) - x(size.votes) > 28:
            labelled.append(size.votes)
    band = [(votes, low) for votes, (low, _) in seen] + [(v, high) for v, (_, high) in seen[::-1]]
    return _PLOT | {
        "lines": {name: [(x(v), y(share)) for v, share in line] for name, line in series.items()},
        "band": [(x(votes), y(share)) for votes, share in band],
        "best": y(audit.best_member.error_rate),
        "x_ticks": [(x(votes), votes) for votes in labelled],
        "y_ticks": [(y(share), f"{100 * share:g}%") for share in ticks],
    }


def _ticks(highest: float) -> list[float]:
    """Round values from 0 to just past `highest`."""
    highest = min(max(highest, 1e-6), 1)
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= highest)
    return [step * index for index in range(math.ceil(highest / step - 1e-9) + 1)]
