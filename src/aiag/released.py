"""The earlier names of what has been renamed or moved. Programs that use them keep working."""

import sys
from importlib import import_module
from typing import Any

_MODULES = {
    "aiag.protocols": {
        "referee": "aiag.engine.referee",
        "results": "aiag.engine.results",
        "games": "aiag.games.game",
        "language": "aiag.games.language",
        "combiners": "aiag.games.combiners",
        "computation": "aiag.games.computation",
    },
    "aiag.procedural": {
        "debate": "aiag.protocols.debate",
        "recursive": "aiag.protocols.recursive",
    },
}
_CLASSES = {
    "aiag.runs": {"Estimate": "CostEstimate"},
    "aiag.review": {name: f"Review{name}" for name in ("Judge", "Panel", "Ruling", "Turn")},
}
_HINTS = {"aiag.games.game": ("Judge", "Skeptic", "Splitter")}
"""Types that only described a player's methods."""


def keep_names(package: str) -> None:
    """Call it at the end of the package's `__init__`."""
    names = vars(sys.modules[package])
    for old, new in _MODULES.get(package, {}).items():
        names[old] = sys.modules[f"{package}.{old}"] = module = import_module(new)
        vars(module).update(dict.fromkeys(_HINTS.get(new, ()), Any))
    for old, new in _CLASSES.get(package, {}).items():
        names[old] = names[new]
        names["__all__"].append(old)
