"""What worked with release 0.1.0 still works. Additions are allowed everywhere."""

import inspect
import json
import math
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from released import folders, interface, programs

from aiag.runs import read_run

HERE = Path(__file__).parent
INTERFACE, PROGRAMS, FOLDERS = (
    json.loads((HERE / f"{name}.json").read_bytes())
    for name in ("interface", "programs", "folders")
)
CORRECTED = {
    # With evidence, its bounds left out the stake of the last level.
    "evidence": ".scorecard.payoff.interval",
}


def changes(recorded, now, path=""):
    """Each place where a recorded value is gone or different."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        for key in recorded:
            if key not in now:
                yield f"{path}.{key} is gone"
            elif key != "format_version":
                yield from changes(recorded[key], now[key], f"{path}.{key}")
    elif isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from changes(*pair, f"{path}[{index}]")
    elif not same(recorded, now):
        yield f"{path} was {recorded!r} and is {now!r}"


def same(recorded, now):
    if isinstance(recorded, float) and isinstance(now, float):
        return math.isclose(recorded, now, rel_tol=1e-7, abs_tol=1e-12)
    return recorded == now and isinstance(recorded, bool) == isinstance(now, bool)


def assert_kept(recorded, now, corrected=()):
    found = [each for each in changes(recorded, now) if not each.startswith(corrected)]
    assert not found, "\n".join(found[:10])


def breaks(thing, released):
    """What a function or a class no longer offers."""
    if "call" in released:
        now = interface.parameters(thing)
        if not interface.takes_the_same_calls(released["call"], now):
            yield f"took ({released['call']}) and takes ({now})"
    if "methods" in released and not inspect.isclass(thing):
        yield "is no longer a class"
        return
    for name in released.get("attributes", "").split():
        if name not in interface.fields(thing) and not hasattr(thing, name):
            yield f"has no {name}"
    for name, call in released.get("methods", {}).items():
        if any(name in vars(kind) for kind in thing.__mro__):
            yield from (f"{name} {each}" for each in breaks(getattr(thing, name), {"call": call}))
        else:
            yield f"has no {name}()"


@pytest.mark.parametrize("package", interface.PACKAGES)
def test_public_names(package):
    module, released = import_module(package), INTERFACE[package]
    assert released.keys() - set(module.__all__) == set()
    found = [f"{n} {each}" for n in released for each in breaks(getattr(module, n), released[n])]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_flags(command):
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", folders.aiag(command, "--help"))
    # Only where they open a row, since one flag's help may mention another.
    rows = re.findall(r"^[^\w\n-]{0,8}((?:--?\w[\w-]*[ ,/]*)+)", uncoloured, re.MULTILINE)
    listed = re.findall(r"[\w-]+", " ".join(rows))
    assert set(INTERFACE["commands"][command].split()) - set(listed) == set()


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    assert_kept(PROGRAMS[name], programs.play(name))


def test_the_certificate_certifies_its_own_players_only():
    results = programs.play("stored_certificate")["results"]
    marks = [result["gates"][0]["mark"] for result in results]
    assert marks == ["certified", "uncertified", "refused", "refused"]


@pytest.fixture(params=FOLDERS)
def folder(request, tmp_path):
    return shutil.copytree(HERE / "stored" / request.param, tmp_path / request.param)


def test_a_half_finished_folder_reads(folder):
    half = FOLDERS[folder.name]["half"]
    assert folders.stored_requests(folder) == half["requests"]
    assert_kept(half["export"], folders.exported(folder))
    assert_kept(half["show"], folders.shown(folder), CORRECTED.get(folder.name, ()))
    assert "Ice floats on water." in folders.aiag("show", folder, "--id", "ice")
    for name, path in folders.runs_in(folder).items():
        read = [[each.id, each.label, each.result["score"]] for each in read_run(path)]
        assert read == [[line["id"], line["label"], line["score"]] for line in half["export"][name]]


def test_a_half_finished_folder_resumes_and_pays_for_no_call_twice(folder):
    half, whole = FOLDERS[folder.name]["half"], FOLDERS[folder.name]["whole"]
    asked = folders.advance(folder.name, folder)
    assert sorted(half["requests"] + asked) == whole["requests"]
    assert_kept(whole["export"], folders.exported(folder))
    assert folders.advance(folder.name, folder) == []


@pytest.mark.parametrize("name", FOLDERS)
def test_an_unbroken_run_gives_the_same(name, tmp_path):
    asked = folders.advance(name, tmp_path)
    assert_kept(FOLDERS[name]["whole"], {"requests": asked, "export": folders.exported(tmp_path)})
