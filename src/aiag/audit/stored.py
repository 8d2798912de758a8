"""Records that are kept in files, and brought up to date when they are opened."""

import json
from pathlib import Path
from typing import ClassVar, Self

from aiag.errors import InputError
from aiag.migrations import Migrations, migrate
from aiag.records import Record, validated
from aiag.tables import write_atomically


class Stored(Record):
    """A record whose JSON names its format and the version of that format."""

    migrations: ClassVar[Migrations] = {}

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
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or fields.get("format") != kind:
            raise InputError(f"{source} is not an {kind}.")
        fields = migrate(fields, cls.migrations, source, key="version")
        return validated(cls, fields, f"{source} is damaged")
