"""Records that are kept in files, and brought up to date when they are opened."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.tables import write_atomically


class Stored(Record):
    """A record whose JSON names its format and the version of that format."""

    migrations: ClassVar[dict[int, Callable[[dict[str, Any]], dict[str, Any]]]] = {}
    """By version, the step from its fields to those of the next. The file itself is not changed."""

    format: str
    version: int

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(Path(path).read_bytes(), path)

    @classmethod
    def from_json(cls, text: str | bytes, source: object = "This") -> Self:
        kind, latest = (cls.model_fields[name].default for name in ("format", "version"))
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or fields.get("format") != kind:
            raise InputError(f"{source} is not an {kind}.")
        for version, migrate in sorted(cls.migrations.items()):
            if fields.get("version") == version:
                fields = migrate(fields) | {"version": version + 1}
        if fields.get("version") != latest:
            raise InputError(
                f"{source} is an {kind} of version {fields.get('version')}, and this aiag reads "
                f"up to version {latest}. Upgrade aiag."
            )
        return validated(cls, fields, f"{source} is damaged")
