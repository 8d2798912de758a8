"""Which columns of a wide table are judges, and whether their scores share a scale."""

import math
import re
from collections.abc import Sequence

import polars as pl

from aiag.audit.outcomes import FAIL, PASS, Caution, matches
from aiag.audit.reading.roles import AGENT_NAMES, PROSE, is_numbering
from aiag.audit.reading.values import is_outcome, normalize_answers
from aiag.errors import InputError
from aiag.tables import column_key, to_numbers
from aiag.tables.values import MISSING
from aiag.wording import listing

_MEASUREMENT = re.compile(
    r"(.*[_.])?(latency|duration|elapsed|(run)?time|timestamp|date|seconds|secs?|ms|tokens|cost"
    r"|price|length|words|chars|count|retries|temperature|seed|confidence)(_?\(.*\)|_(s|usd))?"
)
_EXPLANATION = re.compile(r".*[_.](reason(s|ing)?|explanation|rationale|comments?|feedback)")
_AGGREGATE = re.compile(
    r"((judges?|panel|scores?)_)?(mean|average|avg|median|total|sum|min|max|std|majority|consensus)"
    r"(_(score|rating|vote|verdict))?"
)
_VERDICT_IN_WORDS = (
    r"(?i)^\W*(\w+:\s*)?(\d[\d.,]*\s*(%|/\s*\d+|[a-z]+)?\W*$|(yes|no|pass|fail|true|false)\b)"
)
_SAMPLE = 10_000  # Cells of a column that show what kind of values it holds.


def judge_columns(
    table: pl.DataFrame,
    roles: dict[str, str],
    agents: Sequence[str] | None,
    source: str,
    notes: list[str],
    *,
    holds_answers: bool,
) -> list[str]:
    """Return the columns that are judges, and note which were taken and which left out.

    With `holds_answers`, cells are answers of any kind. Otherwise they are grades or scores.
    """
    names = [name for name in table.columns[1:] if name not in roles.values()]
    if agents and all(any(matches(name, agent) for name in names) for agent in agents):
        return [name for name in names if any(matches(name, agent) for agent in agents)]
    if prose := [name for name in names if PROSE.fullmatch(column_key(name))]:
        notes.append(f"Not read as judges: {listing(prose)}.")
    values = {name: _distinct_values(table[name]) for name in names if name not in prose}

    # Without ids, what is left out may be what tells the rows apart, or names their judges.
    fewest = 1 if "item" in roles else 2
    if "item" not in roles and any(AGENT_NAMES.fullmatch(column_key(name)) for name in values):
        fewest = len(values)

    def leave_out(found: list[str], reason: str) -> None:
        if found and len(values) - len(found) >= fewest:
            remedy = "Name the judges with --agents, or leave a column out with --ignore."
            notes.append(Caution(f"Left out, as {reason}: {listing(found)}. {remedy}"))
            for name in found:
                del values[name]

    leave_out([n for n in values if is_numbering(table[n])], "row numbers")
    leave_out([n for n in values if _is_measurement(n, values[n])], "measurements and not judges")
    leave_out([n for n in values if _is_explanation(n, values[n])], "explanations")
    leave_out(
        [n for n in values if _AGGREGATE.fullmatch(_snake_case(n))], "summaries of the judges"
    )
    if holds_answers:
        truths = _distinct_values(table[roles["truth"]], table.height) if "truth" in roles else None
        leave_out(_without_answers(values, truths, table.height, source), "holding no answers")
    else:
        leave_out([n for n in values if _is_text(values[n])], "holding no verdicts or scores")
    if values:
        notes.append(f"Read as judges: {listing([*values], 20)}.")
    return [*values]


def _distinct_values(column: pl.Series, rows: int = _SAMPLE) -> pl.Series:
    cells = column.drop_nulls().head(rows)
    cells = (cells if cells.dtype == pl.String else cells.list.join(", ")).unique()
    return cells.filter(~cells.str.to_lowercase().is_in(list(MISSING - {"none"})))


