"""The settings `best_of` and `assigned`, from a `--config` file and the command line."""

from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt

from aiag.errors import InputError
from aiag.players.best_of import MAX_DRAFTS
from aiag.records import Record, validated


class Tactics(Record):
    best_of: StrictInt = Field(default=1, ge=1, le=MAX_DRAFTS)
    assigned: bool = False


def read_tactics(
    top: dict[str, Any],
    seats: dict[str, dict[str, Any]],
    given: dict[str, Any],
    config: Path | None,
) -> dict[str, Tactics]:
    """Return each debater's tactics, and remove them from the file's settings."""

    def taken(table: dict[str, Any]) -> dict[str, Any]:
        return {name: table.pop(name) for name in Tactics.model_fields if name in table}

    validated(Tactics, given)
    shared, tactics = taken(top), {}
    for role, table in seats.items():
        own = taken(table)
        if role.startswith("judge") or role.endswith("fallback"):
            if own:
                raise InputError(f"{config} [{role}]: {min(own)} is for debaters")
            continue
        only_provers = {} if role == "prover" else {"assigned": False}
        tactics[role] = validated(
            Tactics, shared | own | given | only_provers, f"{config} [{role}]"
        )
    return tactics
