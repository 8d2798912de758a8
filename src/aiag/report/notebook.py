"""Records as a notebook shows them."""

from aiag.core.result import Result
from aiag.records import Record
from aiag.report.debate_entry import marked_tree
from aiag.report.gates import gate_lines
from aiag.report.page import render


def html(record: Record) -> str | None:
    """Return an HTML fragment, or None to leave the record to its plain `repr`."""
    if isinstance(record, Result):
        return render(
            "notebook.html",
            description=(description := record.describe()),
            tree=marked_tree(description.outline, record),
            gates=gate_lines(record),
            protocol=record.protocol,
            cost=cost_line(record),
        )
    from aiag.report import plots, scorecards  # Showing one debate needs no statistics.
    from aiag.runs.compare import Comparison

    if not isinstance(record, Comparison):
        return None
    words = scorecards.overview(record)
    return render("notebook.html", **words, figures=plots.figures(record, words["cards"]))


def cost_line(result: Result) -> str:
    calls = sum(cost.calls for cost in result.cost.values())
    tokens = sum(cost.input_tokens + cost.output_tokens for cost in result.cost.values())
    return f"{calls:,} model call{'s' * (calls != 1)}, {tokens:,} tokens"
