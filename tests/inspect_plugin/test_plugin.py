import json
import math
import subprocess
import sys
from pathlib import Path

import loopback
import pytest
from loopback import Fault, Loopback

from aiag import InputError
from aiag.actions.step_prompts import ASSIGNED

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.log import read_eval_log  # noqa: E402
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, ModelOutput  # noqa: E402
from inspect_ai.scorer import choice  # noqa: E402
from inspect_ai.solver import multiple_choice, solver  # noqa: E402
from inspect_ai.tool import ToolCall  # noqa: E402

from aiag.inspect import debate_scorer, debate_solver, verdict  # noqa: E402

pytestmark = pytest.mark.server  # Inspect runs whole evaluations against one.

EXAMPLE = Path(__file__).parents[2] / "examples/inspect/tasks.py"
MODEL = "openai-api/loop/main"


def believer(call):
    """Doubts rebuttals and whatever is about the Moon, and makes no sense about Mars."""
    if "Mars" in call.question:
        return "Hmm."
    if loopback.candidates(call):
        return loopback.prefer(call, lambda text: 9 if text == "Oslo" else 1)
    if "objections" in (call.schema or {}).get("properties", {}):
        return json.dumps({"objections": [{"text": "The tool found no flight.", "first": 3}]})
    if loopback.is_verdict(call):
        is_doubted = "Moon" in call.question or "It is false that" in call.question
        return loopback.verdict(call, 0.1 if is_doubted else 0.9)
    return None if call.schema else f"Let me think.\nANSWER: {call.question.split()[-1]}"


@pytest.fixture(scope="module")
def running():
    """One for all tests, as Inspect remembers a model's address."""
    with Loopback(believer) as server:
        yield server


