"""Panels, gates and evidence, as a `--config` file and the command line spell them."""

import re
from collections.abc import Mapping
from os.path import exists
from pathlib import Path
from typing import Any

from pydantic import Field

from aiag.errors import InputError
from aiag.players import Gate
from aiag.protocols.prover_estimator.evidence_actions import EvidencePrompts
from aiag.records import Record, validated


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
