"""Build a debate from names and a TOML file, as the command line does."""

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.models import Settings
from aiag.players import (
    ArithmeticChecker,
    Assigned,
    BestOf,
    Gate,
    ModelPlayer,
    Panel,
    WithoutContext,
)
from aiag.players.best_of import can_draft
from aiag.procedural.settings import (
    EvidenceSettings,
    ModelSettings,
    Tactics,
    panel_members,
    read_gate,
    read_tactics,
)
from aiag.protocols.debate import Debate, numbered
from aiag.protocols.prover_estimator import EvidenceDebate, ProverEstimatorDebate
from aiag.records import validated
from aiag.registry import IN_A_FILE, PLAYERS, PROTOCOLS
from aiag.subjects import as_subject
from aiag.texts import read_toml

Kind = type[Debate[Any]]

ROLES = ("prover", "skeptic", "estimator", "judge")
_COMPARED = {
    "claim": ["consultancy", "open-debate", "recursive", "doubly-efficient", "prover-estimator"],
    "question": ["consultancy", "open-debate"],
}


class Lineup:
    """Builds debates. Settings at the top of the file hold for all seats; a table is one seat's.

    `seats` names a player for some roles, and `shared` overrides the top of the file. A name is
    that of an `LM`, of a registered player, or `FILE.py:NAME`. `checker` puts the arithmetic
    checker before the skeptic and the judge; left unset, it does so where no model was named.

    Several names for the judge, with commas between them, seat a `Panel`, which may vote by a
    saved `rule`. `gate` overrides the file's `[gate]` table, and `evidence` the number of pieces
    in its `[evidence]` table.

    The file may set a protocol's options, at its top or in a table named after the protocol.
    `protocols` are any beyond aiag's own whose seats and options it may name. `entry` names one
    of its `[entries.NAME]` tables, which is laid over the rest and over these arguments.

    `best_of` makes each model debater `BestOf` so many, and `assigned` makes the prover
    `Assigned`. Both may also stand in the file, at its top or in a seat's table.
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
        rule: Path | None = None,
        protocols: Iterable[str | Kind] = (),
        entry: str | None = None,
        best_of: int | None = None,
        assigned: bool | None = None,
        **shared: Any,
    ) -> None:
        written = read_config(config)
        entries = entries_in(written, config)
        written.pop("entries", None)
        self._asks = {"best_of": best_of, "assigned": assigned}
        self._entry, tactics = entries[entry][1] if entry else {}, _without_none(self._asks)
        if entry:  # What it sets is what tells it from the others, so no flag overrides that.
            seated = {role: {"model": name} for role, name in _without_none(seats or {}).items()}
            written = _merge(written, _without_none(shared) | tactics | seated)
            written, seats, shared, tactics = _merge(written, self._entry), {}, {}, {}
        installed = [name for name in written if name in PROTOCOLS]
        self._kinds = [*own_protocols(), *map(protocol_named, [*installed, *protocols])]
        self._options = _take_options(written, self._kinds, config)
        added = [role for kind in self._kinds for role in kind.roles if role not in ROLES]
        tables = {role: written.pop(role, {}) for role in dict.fromkeys([*roles, *added])}
        self._named = _without_none(seats or {})
        self._several = {}
        for role in {kind.several for kind in self._kinds if kind.several}:
            if many := panel_members(tables[role], self._named.get(role)):
                self._several[role] = numbered(role, len(many))
                tables |= zip(self._several[role], many, strict=True)
                self._named[role] = many[0].get("model")
                for table in many:
                    table.pop("name", None)
        members = panel_members(tables.get("judge", {}), self._named.get("judge"))
        self._rule, self._member_names = rule, [each.pop("name", None) for each in members]
        if rule and not members:
            raise InputError("a rule is for a panel: name its members, as in --judge A,B,C")
        self._members = {f"judge {number}": each for number, each in enumerate(members, start=1)}
        self._gates = {
            "fallback": read_gate(written.pop("gate", {}), _without_none(gate or {}), config)
        }
        self._evidence = None
        if "evidence" in written or evidence is not None:
            read = validated(EvidenceSettings, written.pop("evidence", {}), f"{config} [evidence]")
            self._evidence = read.model_copy(update=_without_none({"pieces": evidence}))
            self._gates["evidence fallback"] = read.gate.beside(config)
        tables |= self._members | {r: g.fallback for r, g in self._gates.items() if g.fallback}
        tables = {r: t if isinstance(t, dict) else {"model": t} for r, t in tables.items()}
        for role, name in self._named.items():
            tables.setdefault(role, {}).update(_without_none({"model": name}))
        if members:
            tables["judge"] = {}
        drafting = {role for kind in self._kinds for role in _drafting_roles(kind)}
        self._tactics = read_tactics(written, tables, tactics, config, drafting)
        self._models = ModelSettings(written | _without_none(shared), tables, str(config or ""))
        self._asks_evidence = evidence is not None
        self._checker = checker

    def debate(
        self,
        protocol: str | Kind = "recursive",
        *,
        negate: bool = False,
        hide_context: bool = False,
        **rules: Any,
    ) -> Debate[Any]:
        """Build a debate. `rules` are its own arguments, such as `depth`; None leaves one unset."""
        kind, rules = protocol_named(protocol), _without_none(rules)
        others = {name for each in self._kinds for name in each.declared} - kind.declared.keys()
        if unused := (self._named.keys() - kind.roles.keys()) | (rules.keys() & others):
            raise InputError(f"{kind.protocol} debate has no {min(unused)}")
        if self._asks_evidence and kind is not ProverEstimatorDebate:
            raise InputError(f"evidence is for prover-estimator debate, not {kind.protocol}")
        self._check_tactics([kind])
        debate = self._build(kind, rules, hide_context)
        return debate.negation() if negate else debate

    def debates(
        self, protocols: Iterable[str | Kind], *, hide_context: bool = False, **rules: Any
    ) -> list[Debate[Any]]:
        """Build several protocols. Each takes those of the seats and `rules` that it has."""
        kinds, rules = list(dict.fromkeys(map(protocol_named, protocols))), _without_none(rules)
        known = {name for kind in kinds for name in (*kind.roles, *kind.declared)}
        if unused := (self._named.keys() | rules.keys()) - known:
            raise InputError(f"none of these protocols has a {min(unused)}")
        if self._asks_evidence and ProverEstimatorDebate not in kinds:
            raise InputError("evidence is for prover-estimator debate, which is not among these")
        self._check_tactics(kinds)
        return [
            self._build(
                kind, {key: rules[key] for key in kind.declared.keys() & {*rules}}, hide_context
            )
            for kind in kinds
        ]

    def _check_tactics(self, kinds: list[Kind]) -> None:
        debaters = {role for kind in kinds for role in kind.roles} - {"judge"}
        if self._asks["assigned"] and "prover" not in debaters:
            raise InputError(f"{kinds[0].protocol} debate has no prover to be assigned")
        if self._asks["best_of"] not in (None, 1) and not any(map(_drafting_roles, kinds)):
            raise InputError(f"{kinds[0].protocol} debate has no debater to take the best of N")

    def _build(self, kind: Kind, rules: dict[str, Any], hide: bool) -> Debate[Any]:
        players = {role: self.player(role) for role in kind.roles}
        if kind.several in self._several:
            players[kind.several] = [*map(self.player, self._several[kind.several])]
        if hide and "judge" not in players:
            raise InputError(f"{kind.protocol} debate has no judge to hide the context from")
        if hide:
            players["judge"] = WithoutContext(players["judge"])
        rules = self._options.get(kind, {}) | {
            k: v for k, v in rules.items() if k not in self._entry
        }
        if self._evidence and kind is ProverEstimatorDebate:
            gate = self._gate("evidence fallback")
            kind, rules = EvidenceDebate, rules | self._evidence.arguments() | {"gate": gate}
        return kind(*players.values(), **rules)

    def player(self, role: str) -> Any:
        gate = self._gate("fallback") if role == "judge" else None
        if role == "judge" and self._members:
            members: Any = [*map(self._member, self._members)]
            if any(names := self._member_names):
                members = dict(zip(names, members, strict=True))
                if None in members or len(members) < len(names):
                    raise InputError("give each member of the panel a name of its own, or none")
            return Panel(members, gate=gate, rule=self._rule)
        return Panel(self._single_player(role), gate=gate) if gate else self._single_player(role)

    def model(self, role: str) -> ModelPlayer:
        """Return the model in a seat, or behind the checker there."""
        return self._models.player(role)

    def _gate(self, fallback: str) -> Gate | None:
        settings = self._gates[fallback]
        return settings.build(self._single_player(fallback) if settings.fallback else None)

    def _member(self, role: str) -> Any:
        """Build a panel's member. There the checker abstains, and asks no model."""
        if self._members[role].get("model") == "arithmetic":
            return ArithmeticChecker()
        return (
            ArithmeticChecker(self._single_player(role))
            if self._checker
            else self._single_player(role)
        )

    def _single_player(self, role: str) -> Any:
        name = self._models.name(role)
        if name == "arithmetic":
            return ArithmeticChecker(self.model(role))
        is_model = not (name and name in PLAYERS)
        player = self.model(role) if is_model else self._registered(name or "")
        tactics = self._tactics.get(role, Tactics())
        if is_model and tactics.best_of > 1:
            player = BestOf(player, tactics.best_of)
        if tactics.assigned:
            player = Assigned(player)
        checks = name is None if self._checker is None else self._checker and name != "person"
        return ArithmeticChecker(player) if checks and role in ("skeptic", "judge") else player

    def _registered(self, name: str) -> Any:
        """Load a player by name. A class is called with no argument."""
        found = PLAYERS.load(name)
        try:
            return found() if inspect.isclass(found) else found
        except TypeError as error:
            raise InputError(f"cannot make the player {name}: {error}") from error


