import gc
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from aiag.cli import main

gc.set_threshold(50_000)  # With every library loaded, each collection is slow.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and two models at once would both crawl."""
    for item in items:
        group = "model" if item.get_closest_marker("model") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def shared():
    """Public data kept beside the checkout. Tests that need it skip where it is absent."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `aiag ARGS...` in this process; gives .status, .out and .err."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["aiag", *map(str, args)])
        monkeypatch.setenv("COLUMNS", "120")
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture
def inspect_log(tmp_path):
    """Two samples, written by Inspect itself."""
    log = pytest.importorskip("inspect_ai.log")
    from inspect_ai.model import ChatMessageAssistant, ChatMessageUser

    samples = [
        log.EvalSample(
            id=name,
            epoch=1,
            input=f"Count {name}.",
            target="KEY",
            messages=[
                ChatMessageUser(content=f"Count {name}."),
                ChatMessageAssistant(content=said),
            ],
        )
        for name, said in {"a": "Three.", "b": "A BUG."}.items()
    ]
    spec = {
        "created": "2026-01-01T00:00:00",
        "task": "t",
        "dataset": {},
        "model": "m",
        "config": {},
    }
    whole = log.EvalLog(status="success", eval=log.EvalSpec(**spec), samples=samples)
    log.write_eval_log(whole, path := tmp_path / "log.eval")
    return path


@pytest.fixture(scope="session")
def _bytecode(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bytecode")
    variables = {"PYTHONPYCACHEPREFIX": str(folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml"]
    subprocess.run(command, cwd=folder, env=variables, capture_output=True)
    folder.chmod(0o755)
    return folder, " ".join(f"{name}={value}" for name, value in variables.items())


@pytest.fixture
def quick_pytest(_bytecode, monkeypatch):
    """For the sandbox. With its bytecode ready and no plug-ins, pytest starts far sooner."""
    folder, variables = _bytecode
    monkeypatch.setenv("AIAG_SANDBOX_READ", str(folder))
    return f"{variables} {sys.executable} -m pytest -q"
