"""Runs the manual's `sh`, `console` and `python` blocks, each page from top to bottom.

- A command should exit 0, unless its comment says otherwise: `aiag ...  # exit 1`.
- The output in a `console` block should appear, unless a model wrote it. `...` skips any text.
- So should a `text` block that follows a `python` one.
- `<!-- not run: REASON -->` above a block leaves it out.
- Every model, hosted or local, is played by `Loopback`.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from functools import cached_property
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import command_reference
import pytest
from loopback import Loopback
from markdown_it import MarkdownIt

from aiag import LM
from aiag.models.hosted import open_hosted
from aiag.registry import service_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

PUBLIC = [
    "aiag",
    "aiag.audit",
    "aiag.exhibits",
    "aiag.lab",
    "aiag.players",
    "aiag.procedural",
    "aiag.review",
    "aiag.review.seeded",
    "aiag.runs",
    "aiag.runs.calibration",
    "aiag.runs.compare",
    "aiag.training",
    "aiag.verify",
]

NOT_RUN = re.compile(r"<!-- not run: \S.* -->")
SHELLS = ("sh", "bash", "shell", "console")
# Installing is tested in test_packaging.py, and benchmarks need real models.
SETUP = re.compile(
    r"(git clone|cd aiag|make|pip|source|\.|python3? -m (venv|pip|benchmarks\.\w+))( |$)"
)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    """The language, first line number and text of each block that is not left out."""
    found = tokens(page)
    for before, token in zip([None, *found], found, strict=False):
        if token.type == "fence" and not (before and NOT_RUN.match(before.content)):
            yield token.info.strip(), token.map[0] + 2, token.content


def commands(language, text):
    """Each command, with the output that the block shows for it."""
    text = text.replace("\\\n", " ")
    if language == "console":
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    return [(line, "") for line in text.splitlines() if shlex.split(line, comments=True)]


def assert_shown(shown, printed, where):
    for part in re.split(r"\n|\.\.\.", shown):
        assert " ".join(part.split()) in " ".join(printed.split()), where


class Reader:
    """Types a page's examples. `aiag` runs in this process, where the models are stand-ins."""

    def __init__(self, cli, server, monkeypatch):
        self.cli, self.server, self.monkeypatch = cli, server, monkeypatch
        self.names = {"__name__": "__main__"}

    def follow(self, page):
        printed = None
        for language, line, text in blocks(page):
            if language == "text" and printed is not None:
                assert_shown(text, printed, f"{page.name}:{line}")
            printed = None
            if language == "python":
                printed = self.run(compile("\n" * (line - 1) + text, page, "exec"))
            elif language == "toml":
                tomllib.loads(text)
            elif language in SHELLS:
                for command, shown in commands(language, text):
                    self.check(command.removeprefix(".venv/bin/"), shown, f"{page.name}:{line}")

    def run(self, code):
        """Return what the code prints, or None if it called a model."""
        calls = self.server.count
        with redirect_stdout(io.StringIO()) as out:
            exec(code, self.names)
        return out.getvalue() if self.server.count == calls else None

    def check(self, command, shown, where):
        if SETUP.match(command):
            return
        calls = self.server.count
        status, printed = self.type(command)
        expected = re.search(r" #.*\bexits? (\d+)", command)
        assert status == (int(expected[1]) if expected else 0), f"{where}: {command}\n{printed}"
        if self.server.count == calls:
            assert_shown(shown, printed, f"{where}: {command}")

    def type(self, command):
        words = shlex.split(os.path.expandvars(command), comments=True)
        match words:
            case ["aiag", *arguments, ">", file]:
                done = self.cli(*arguments)
                Path(file).write_text(done.out, "utf-8")
                return done.status, done.err
            case ["aiag", *arguments]:
                done = self.cli(*arguments)
                return done.status, done.out + done.err
            case ["inspect", *arguments]:
                program = Path(sys.executable).with_name("inspect")
                done = subprocess.run([program, *arguments], capture_output=True, text=True)
                return done.returncode or failed_evals(), done.stdout + done.stderr
            case ["cd", folder]:
                os.chdir(folder)
            case _ if all(re.match(r"\w+=", word) for word in words):
                for word in words:
                    self.monkeypatch.setenv(*word.split("=", 1))
            case _:
                pytest.fail(f"cannot run `{command}`: put <!-- not run: REASON --> above its block")
        return 0, ""


def failed_evals():
    """Inspect exits 0 even when a task fails."""
    from inspect_ai.log import read_eval_log

    logs = [read_eval_log(path, header_only=True) for path in Path("logs").glob("*.eval")]
    return sum(log.status != "success" for log in logs)


@pytest.fixture
def server(monkeypatch):
    with Loopback(keep_calls=False) as server:

        def stand_in(lm):
            name = lm.name if service_of(lm.name) else f"openai:{lm.name}"
            address = {"model": name, "base_url": server.url, "api_key_env": None}
            return open_hosted(lm.settings.model_copy(update=address))

        backend = cached_property(stand_in)
        backend.__set_name__(LM, "_backend")
        monkeypatch.setattr(LM, "_backend", backend)
        monkeypatch.setitem(sys.modules, "ray", None)  # Its workers would load the real models.
        for service, url in {"OPENAI": server.url, "ANTHROPIC": server.origin}.items():
            monkeypatch.setenv(f"{service}_BASE_URL", url)
            monkeypatch.setenv(f"{service}_API_KEY", "none")
        yield server


@pytest.fixture
def reader(cli, server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for size in ("obfuscation.DEBATES", "stochastic.DEBATES", "stochastic.RULINGS"):
        monkeypatch.setattr(f"aiag.lab.{size}", 3)  # No page shows their figures.
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    return Reader(cli, server, monkeypatch)


@pytest.mark.server
@each_page
def test_the_examples_run(page, reader):
    reader.follow(page)


@pytest.mark.parametrize(
    "block",
    [
        "sh\naiag audit missing.csv",
        "sh\naiag audit examples/judges.csv  # exit 1",
        "sh\nunknown-program",
        "console\n$ aiag audit examples/judges.csv\nThese 6 judges",
        "python\nassert False",
    ],
)
def test_a_wrong_example_fails_unless_it_is_left_out(block, reader, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{block}\n```\n")
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        reader.follow(page)
    page.write_text(f"<!-- not run: it is wrong -->\n```{block}\n```\n")
    reader.follow(page)


def test_wrong_output_of_python_fails(reader, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(6 * 7)\n```\n\n```text\n48\n```\n")
    with pytest.raises(AssertionError):
        reader.follow(page)


@pytest.mark.parametrize("package", PUBLIC)
def test_the_manual_names_every_export(package):
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    assert not set(import_module(package).__all__) - set(re.findall(r"\w+", code))


def test_the_command_reference_is_current():
    stored = command_reference.PAGE.read_text("utf-8")
    assert stored == command_reference.reference(), "run: python tests/command_reference.py"


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    found = tokens(page)
    titles = [
        found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        parts = urlsplit(link)
        if not parts.scheme:
            target = page.parent / unquote(parts.path) if parts.path else page
            assert target.exists(), link
            assert not parts.fragment or parts.fragment in anchors(target), link