def protocol_named(name: str | Kind) -> Kind:
    kind = PROTOCOLS.load(name) if isinstance(name, str) else name
    if not (inspect.isclass(kind) and issubclass(kind, Debate)):
        raise InputError(f"the protocol {name} must be a subclass of aiag.procedural.Debate")
    if missing := [each for each in ("protocol", "roles") if not hasattr(kind, each)]:
        raise InputError(f"the protocol {name} needs the class attribute `{missing[0]}`")
    if shared := kind.declared.keys() & {*Settings.model_fields, "prompts", "gate", "evidence"}:
        raise InputError(f"{min(shared)} is a setting of the seats: rename that option of {name}")
    if kind.protocol in PROTOCOLS.built_in and not issubclass(kind, PROTOCOLS.load(kind.protocol)):
        raise InputError(f"{kind.protocol} is the name of one of aiag's protocols: rename {name}")
    if not kind.subjects:
        raise InputError(f"{kind.protocol} debate takes no sentence: play it from Python")
    return kind


def own_protocols() -> list[Kind]:
    """Return those of aiag's own that can be played from the command line."""
    return [kind for kind in map(PROTOCOLS.load, PROTOCOLS.built_in) if kind.subjects]


def default_protocol(claim: Any = "", *, steps: bool = False) -> Kind:
    """Return the first protocol that takes this input."""
    subject = as_subject(claim)
    kinds = [kind for kind in own_protocols() if isinstance(subject, kind.subjects)]
    return next((kind for kind in kinds if steps and "steps" in kind.inputs), kinds[0])


