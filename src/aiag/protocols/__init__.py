"""One protocol a file: its options, its rules and its result."""

from aiag.released import keep_names

keep_names(__name__)