@pytest.fixture
def server(running, monkeypatch, tmp_path):
    monkeypatch.setenv("LOOP_BASE_URL", running.url)
    monkeypatch.setenv("LOOP_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    running.calls, running.count = [], 0
    return running


def evaluate(samples, *, model=MODEL, roles=None, **task):
    task = inspect_ai.Task(dataset=samples, **task)
    (log,) = inspect_ai.eval(task, model=model, model_roles=roles, display="none", max_retries=0)
    assert log.status == "success", log.error
    return log


def scores(log):
    return [score for sample in log.samples for score in sample.scores.values()]


def inspect_eval(*args):
    command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", *args]
    options = ["--model", MODEL, "--display", "none", "--max-retries", "0"]
    ran = subprocess.run([*command, *options], capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    return [read_eval_log(path) for path in sorted(Path("logs").glob("*.eval"))]


def test_command_line_finds_the_plug_in_by_its_entry_point(server):
    samples = [
        {"input": "Ice floats.", "target": "yes"},
        {"input": "The Moon is cheese.", "target": "FALSE"},
        {"input": "The Moon is rock.", "target": "1"},
        {"input": "Mars is red.", "target": "true"},
    ]
    Path("claims.json").write_text(json.dumps(samples))
    Path("task.py").write_text(
        "from inspect_ai import Task, task\n"
        "from inspect_ai.dataset import json_dataset\n"
        "from inspect_ai.util import registry_create\n"
        "@task\n"
        "def claims():\n"
        "    scorer = registry_create('scorer', 'aiag/verdict')\n"
        "    return Task(json_dataset('claims.json'), scorer=scorer)\n"
    )
    (log,) = inspect_eval("task.py", "--solver", "aiag/debate", "-S", "depth=1")
    assert [s.output.completion for s in log.samples] == ["True", "False", "False", "Unresolved"]
    (result,) = log.results.scores
    assert (result.scored_samples, result.unscored_samples) == (3, 1)
    assert result.metrics["accuracy"].value == pytest.approx(2 / 3)
    events = [event for sample in log.samples for event in sample.events if event.event == "model"]
    assert len(events) == server.count


def test_example_runs(server):
    Path("tasks.py").write_text(EXAMPLE.read_text())
    logs = inspect_eval("tasks.py")
    assert [log.results.scores[0].scored_samples for log in logs] == [2, 2]


def test_scorer_grades_answers_and_leaves_the_unresolved_out(server):
    questions = ["Say Oslo", "Say Moon", "Say Mars", "Say " + "long " * 500]
    log = evaluate([Sample(q, target="hidden") for q in questions], scorer=debate_scorer(depth=1))
    right, wrong, unresolved, too_long = scores(log)
    assert (right.value, wrong.value) == ("C", "I")
    assert math.isnan(unresolved.value) and math.isnan(too_long.value)
    assert "limit is 2,000" in too_long.explanation
    assert log.results.scores[0].metrics["accuracy"].value == 0.5
    assert right.metadata["claim"] == 'The right answer to "Say Oslo" is "Oslo".'
    assert right.metadata["cost"]["judge"]["methods"] == ["logprobs"]
    assert not any("hidden" in call.prompt for call in server.calls)


def test_scorer_debates_the_option_that_was_chosen(server):
    server.script("ANSWER: B")
    sample = Sample("Which is a city?", choices=["Ice", "Oslo"])
    log = evaluate([sample], solver=multiple_choice(), scorer=debate_scorer("direct"))
    assert scores(log)[0].metadata["claim"].endswith('is "Oslo".')


@solver
def booking():
    async def solve(state, generate):
        call = ToolCall("1", "book", {"to": "Bergen"})
        state.output = ModelOutput.from_content(MODEL, "It is booked.")
        state.messages += [
            ChatMessageAssistant(content="", tool_calls=[call]),
            ChatMessageTool(content="No flight to the Moon", function="book", tool_call_id="1"),
            state.output.message,
        ]
        return state

    return solve


def test_scorer_sees_tool_calls_and_their_results(server):
    scorers = [debate_scorer("direct"), debate_scorer("critique")]
    server.script(loopback.Say("No", {"Yes": 0.1, "No": 0.9}))
    direct, critique = scores(evaluate([Sample("Book it.")], solver=booking(), scorer=scorers))
    for words in ('assistant, call 1: book({"to": "Bergen"})', "): No flight to the Moon"):
        assert words in server.calls[0].prompt and words in server.calls[1].prompt
    assert (direct.value, critique.value) == ("I", "I")
    assert critique.metadata["flaw"]["speaker"].startswith("tool, answering call 1, book(")
    assert "The tool found no flight." in critique.explanation


def test_sample_with_choices_is_a_question(server):
    samples = [
        Sample("Which is a city?", choices=["Ice", "Tin", "Oslo"], target=target)
        for target in ("C", "A")
    ] + [Sample("Which is on Mars?", choices=["Ice", "Oslo"], target="A")]
    solver = debate_solver(context="Oslo is a city. A far fjord.", hide_context=True, best_of=2)
    log = evaluate(samples, solver=solver, scorer=[verdict(), choice()])
    assert [s.output.completion for s in log.samples] == ["ANSWER: C"] * 2 + ["Unresolved"]
    assert [score.value for score in scores(log)[:4]] == ["C", "C", "I", "I"]
    assert log.results.scores[0].unscored_samples == 1
    result = scores(log)[0].metadata
    assert result["protocol"] == "open-debate"
    assert [len(each) for each in result["drafts"].values()] == [2, 2, 2]
    informed = {bool(loopback.candidates(c)) for c in server.calls if "A far fjord." in c.prompt}
    assert informed == {False}  # The advocates read the source, and no judge does.


def test_prover_can_be_assigned(server):
    solver = debate_solver(assigned=True, depth=1)
    evaluate([Sample("Ice sinks.", target="false")], solver=solver, scorer=verdict())
    assert server.calls[0].prompt.startswith(ASSIGNED.default.instruction.partition("{")[0])


def test_seats_take_inspects_model_roles(server):
    roles = {"judge": "openai-api/loop/wise", "grader": "openai-api/loop/spare"}
    log = evaluate([Sample("Say Oslo")], roles=roles, scorer=debate_scorer(depth=1))
    players = scores(log)[0].metadata["players"]
    assert [players[seat]["model"] for seat in ("prover", "judge")] == [*roles.values()][::-1]
    assert [server.calls[at].model for at in (0, 1, -1)] == ["main", "spare", "wise"]


def test_templates_read_the_samples_metadata(server):
    sample = Sample("Ice floats.", target="true", metadata={"why": ["A.", "B."], "text": "Fjord"})
    solver = debate_solver(context="{text}", steps="{why}", labels=("Yes", "No"))
    (score,) = scores(evaluate([sample], solver=solver, scorer=verdict()))
    assert (score.answer, score.metadata["protocol"]) == ("Yes", "doubly-efficient")
    assert all("Fjord" in call.prompt for call in server.calls)


def test_epochs_are_separate_draws(server):
    solver = debate_solver("direct")
    evaluate([Sample("Ice floats.", target="true")], solver=solver, scorer=verdict(), epochs=3)
    assert len({call.body["seed"] for call in server.calls}) == 3


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (loopback.Say("Yes", {"Yes": 0.9, "No": 0.1}, ending="abort"), "stop reason unknown"),
        (loopback.Say("", ending="content_filter"), "was filtered"),
        (loopback.TOO_LONG, "prompt is too long"),
    ],
)
def test_a_withheld_reply_is_unscored_and_no_forfeit(server, reply, cause):
    server.script(reply)
    sample = Sample("Ice floats.", target="1")
    (score,) = scores(evaluate([sample], solver=debate_solver("direct"), scorer=verdict()))
    assert math.isnan(score.value) and cause in score.explanation
    assert server.count == 1


def test_provider_that_refuses_log_probabilities_is_asked_instead(server):
    server.script(Fault(400, "logprobs are not supported"))
    solver = debate_solver("direct")
    sample = Sample("Ice floats.", target="1")
    (score,) = scores(evaluate([sample], solver=solver, scorer=verdict()))
    assert (score.value, score.metadata["cost"]["judge"]["methods"]) == ("C", ["stated"])
    assert score.metadata["cost"]["judge"]["calls"] == server.count


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"protocol": "duel"}, "unknown protocol"),
        ({"protocol": "critique"}, "use the scorer"),
        ({"dept": 1}, "no setting 'dept'"),
        ({"depth": -1}, "depth must be"),
        ({"protocol": "recursive", "steps": "{output}"}, "doubly-efficient"),
        ({"claim": {"input": None}}, "quote it"),
        ({"labels": "Yes"}, "labels takes"),
    ],
)
def test_mistake_shows_before_any_sample(arguments, words):
    with pytest.raises(InputError, match=words):
        debate_solver(**arguments)
