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
    return enumerate(_unwrap(first[0][1], expected), 1) if len(first) == 1 else chain(first, values)


def _unwrap(document: Any, expected: Sequence[str]) -> list[Any]:
    """The rows of one JSON document: a list, a list under a key, columns, or a lone row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    fields = list(document.values())
    if fields and all(isinstance(field, dict) for field in fields):  # The default of pandas.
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