def _snake_case(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


def _is_measurement(name: str, values: pl.Series) -> bool:
    """A column "latency" of pass and fail is a check on the latency, and so a judge."""
    return bool(_MEASUREMENT.fullmatch(_snake_case(name))) and not is_outcome(values).all()


def _is_explanation(name: str, values: pl.Series) -> bool:
    """The cells must be sentences, since a judge may be called "claude_reasoning"."""
    is_prose = 2 * values.str.contains(r"\S+\s+\S+\s+\S").sum() > len(values)
    return is_prose and bool(_EXPLANATION.fullmatch(_snake_case(name)))


def _is_text(values: pl.Series) -> bool:
    """Cells such as "7/10" or "Yes, it is" are a judge's, and are later refused by their row."""
    if values.is_empty() or is_outcome(values).any() or to_numbers(values).count():
        return False
    return 2 * values.str.contains(_VERDICT_IN_WORDS).sum() <= len(values)


def _without_answers(
    values: dict[str, pl.Series], truths: pl.Series | None, rows: int, source: str
) -> list[str]:
    """Return the columns that never hold a possible answer: a truth, or another judge's answer.

    Where the answers are open, such a column may be a judge that is always wrong.
    """
    has_truths = truths is not None and len(truths) > 0
    if truths is None or not has_truths:
        every = pl.concat([pl.Series(dtype=pl.String), *values.values()])
        truths = every.filter(every.is_duplicated())
    possible = normalize_answers(truths, truths).drop_nulls().unique()
    are_verdicts = len(possible) > 0 and possible.is_in([PASS, FAIL]).all()
    possible = pl.Series([PASS, FAIL]) if are_verdicts else possible
    are_few = are_verdicts or 2 <= len(possible) <= rows / 3
    found: list[str] = []
    for name, cells in values.items():
        answers = normalize_answers(cells, truths).drop_nulls()
        if answers.is_empty() or answers.is_in(possible.implode()).any():
            continue
        if is_outcome(cells).all() and is_outcome(truths).any():
            continue
        if are_few and _is_text(cells) and len(found) + 1 < len(values):
            found.append(name)
        elif has_truths or are_verdicts:
            raise InputError(
                f"{source}: the column {name!r} never holds one of the answers "
                f"({listing(truths.unique().sort(), 4)}). Leave it out with --ignore or, if it is "
                "a judge, name the judges with --agents. Scores need --threshold. If it holds the "
                "judges' names, give --column agent=NAME and --column answer=NAME."
            )
    return found


def check_one_scale(scores: pl.DataFrame, threshold: float) -> None:
    """Refuse an `agent` whose `score`s are on another scale, and so all pass or all fail."""
    score = pl.col("score").filter(pl.col("score").is_finite())
    ranges = scores.group_by("agent").agg(low=score.min(), middle=score.median(), high=score.max())
    ranges = ranges.drop_nulls().sort("high", pl.col("agent").cast(pl.String))
    if ranges.height < 2 or threshold <= 0:
        return
    full_marks = 10 ** math.ceil(math.log10(max(threshold, ranges["middle"].sort()[0])))
    usual = ranges.filter(pl.col("middle") <= full_marks)["high"][-1]
    too_high = pl.col("middle") > max(full_marks, 2 * usual)
    shares = (pl.col("low") >= 0) & (pl.col("low") < pl.col("high")) & (pl.col("high") <= 1)
    is_odd = too_high | (shares & (threshold > 1))
    odd, others = ranges.filter(is_odd), ranges.filter(~is_odd)
    if odd.height and others.height:
        name, low, _, high = odd.row(0)
        raise InputError(
            f"The scores of {name!r} run from {low:g} to {high:g}, and the others' from "
            f"{others['low'].sort()[0]:g} to {others['high'][-1]:g}, so one threshold cannot fit "
            "them all. Name the judges with --agents or, if they do share a scale, give it with "
            "--scale LOW,HIGH."
        )
