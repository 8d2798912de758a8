"""A team's policy: a file in their repository that sets the defaults of `aiag review`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.review.findings import Waiver
from aiag.texts import read_toml


class ReviewPolicy(Record):
    """A pull request can edit it, so it names no program, model or address."""

    version: Literal[1]
    pg_version: int | float | str | None = None
    runner: str | None = None
    transaction: bool | None = None
    schema_: str | None = Field(None, alias="schema")
    prelude: str | None = None
    placeholders: dict[str, str | int] = {}
    small: list[str] = []
    rows: dict[str, int | float | str] | str = {}
    small_below: int | None = None
    timeout: float | None = None
    fail_on: list[str] = []
    waive: list[Waiver] = []
    no_model: bool | None = None


def read_policy(path: Path) -> dict[str, Any]:
    """Return its settings as the options of the command, and its waivers under `waive`."""
    written = read_toml(path)
    if written.get("version") != 1:
        raise InputError(
            f"{path} needs 'version = 1', the version of its format. PostgreSQL's is pg_version."
        )
    keys = {key.replace("-", "_"): value for key, value in written.items()}
    policy = validated(ReviewPolicy, keys, str(path))
    options = policy.model_dump(by_alias=True, exclude_none=True)
    for name in options.keys() & {"schema", "prelude"}:
        options[name] = path.parent / options[name]
    rows = policy.rows
    options["rows"] = [str(path.parent / rows)] if isinstance(rows, str) else _pairs(rows)
    options["placeholder"] = _pairs(policy.placeholders)
    options["waive"] = policy.waive
    return options


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{name}={value}" for name, value in table.items()]
