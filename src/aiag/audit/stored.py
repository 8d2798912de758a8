"""Records that are kept in files."""

import json
from pathlib import Path
from typing import Self, get_args

from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.tables import write_atomically


class Stored(Record):
    """A record whose JSON names its format and the version of that format."""

    format: str
    version: int

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(Path(path).read_bytes(), path)

    @classmethod
    def from_json(cls, text: str | bytes, source: object = "This") -> Self:
        kind = cls.model_fields["format"].default
        versions = get_args(cls.model_fields["version"].annotation)
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or fields.get("format") != kind:
            raise InputError(f"{source} is not an {kind}.")
        if fields.get("version") not in versions:
            raise InputError(
                f"{source} is an {kind} of version {fields.get('version')}, and this aiag reads "
                f"version {max(versions)}. Upgrade aiag."
            )
        return validated(cls, fields, f"{source} is damaged")
