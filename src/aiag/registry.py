"""Protocols, players and back ends by name: aiag's own, a package's, or those of a user's file.

A package adds one with an entry point in the group `aiag.protocols`, `aiag.players` or
`aiag.backends`. Nothing is imported until its name is asked for.
"""

import hashlib
import re
import sys
import traceback
from functools import cache, cached_property
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from aiag.errors import InputError

LOADED = "aiag_file_"
"""Opens the name of each module that was loaded from a user's file, and names its digest there."""
IN_A_FILE = re.compile(r"([^,\n]+\.py):([\w.]+)")


class Registry:
    def __init__(self, kind: str, group: str, built_in: dict[str, str]) -> None:
        self.kind, self._group, self.built_in = kind, group, built_in

    @cached_property
    def targets(self) -> dict[str, str]:
        """Where each name is defined. No package can take over one of aiag's."""
        from importlib.metadata import entry_points

        added = {_key(point.name): point.value for point in entry_points(group=self._group)}
        return self.built_in | added | self.built_in

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        return (
            name in self.built_in or bool(IN_A_FILE.fullmatch(name)) or _key(name) in self.targets
        )

    def load(self, name: str) -> Any:
        """Return what a registered name, or `FILE.py:NAME`, stands for."""
        in_file = IN_A_FILE.fullmatch(name.strip())
        target = in_file or self.built_in.get(_key(name)) or self.targets.get(_key(name))
        if target is None:
            known = ", ".join(self.targets)
            raise InputError(f"unknown {self.kind} '{name}': use one of {known}, or FILE.py:NAME")
        try:
            if isinstance(target, str):
                return resolve_name(target)
            path = Path(target[1]).expanduser().resolve()
            return resolve_name(f"{_run(path, path.read_bytes()).__name__}:{target[2]}")
        except Exception as error:  # It is someone else's code, and can fail in any way.
            raise InputError(f"cannot load the {self.kind} {name}: {_cause(error)}") from error


def _key(name: str) -> str:
    return name.strip().lower().replace("_", "-")


@cache
def _run(path: Path, source: bytes) -> ModuleType:
    """Run a file once for each of its texts. It can import its neighbours as a script does."""
    name = f"{LOADED}{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    spec = spec_from_file_location(name, path)
    assert spec  # The name ends in .py.
    module = sys.modules[name] = module_from_spec(spec)
    vars(module)[LOADED] = hashlib.sha256(source).hexdigest()[:16]
    sys.path.append(str(path.parent))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _cause(error: Exception) -> str:
    if isinstance(error, AttributeError) and getattr(error.obj, "__name__", "").startswith(LOADED):
        return f"the file defines no {error.name}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" ({Path(f.filename).name}, line {f.lineno})" for f in frames if f.name == "<module>"]
    return f"{type(error).__name__}: {error}{lines[0] if lines else ''}"


PROTOCOLS = Registry(
    "protocol",
    "aiag.protocols",
    {
        "recursive": "aiag.protocols.recursive:RecursiveDebate",
        "doubly-efficient": "aiag.protocols.doubly_efficient:DoublyEfficientDebate",
        "prover-estimator": "aiag.protocols.prover_estimator:ProverEstimatorDebate",
        "sensitivity": "aiag.protocols.sensitivity:SensitivityDebate",
        "stochastic": "aiag.protocols.stochastic:StochasticDebate",
        "program": "aiag.protocols.program:ProgramDebate",
        "critique": "aiag.protocols.critique:Critique",
        "open-debate": "aiag.protocols.baselines:OpenDebate",
        "consultancy": "aiag.protocols.baselines:Consultancy",
        "direct": "aiag.protocols.baselines:Direct",
        "think": "aiag.protocols.baselines:Think",
    },
)
"""Unless a protocol is named, an input goes to the first of these that takes it."""
PLAYERS = Registry(
    "player",
    "aiag.players",
    {"person": "aiag.players:Person", "arithmetic": "aiag.players:ArithmeticChecker"},
)
EVIDENCE = Registry(
    "kind of evidence",
    "aiag.evidence",
    {
        "quote": "aiag.exhibits:QuoteEvidence",
        "sum": "aiag.exhibits:SumEvidence",
    },
)
BACKENDS = Registry(
    "back end",
    "aiag.backends",
    {"openai": "aiag.models.hosted:open_hosted", "anthropic": "aiag.models.hosted:open_hosted"},
)
"""By the prefix of a model's name. A name without one is a local model's."""
VIEWS = Registry(
    "view",
    "aiag.views",
    {
        "notebook": "aiag.report.notebook:html",
        "critique": "aiag.report.critique:work_html",
    },
)
"""A view with a protocol's name draws its result in the viewer, in place of the outline."""


def service_of(model: str) -> str:
    """Return the prefix of the back end that serves this model, or "" for a local one."""
    prefix, colon, _ = model.partition(":")
    return prefix if colon and (prefix in BACKENDS.built_in or prefix in BACKENDS.targets) else ""
