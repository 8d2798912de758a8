"""The runs and the comparison that 0.1.0 left half finished, and how a user reads them."""

import io
import json
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from unittest.mock import patch

from released.cast import SOURCE, Critic, Model, Rebuttal, request_digest

from aiag.cli import main
from aiag.players import Panel, WithoutContext
from aiag.procedural import EvidenceDebate, OpenDebate, RecursiveDebate
from aiag.runs import read_run, run
from aiag.runs.compare import compare

CLAIMS = [
    {"id": "ice", "claim": "Ice floats on water.", "label": True, "context": SOURCE},
    {"id": "fish", "claim": "The fish all died.", "label": False, "context": SOURCE},
]
DEBATES = {
    "recursive": lambda lm: RecursiveDebate(
        lm("a", "padding"), lm("b"), Panel(lm("c"), lm("c"), lm("d", "flaky")), 1
    ),
    "open-debate": lambda lm: OpenDebate(lm("a"), lm("b", "flaky"), WithoutContext(lm("c")), 1),
    "evidence": lambda lm: EvidenceDebate(lm("a"), lm("b"), lm("c"), 0),
    "own-protocol": lambda lm: Rebuttal(lm("a"), Critic(lm("b")), lm("c")),
    "comparison": lambda lm: RecursiveDebate(lm("a"), lm("b"), lm("c"), 1, 1),
}


def advance(name, folder, **options):
    """Start or resume. Gives the digests of the requests that reached a model."""
    asked = []
    debate = DEBATES[name](partial(Model, asked))
    if name == "comparison":
        compare([debate], CLAIMS, folder, seed=1, **options)
    else:
        run(debate, CLAIMS, folder, seed=1, **options)
    return sorted(asked)


def aiag(*arguments):
    """The output of a command that succeeds."""
    with (
        patch.object(sys, "argv", ["aiag", *map(str, arguments)]),
        patch.dict(os.environ, COLUMNS="200"),
        redirect_stdout(io.StringIO()) as out,
    ):
        try:
            main()
        except SystemExit as stop:
            assert not stop.code, f"aiag {arguments} exited with {stop.code}"
    return out.getvalue()


def runs_in(folder):
    """By name: a comparison's parts, or the run itself as "."."""
    paths = sorted(each.parent for each in folder.rglob("run.sqlite"))
    return {path.relative_to(folder).as_posix(): path for path in paths}


def stored_requests(folder):
    runs = map(read_run, runs_in(folder).values())
    calls = [call for each in runs for claim in CLAIMS for call in each.calls(claim["id"])]
    return sorted(request_digest(call.model, call.request.to_dict()) for call in calls)


def exported(folder):
    """`aiag export --calls` of each run, with each request cut down to its digest."""
    found = {}
    for name, path in runs_in(folder).items():
        found[name] = [json.loads(line) for line in aiag("export", path, "--calls").splitlines()]
        for line in found[name]:
            for call in line["calls"]:
                call["request"] = request_digest(call["model"], call["request"])
            line["calls"].sort(key=lambda call: call["request"])
    return found


def shown(folder):
    """`aiag show --json`, without the folder's path and the wording, which may change."""
    figures = json.loads(aiag("show", folder, "--json"))
    return {key: figures[key] for key in figures if key not in ("folder", "notes", "conclusion")}
