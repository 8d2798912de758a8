"""Made this folder's JSON files and stored/, from the source of release 0.1.0 (473769f):

    PYTHONPATH=RELEASE/src:tests python -m released.record

Never run it on later code: the tests would then hold that code only to itself.
"""

import json
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from released import folders, interface, programs
from released.cast import Model

from aiag.cli import app
from aiag.runs import read_run

HERE = Path(__file__).parent
STORED = HERE / "stored"
# Each ends within a debate, after another has finished. A call costs 100 tokens.
BUDGETS = {
    "recursive": 1100,
    "open-debate": 1100,
    "evidence": 1800,
    "own-protocol": 600,
    "comparison": 1600,
}


def write(name, entries):
    """One entry on each line."""
    lines = (json.dumps({key: entries[key]}, separators=(",", ":"))[1:-1] for key in entries)
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def public_interface():
    found = {}
    for package in map(import_module, interface.PACKAGES):
        names = package.__all__
        found[package.__name__] = {n: interface.describe(getattr(package, n)) for n in names}
    found["commands"] = {}
    for name, command in typer.main.get_command(app).commands.items():
        options = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
        found["commands"][name] = " ".join(f for p in options for f in p.opts + p.secondary_opts)
    return found


def half_finished(name):
    folder = STORED / name
    asked = folders.advance(name, folder, budget_tokens=BUDGETS[name], concurrency=1)
    last = read_run([*folders.runs_in(folder).values()][-1])
    assert len(last) == 1 and last.calls("fish"), f"{name} did not stop within its second debate"
    half = {"requests": asked, "export": folders.exported(folder), "show": folders.shown(folder)}
    with TemporaryDirectory() as unbroken:
        asked = folders.advance(name, unbroken)
        return {
            "half": half,
            "whole": {"requests": asked, "export": folders.exported(Path(unbroken))},
        }


if __name__ == "__main__":
    shutil.rmtree(STORED, ignore_errors=True)
    STORED.mkdir()
    certificate, _ = programs.calibrated(partial(Model, []))
    certificate.save(programs.CERTIFICATE)
    write("interface.json", public_interface())
    write("programs.json", {name: programs.play(name) for name in programs.PROGRAMS})
    write("folders.json", {name: half_finished(name) for name in BUDGETS})
    for lock in STORED.rglob("run.lock"):
        lock.unlink()
