"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from aiag.errors import InputError
from aiag.tables.header import ROW, column_key, name_columns

_BATCH_ROWS = 100_000
_CONTENT = re.compile(r"\S")


def read_json(text: str, expected: Sequence[str], source: object) -> pl.DataFrame:
    records = _records(text, expected, source)
    batches = iter(lambda: list(islice(records, _BATCH_ROWS)), [])
    try:
        frames = [_frame(batch, expected, source) for batch in batches]
    except UnicodeEncodeError as error:
        raise InputError(f"{source} holds half of a Unicode surrogate pair.") from error
    if not frames:
        raise InputError(f"{source} has no rows.")
    return pl.concat(frames, how="diagonal_relaxed")


def unnest(table: pl.DataFrame, paths: Sequence[str], source: object) -> pl.DataFrame:
    """Open the columns of JSON through which dotted paths lead, such as "result.judge.pass".

    A list on the way gives a row for each of its entries, unless a number picks one: "judge.0".
    """
    for path in map(column_key, paths):
        while path not in (names := {column_key(name): name for name in table.columns}):
            outer = max((key for key in names if path.startswith(f"{key}.")), key=len, default=None)
            if outer is None:
                break
            name, step = names[outer], path[len(outer) + 1 :].partition(".")[0]
            if table.schema[name] == pl.String:
                table = table.drop(name).with_columns(
                    _expand_objects(table[name], f"{source}, {name!r}")
                )
            elif step.isdecimal():
                entry = table[name].list.get(int(step), null_on_oob=True)
                table = table.with_columns(entry.alias(f"{name}.{step}"))
            else:
                table = table.explode(name)
    return table


def _expand_objects(column: pl.Series, source: object) -> pl.DataFrame:
    def fields(cell: str | None) -> dict[str, Any]:
        value = next(json_values(cell, source))[1] if cell and cell.startswith("{") else {}
        return {f"{column.name}.{key}": each for key, each in value.items()}

    return (
        _frame([(0, fields(cell)) for cell in column], (), source)
        .drop(ROW)
        .cast({pl.Null: pl.String})
    )


def json_values(text: str, source: object) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text, with the line on which it starts."""
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = "nested too deeply" if isinstance(error, RecursionError) else error
            raise InputError(f"{source}, from line {line}: not valid JSON ({cause}).") from error
        yield line, value


def _records(text: str, expected: Sequence[str], source: object) -> Iterator[tuple[int, Any]]:
    values = json_values(text, source)
    first = list(islice(values, 2))
    return (
        enumerate(_rows_of_document(first[0][1], expected), 1)
        if len(first) == 1
        else chain(first, values)
    )


def _rows_of_document(document: Any, expected: Sequence[str]) -> list[Any]:
    """The rows of one JSON document: a list, a list under a key, columns, or a lone row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    fields = list(document.values())
    by_column = fields and all(isinstance(field, dict) for field in fields)  # As pandas writes.
    if by_column and (len(fields) > 1 or list not in map(type, fields[0].values())):
        index = dict.fromkeys(key for field in fields for key in field)
        return [{name: field.get(key) for name, field in document.items()} for key in index]
    lists = [field for field in fields if isinstance(field, list)]
    if {column_key(name) for name in document} & {column_key(name) for name in expected}:
        if len(lists) == len(fields) and len({len(field) for field in lists}) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
        return [document]
    return lists[0] if len(lists) == 1 else [document]


def _frame(batch: list[tuple[int, Any]], expected: Sequence[str], source: object) -> pl.DataFrame:
    rows = []
    for number, record in batch:
        if isinstance(record, str) and expected:
            record = {expected[0]: record}
        if not isinstance(record, dict):
            raise InputError(f'{source}, row {number}: expected an object, {{"column": value}}.')
        rows.append(record)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = [pl.Series(ROW, [number for number, _ in batch], pl.UInt32)]
    for key, name in zip(keys, name_columns(keys, expected, source), strict=True):
        cells = [row.get(key) for row in rows]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {list}:
            lists = [cell and [json_text(part) for part in cell] for cell in cells]
            columns.append(pl.Series(name, lists, pl.List(pl.String)))
        else:
            columns.append(pl.Series(name, map(json_text, cells), pl.String if kinds else pl.Null))
    return pl.DataFrame(columns)


def json_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return None if value != value else json.dumps(value, ensure_ascii=False, default=str)
