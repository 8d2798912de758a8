"""Tables as people really save them, in and out."""

from aiag.tables.header import ROW, column_key
from aiag.tables.json_rows import unnest
from aiag.tables.numbers import find_decimal_mark, to_numbers
from aiag.tables.read import as_text, read_frame, read_table, read_text
from aiag.tables.summary_rows import split_summary_rows
from aiag.tables.values import parse_bool, parse_bools
from aiag.tables.write import (
    check_outputs,
    escape_id,
    unescape_cells,
    write_atomically,
    write_csv,
    write_frame,
)

__all__ = [
    "ROW",
    "as_text",
    "check_outputs",
    "column_key",
    "escape_id",
    "find_decimal_mark",
    "parse_bool",
    "parse_bools",
    "read_frame",
    "read_table",
    "read_text",
    "split_summary_rows",
    "to_numbers",
    "unescape_cells",
    "unnest",
    "write_atomically",
    "write_csv",
    "write_frame",
]
