"""Fields of nested JSON: templates that join them, and advice on which to use."""

import re
from collections.abc import Mapping

import polars as pl

from aiag.audit.reading.values import is_outcome
from aiag.tables import ROW, column_key, unnest
from aiag.wording import listing

_FIELD = re.compile(r"\{([^{}]+)\}")
_LIKE_A_TRUTH = re.compile(r"(?i)(\b|_)(gold|truth|human|expected|target)(\b|_)")


def template_paths(template: str) -> list[str]:
    """Return the paths in braces, as in "{question.id}/{turn}"."""
    return _FIELD.findall(template)


def fill_templates(table: pl.DataFrame, templates: Mapping[str, str], source: str) -> pl.DataFrame:
    """Add a column for each template. An absent or empty field adds no text."""
    table = unnest(
        table, [path for each in templates.values() for path in template_paths(each)], source
    )
    names = {column_key(name): name for name in table.columns if table.schema[name] == pl.String}

    def filled(template: str) -> pl.Expr:
        parts = [
            pl.col(names[column_key(part)]) if place % 2 else pl.lit(part)
            for place, part in enumerate(_FIELD.split(template))
            if place % 2 == 0 or column_key(part) in names
        ]
        return pl.concat_str(parts, ignore_nulls=True).replace("", None)

    return table.with_columns(**{name: filled(each) for name, each in templates.items()})


def suggest_options(table: pl.DataFrame, source: str) -> str:
    """List the fields of a file that could not be read, and the options that may read it."""
    table = table.head(100).drop(ROW)
    for _ in range(5):
        nested = [f"{column.name}.*" for column in table if _holds_objects(column)]
        table = unnest(table.head(100), nested, source)
    texts = [column for column in table if column.dtype == pl.String and column.count()]
    texts = [column for column in texts if column.n_unique() > 1] or texts
    outcomes = [column.name for column in texts if is_outcome(column).all()]
    numbers = [c.name for c in texts if c.cast(pl.Float64, strict=False).count() == c.count()]
    ids = [c.name for c in texts if c.n_unique() == len(c) or re.search(r"(?i)id$", c.name)]
    options = [f"--column item={name}" for name in ids[:1]]
    agents = [column.name for column in texts if re.search("(?i)(model|judge|by)$", column.name)]
    options += [f"--column agent={name}" for name in agents if name not in outcomes][:1]
    truths = [column.name for column in texts if _LIKE_A_TRUTH.search(column.name)][:1]
    options += [f"--column truth={name}" for name in truths]
    taken = {*ids[:1], *truths}
    outcomes = [name for name in outcomes if name not in taken]
    scores = outcomes or [name for name in numbers if name not in taken]
    if len(scores) > 1 and not agents:
        options.append(f"--agents {','.join(scores)}")
    elif scores:
        options.append(f"--column score={scores[0]}")
    hint = f" Try {' '.join(options)}{'' if outcomes else ' --threshold X'}" if scores else ""
    return f"Its fields are {listing(table.columns, 40)}.{hint}"


def _holds_objects(column: pl.Series) -> bool:
    texts = column if column.dtype == pl.String else column.explode()
    return bool(texts.count() and texts.str.contains(r'(?s)^\{".*\}$').all())
