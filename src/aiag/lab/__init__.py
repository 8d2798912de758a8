"""Seeded experiments with known ground truth, which put measured values beside the theory.

Each is a module of this package, whose `run(seed)` yields its figures and then its finding.
"""

from importlib import import_module

from aiag.errors import InputError
from aiag.lab.results import Experiment, Figure, Point
from aiag.sync import run_sync

__all__ = ["EXPERIMENTS", "Experiment", "Figure", "Point", "run"]

EXPERIMENTS = {
    "obfuscation": "A liar beats recursive debate, and earns nothing against an estimator.",
    "stochastic": "Win rates and samples per role, against several kinds of liar.",
    "bad-labels": "Liars, skeptics and failing judges try to get a wrong verdict from verify.",
    "blind-spot": "Failure against panel size, for independent and correlated evidence.",
    "steering": "A prover aims at a panel's blind spot, and breaks a benchmark's certificate.",
    "patient-adversary": "A clean record, then an attack: the monitor beside the pooled bound.",
}


def run(name: str, seed: int = 0) -> Experiment:
    """Run one of `EXPERIMENTS`. The same seed gives the same result."""
    known = name.strip().lower().replace("_", "-")
    if known not in EXPERIMENTS:
        raise InputError(f"unknown experiment '{name}': use one of {', '.join(EXPERIMENTS)}")
    module = import_module(f"{__name__}.{known.replace('-', '_')}")

    async def experiment() -> Experiment:
        *figures, finding = [part async for part in module.run(seed)]
        return Experiment(name=known, seed=seed, finding=finding, figures=tuple(figures))

    return run_sync(experiment())
