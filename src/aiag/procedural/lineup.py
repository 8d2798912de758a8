"""Build a debate from names and a TOML file, as the command line does."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.players import ArithmeticChecker, Gate, ModelPlayer, Panel, Person
from aiag.players.without_context import WithoutContext
from aiag.procedural.baselines import Consultancy, Direct, OpenDebate
from aiag.procedural.debate import Debate
from aiag.procedural.doubly_efficient import DoublyEfficientDebate
from aiag.procedural.evidence import EvidenceDebate
from aiag.procedural.gate_settings import EvidenceSettings, panel_members, read_gate
from aiag.procedural.model_settings import ModelSettings
from aiag.procedural.negation import negated
from aiag.procedural.prover_estimator import ProverEstimatorDebate
from aiag.procedural.recursive import RecursiveDebate
from aiag.records import validated
from aiag.texts import read_text

PROTOCOLS: dict[str, type[Debate[Any]]] = {
    kind.protocol: kind
    for kind in (
        RecursiveDebate,
        DoublyEfficientDebate,
        ProverEstimatorDebate,
        Direct,
        Consultancy,
        OpenDebate,
    )
}
ROLES = ("prover", "skeptic", "estimator", "judge")


class Lineup:
    """Who sits where. Settings at the top of the file hold for all seats; a table is one seat's.

    `seats` names a model for some roles, and `shared` overrides the top of the file. A name is
    that of an `LM`, or `person`, or `arithmetic`. `checker` puts the arithmetic checker before
    the skeptic and the judge; left unset, it does so where no model was named for them.

    Several names for the judge, with commas between them, seat a `Panel`. `gate` overrides the
    file's `[gate]` table, and `evidence` the number of pieces in its `[evidence]` table.
    """

    def __init__(
        self,
        config: Path | None = None,
        seats: Mapping[str, str | None] | None = None,
        *,
        checker: bool | None = None,
        roles: tuple[str, ...] = ROLES,
        gate: Mapping[str, Any] | None = None,
        evidence: int | None = None,
        **shared: Any,
    ) -> None:
        written = _read_toml(config) if config else {}
        tables = {role: written.pop(role, {}) for role in roles}
        self._named = _given(seats or {})
        members = panel_members(tables.get("judge", {}), self._named.get("judge"))
        self._members = {f"judge {number}": each for number, each in enumerate(members, start=1)}
        self._gates = {"fallback": read_gate(written.pop("gate", {}), _given(gate or {}), config)}
        self._evidence = None
        if "evidence" in written or evidence is not None:
            read = validated(EvidenceSettings, written.pop("evidence", {}), f"{config} [evidence]")
            self._evidence = read.model_copy(update=_given({"pieces": evidence}))
            self._gates["evidence fallback"] = read.gate.beside(config)
        tables |= self._members | {r: g.fallback for r, g in self._gates.items() if g.fallback}
        tables = {r: t if isinstance(t, dict) else {"model": t} for r, t in tables.items()}
        for role, name in self._named.items():
            tables[role]["model"] = name
        if members:
            tables["judge"] = {}
        self._models = ModelSettings(written | _given(shared), tables, str(config or ""))
        self._asks_evidence = evidence is not None
        self._checker = checker

    def debate(
        self,
        protocol: str = "recursive",
        *,
        negate: bool = False,
        hide_context: bool = False,
        **rules: Any,
    ) -> Debate[Any]:
        """`rules` are the debate's own arguments, such as `depth`. None leaves one unset."""
        kind = protocol_named(protocol)
        rules = _given(rules)
        shape = {"depth", "width", "rounds"} - set(kind.shape)
        if unused := (self._named.keys() - kind.roles.keys()) | (rules.keys() & shape):
            raise InputError(f"{kind.protocol} debate has no {min(unused)}")
        if self._asks_evidence and kind is not ProverEstimatorDebate:
            raise InputError(f"evidence is for prover-estimator debate, not {kind.protocol}")
        return self._seat(kind, rules, hide_context, negate)

    def debates(
        self, protocols: Iterable[str], *, hide_context: bool = False, **rules: Any
    ) -> list[Debate[Any]]:
        """Several protocols. Each takes those of the seats and `rules` that it has."""
        kinds, rules = list(dict.fromkeys(map(protocol_named, protocols))), _given(rules)
        known = {name for kind in kinds for name in (*kind.roles, *kind.shape)}
        if unused := (self._named.keys() | rules.keys()) - known:
            raise InputError(f"none of these protocols has a {min(unused)}")
        return [
            self._seat(kind, {key: rules[key] for key in kind.shape if key in rules}, hide_context)
            for kind in kinds
        ]

    def _seat(
        self, kind: type[Debate[Any]], rules: dict[str, Any], hide: bool, negate: bool = False
    ) -> Debate[Any]:
        players = {role: self.player(role) for role in kind.roles}
        if hide:
            players["judge"] = WithoutContext(players["judge"])
        if self._evidence and kind is ProverEstimatorDebate:
            gate = self._gate("evidence fallback")
            kind, rules = EvidenceDebate, rules | self._evidence.arguments() | {"gate": gate}
        debate = kind(*players.values(), **rules)
        return negated(debate) if negate else debate

    def player(self, role: str) -> Any:
        gate = self._gate("fallback") if role == "judge" else None
        if role == "judge" and self._members:
            return Panel(*map(self._member, self._members), gate=gate)
        return Panel(self._alone(role), gate=gate) if gate else self._alone(role)

    def _gate(self, fallback: str) -> Gate | None:
        settings = self._gates[fallback]
        return settings.build(self._alone(fallback) if settings.fallback else None)

    def _member(self, role: str) -> Any:
        """In a panel the checker abstains on what it cannot compute, and asks no model."""
        if self._members[role].get("model") == "arithmetic":
            return ArithmeticChecker()
        return ArithmeticChecker(self._alone(role)) if self._checker else self._alone(role)

    def _alone(self, role: str) -> Any:
        name = self._models.name(role)
        if name == "person":
            return Person()
        checks = name is None if self._checker is None else self._checker
        if name == "arithmetic" or (checks and role in ("skeptic", "judge")):
            return ArithmeticChecker(self.model(role))
        return self.model(role)

    def model(self, role: str) -> ModelPlayer:
        """The model in a seat, or behind the checker there."""
        return self._models.player(role)


def protocol_named(name: str) -> type[Debate[Any]]:
    if kind := PROTOCOLS.get(name.strip().lower().replace("_", "-")):
        return kind
    raise InputError(f"unknown protocol '{name}': use one of {', '.join(PROTOCOLS)}")


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
