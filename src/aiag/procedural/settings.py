"""The settings of seats, as a `--config` file and the command line spell them."""

import re
from collections.abc import Container, Mapping
from os.path import exists
from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt

from aiag.errors import InputError
from aiag.models import DEFAULT_MODEL, LM, Settings
from aiag.players import Gate, ModelPlayer, Prompts
from aiag.players.best_of import MAX_DRAFTS
from aiag.protocols.prover_estimator.evidence_actions import EvidencePrompts
from aiag.records import Record, validated
from aiag.registry import PLAYERS, service_of

_ADDRESS = ("base_url", "api_key_env")


class ModelSettings:
    """Each seat's own table, laid over the `shared` one. Errors name the file `source`."""

    def __init__(
        self, shared: dict[str, Any], seats: Mapping[str, dict[str, Any]], source: str
    ) -> None:
        self._shared, self._seats, self._source = shared, seats, source
        self._parse(shared, None)
        for role, table in seats.items():  # A mistake shows even in a seat left unused.
            self._parse(table, role)

    def name(self, role: str) -> str | None:
        """Return the name of the seat's player, or None where the user named none."""
        name: str | None = self._seats.get(role, {}).get("model", self._shared.get("model"))
        return name

    def player(self, role: str) -> ModelPlayer:
        shared, own = dict(self._shared), dict(self._seats.get(role, {}))
        for table in (shared, own):
            if table.get("model") in PLAYERS:
                del table["model"]
        common, name = shared.get("model", DEFAULT_MODEL), own.get("model")
        if name not in (None, common):
            shared.pop("revision", None)
        # An address and its key go together, and only to the service that they were given for.
        if "base_url" in own or service_of(name or common) != self._shared_service():
            shared = {key: value for key, value in shared.items() if key not in _ADDRESS}
        prompts = {**shared.get("prompts", {}), **own.get("prompts", {})}
        settings, parsed = self._parse({**shared, **own, "prompts": prompts}, role)
        return ModelPlayer(LM(**settings.model_dump()), parsed)

    def _shared_service(self) -> str:
        """Return the shared model's service, or the first hosted seat's, or "" for none."""
        tables = (self._shared, *self._seats.values())
        return next(filter(None, (service_of(table.get("model", "")) for table in tables)), "")

    def _parse(self, table: dict[str, Any], role: str | None) -> tuple[Settings, Prompts]:
        where = " ".join(filter(None, [self._source, role and f"[{role}]"]))
        if "api_key" in table:
            raise InputError(f"{where}: keep the key out of files, and name it in api_key_env")
        settings = {key: value for key, value in table.items() if key != "prompts"}
        return (
            validated(Settings, settings, where),
            Prompts.read(table.get("prompts", {}), f"{where} prompts"),
        )


class Tactics(Record):
    best_of: StrictInt = Field(default=1, ge=1, le=MAX_DRAFTS)
    assigned: bool = False


def read_tactics(
    top: dict[str, Any],
    seats: dict[str, dict[str, Any]],
    given: dict[str, Any],
    config: Path | None,
    drafting: Container[str],
) -> dict[str, Tactics]:
    """Return each debater's tactics, and remove them from the file's settings.

    Outside a seat's table, `assigned` is for the prover, and `best_of` for the `drafting` roles.
    """

    def taken(table: dict[str, Any]) -> dict[str, Any]:
        return {name: table.pop(name) for name in Tactics.model_fields if name in table}

    validated(Tactics, given)
    shared, tactics = taken(top), {}
    validated(Tactics, shared, str(config))
    for role, table in seats.items():
        own = taken(table)
        if role.startswith("judge") or role.endswith("fallback"):
            if own:
                raise InputError(f"{config} [{role}]: {min(own)} is for debaters")
            continue
        applies = {"assigned": role == "prover", "best_of": role.split()[0] in drafting}
        every, flags = ({k: v for k, v in each.items() if applies[k]} for each in (shared, given))
        tactics[role] = validated(Tactics, every | own | flags, f"{config} [{role}]")
    return tactics


class GateSettings(Record):
    """The table `[gate]`, or `[evidence.gate]`."""

    certificate: Path | None = None
    max_failure: float | None = None
    monitor: Path | None = None
    fallback: str | dict[str, Any] | None = None
    """A name, or a seat's table."""

    def beside(self, config: Path | None) -> "GateSettings":
        """Resolve the paths from the config file's folder."""
        folder = config.parent if config else Path()
        paths = {name: self[name] for name in ("certificate", "monitor") if self[name]}
        return self.model_copy(update={n: folder / p.expanduser() for n, p in paths.items()})

    def build(self, fallback: Any) -> Gate | None:
        if self == GateSettings():
            return None
        return Gate(self.certificate, self.max_failure, monitor=self.monitor, fallback=fallback)


class EvidenceSettings(Record):
    """The table `[evidence]`: the arguments of `EvidenceDebate`."""

    pieces: int | None = None
    keep: int | None = None
    challenge: bool | None = None
    embedder: str | None = None
    prompts: EvidencePrompts | None = None
    gate: GateSettings = Field(default_factory=GateSettings)

    def arguments(self) -> dict[str, Any]:
        given = self.model_dump(exclude={"prompts", "gate"}, exclude_none=True)
        return given | {"evidence_prompts": self.prompts}


def read_gate(written: Any, given: Mapping[str, Any], config: Path | None) -> GateSettings:
    in_file = validated(GateSettings, written, f"{config} [gate]").beside(config)
    return validated(GateSettings, in_file.model_dump() | dict(given))


def panel_members(written: Any, named: str | None) -> list[dict[str, Any]]:
    """Return a table of settings for each member, if the seat has several players."""
    if isinstance(written, list):
        if named is None and not written:
            raise InputError("the list of judges is empty")
        if named is None:
            return [each if isinstance(each, dict) else _member(each) for each in written]
        written = {}
    table = written if isinstance(written, dict) else {"model": written}
    names = table.get("model") if named is None else named
    if isinstance(names, str) and "," in names and not exists(names):  # noqa: PTH110
        names = [name.strip() for name in names.split(",") if name.strip()]
    if not isinstance(names, list):
        return []
    if own := table.keys() & {"base_url", "api_key_env", "revision"}:
        raise InputError(f"{min(own)} is one model's: give each member a [[judge]] table")
    return panel_members([table | _member(name) for name in names], None)


def _member(written: Any) -> dict[str, Any]:
    """Parse `MODEL` or `NAME=MODEL`."""
    if isinstance(written, str) and (named := re.fullmatch(r"([^=/:]+)=(.+)", written)):
        return {"name": named[1].strip(), "model": named[2].strip()}
    return {"model": written}
