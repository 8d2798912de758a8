import json
import re
from pathlib import Path

import loopback
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/check"


def diligent(call):
    """Objects to each line with BUG in it, and as the judge upholds that or a failed check."""
    fields = (call.schema or {}).get("properties", {})
    marked = [int(n) for n in re.findall(r"^(\d+)\| .*(?:BUG|middle \+ 1)", call.prompt, re.M)]
    marked = [] if call.model == "blind" else marked
    text = "It is [b]off[/b] by one."
    if "objections" in fields:
        return json.dumps({"objections": [{"text": text, "first": n} for n in marked]})
    if "objection" in fields:
        return json.dumps({"objection": text, "lines": marked[:1]})
    if "tests" in fields:
        return json.dumps({"tests": re.findall(r"^median\(.* == .*", call.prompt, re.M)})
    if "reply" in fields:
        return json.dumps({"reply": "It looks right to me."})
    if "have a flaw?" in call.prompt:
        return loopback.verdict(call, 0.9 if marked else 0.1)
    if "call for what" in call.prompt:
        return loopback.verdict(call, 0.9)
    if "Is the work correct?" in call.prompt:
        return loopback.verdict(call, 0.1 if re.search(r"^> .*BUG", call.prompt, re.M) else 0.8)
    return loopback.verdict(call, 0.9) if loopback.is_verdict(call) else "It must be right."


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with loopback.Loopback(diligent) as server:
        server.flags = ["--model", "openai:a", "--base-url", server.url]
        yield server


@pytest.fixture
def check(cli, server):
    """`aiag check` on a file that holds this work."""

    def run(work, *flags, task="Count the crates."):
        Path("work.txt").write_bytes(work if isinstance(work, bytes) else work.encode())
        return cli("check", "work.txt", "--task", task, *server.flags, *flags)

    return run


@pytest.fixture
def example():
    return EXAMPLE