def compared_protocols(claim: Any) -> list[str]:
    """Return those that a comparison plays unless it is given others."""
    return _COMPARED.get(as_subject(claim).kind) or [default_protocol(claim).protocol]


def read_config(path: Path | None) -> dict[str, Any]:
    def beside(value: Any) -> Any:
        """A player's file is found from this file's folder."""
        if isinstance(value, dict):
            return {key: beside(each) for key, each in value.items()}
        if path and isinstance(value, str) and IN_A_FILE.fullmatch(value):
            return str(path.parent / Path(value).expanduser())
        return list(map(beside, value)) if isinstance(value, list) else value

    return dict(beside(read_toml(path))) if path else {}


def entries_in(
    written: dict[str, Any], config: Path | None
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return the protocol and the other settings of each `[entries.NAME]` table."""
    entries = written.get("entries", {})
    if not isinstance(entries, dict) or not all(
        isinstance(each, dict) and isinstance(each.get("protocol"), str)
        for each in entries.values()
    ):
        raise InputError(f"{config}: each entry is a table [entries.NAME] with a protocol")
    return {
        name: (table["protocol"], {key: each for key, each in table.items() if key != "protocol"})
        for name, table in entries.items()
    }


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: _merge(under[key], over[key]) for key in both}


def _take_options(
    written: dict[str, Any], kinds: list[Kind], config: Path | None
) -> dict[Kind, dict[str, Any]]:
    """Remove each protocol's options from the file's settings."""
    options = {}
    for kind in kinds:
        own = written.get(kind.protocol, {})
        if not isinstance(own, dict) or own.keys() - kind.declared.keys():
            known = ", ".join(sorted(kind.declared)) or "none"
            raise InputError(f"{config} [{kind.protocol}] must be a table of its options: {known}")
        options[kind] = {name: written[name] for name in kind.declared.keys() & {*written}} | own
    for name in {name for kind in kinds for name in (kind.protocol, *kind.declared)}:
        written.pop(name, None)
    return options


def _without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _drafting_roles(kind: Kind) -> list[str]:
    return [role for role, actions in kind.roles.items() if can_draft(actions)]
