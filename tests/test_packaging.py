"""aiag as users install it: in an environment of its own, away from the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from loopback import Loopback

pytestmark = pytest.mark.server  # A package index.

ROOT = Path(__file__).parents[1]
PINS = ("-c", ROOT / "constraints.txt")
HEAVY = {
    *("anthropic", "inspect_ai", "jinja2", "matplotlib", "numpy", "openai", "polars"),
    *("psycopg", "pydantic", "ray", "scipy", "torch", "transformers"),
}


def call(*command, cwd=None, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Environment:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv" / "bin"
        venv.create(folder / "venv")

    def install(self, *arguments):
        pip = (sys.executable, "-m", "pip", "--python", self.bin / "python")
        call(*pip, "install", "-q", "--no-compile", *PINS, *arguments, cwd=self.folder)

    def aiag(self, *arguments, status=0):
        return call(self.bin / "aiag", *arguments, cwd=self.folder, status=status)

    def python(self, code):
        return call(self.bin / "python", "-c", code, cwd=self.folder).stdout.strip()

    def assert_debates(self):
        assert Path(self.python("import aiag; print(aiag.__file__)")).is_relative_to(self.folder)
        with Loopback() as server:
            model = ("--model", "openai:any", "--base-url", server.url)
            result = json.loads(self.aiag("debate", "Ice floats.", *model, "--json").stdout)
        assert result["status"] == "resolved"
        assert sum(cost["calls"] for cost in result["cost"].values()) == server.count > 0


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("aiag-*.whl"))


@pytest.fixture(scope="module")
def base(wheel, tmp_path_factory):
    """The wheel without extras. The dependencies are slow to install, so all tests share them."""
    environment = Environment(tmp_path_factory.mktemp("elsewhere").resolve())
    environment.install(wheel)
    yield environment
    shutil.rmtree(environment.folder)


def test_wheel_holds_every_file_that_is_not_code(wheel):
    source = ROOT / "src"
    found = (source / "aiag").rglob("*.*")
    files = [path for path in found if path.suffix != ".py" and "__pycache__" not in path.parts]
    names = {path.relative_to(source).as_posix() for path in files}
    with zipfile.ZipFile(wheel) as archive:
        assert "aiag/py.typed" in names and names <= set(archive.namelist())


def test_wheel_runs_a_debate(base):
    base.assert_debates()


def test_base_install_has_no_torch_and_audits(base):
    assert base.python("from importlib.util import find_spec; print(find_spec('torch'))") == "None"
    shutil.copy(ROOT / "examples" / "judges.csv", base.folder)
    result = json.loads(base.aiag("audit", "judges.csv", "--html", "audit.html", "--json").stdout)
    assert (result["items"], len(result["agents"])) == (240, 5)
    page = (base.folder / "audit.html").read_text("utf-8")
    assert "<style" in page and all(agent in page for agent in result["agents"])


def test_local_model_names_its_extra(base):
    message = base.aiag("debate", "Ice floats.", status=2).stderr
    assert message.count("\n") == 1
    assert 'pip install ".[local]"' in message and '"torch>=' in message
    assert "aiag[" not in message


def test_named_command_adds_the_extra(base):
    (base.folder / "change.sql").write_text("CREATE TABLE notes (id int);")
    schema = ("--schema", ROOT / "examples" / "review" / "schema.sql", "--pg-version", 14)
    message = base.aiag("review", "change.sql", *schema, "--no-model", status=2).stderr
    base.install(*shlex.split(re.search(r"anywhere with `pip install (.*)`", message)[1]))
    base.python("import psycopg, rattler")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_install_from_a_git_url_runs_a_debate(base):
    base.install("--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    origin = "from importlib.metadata import distribution as d; "
    origin += "print(d('aiag').read_text('direct_url.json'))"
    assert json.loads(base.python(origin))["vcs_info"]["vcs"] == "git"
    base.assert_debates()


def test_help_imports_nothing_heavy():
    done = call(sys.executable, "-X", "importtime", "-m", "aiag", "--help")
    imported = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert "debate" in done.stdout and "typer" in imported
    assert not imported & HEAVY
