"""Which model, settings and prompts each seat gets from a `--config` file."""

from collections.abc import Mapping
from typing import Any

from aiag.errors import InputError
from aiag.models import DEFAULT_MODEL, LM, Settings
from aiag.players import ModelPlayer, Prompts
from aiag.records import validated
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
