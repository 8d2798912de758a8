"""Tables as people really save them, in and out."""

from aiag.tables.header import column_key
from aiag.tables.json_rows import unnest
from aiag.tables.read import ROW, as_text, read_frame, read_table, read_text
from aiag.tables.values import parse_bool, parse_bools
from aiag.tables.write import check_outputs, write_atomically, write_csv, write_frame

__all__ = [
    "ROW",
    "as_text",
    "check_outputs",
    "column_key",
    "parse_bool",
    "parse_bools",
    "read_frame",
    "read_table",
    "read_text",
    "unnest",
    "write_atomically",
    "write_csv",
    "write_frame",
]
