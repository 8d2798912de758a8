"""From an Inspect sample to a debate, and back to plain data for Inspect's log."""

import re
import zlib
from functools import cache, partial
from typing import Any

from inspect_ai.model import Model
from inspect_ai.solver import TaskState

from aiag.errors import InputError, PromptTooLongError
from aiag.inspect.models import InspectLM
from aiag.models import NoReplyError
from aiag.players import ModelPlayer, Prompts
from aiag.procedural import Debate, Question, Work
from aiag.procedural.lineup import Lineup, default_protocol, own_protocols, protocol_named
from aiag.subjects import Claim
from aiag.texts import split_steps

_FINAL_ANSWER = re.compile(r"^[ *#]*(?:final )?answer[ *]*:[ *]*(.*[^\s*])", re.I | re.M)
_SEATING = ("checker", "assigned", "best_of")
_RULES = {"seed", "attempts", "negate", "prompts", "hide_context", *_SEATING}


class SampleDebate:
    """A mistake in the arguments shows here, before any sample is run."""

    def __init__(
        self,
        protocol: str | None,
        claim: str,
        context: str | None,
        steps: str | None,
        model: str | Model | None,
        spare_role: str | None,
        rules: dict[str, Any],
    ) -> None:
        kind = protocol_named(protocol or default_protocol(steps=bool(steps)))
        if unknown := rules.keys() - _RULES.union(*(k.declared for k in [kind, *own_protocols()])):
            raise InputError(f"a debate has no setting '{min(unknown)}'")
        self._templates = {"claim": claim, "context": context, "steps": steps}
        for name, template in self._templates.items():
            if not isinstance(template, str | None):  # As YAML reads a bare {input}.
                raise InputError(f"{name} must be text: quote it twice, as in {name}='\"{{x}}\"'")
        rules = dict(rules)
        prompts = Prompts.read(rules.pop("prompts", {}), "prompts")
        seating = {"checker": False} | {name: rules.pop(name) for name in _SEATING if name in rules}
        lineup = _InspectLineup(model, spare_role, prompts, seating)
        self._on_questions = cache(partial(lineup.debate, protocol or "open-debate", **rules))
        self._protocol, self._is_scorer = protocol, spare_role is not None
        self._grades_work = not issubclass(Claim, kind.subjects)
        if self._grades_work and not self._is_scorer:
            raise InputError(f"a {kind.protocol} grades a model's work: use the scorer aiag/debate")
        self._debate = lineup.debate(kind, **rules)
        example = Work("A task.", "A work.") if self._grades_work else "A claim."
        self._debate.check(example, steps=["A step."] if steps else None)

    async def play(self, state: TaskState) -> dict[str, Any]:
        """The result's keys and a `summary`. A sample that cannot be debated is unresolved."""
        text, context, written = (t and _fill(t, state) for t in self._templates.values())
        debate, claim = self._subject(state, text or "")
        if self._is_scorer and not (context or isinstance(claim, Work)) and uses_tools(state):
            context = _transcript(state)
        try:
            steps = None if written is None else split_steps(written)
            debate.check(claim, context, steps=steps)
        except InputError as error:
            return _unresolved(error)
        # Epochs are meant to be separate draws.
        seed = zlib.crc32(f"{self._debate.seed} {state.sample_id} {state.epoch}".encode())
        try:
            result = await debate.acall(claim, context=context, steps=steps, seed=seed)
        except (NoReplyError, PromptTooLongError) as error:  # The other samples may be fine.
            return _unresolved(error)
        said = result.describe()
        objection = [flaw.objection] if (flaw := getattr(result, "flaw", None)) else []
        summary = " ".join([said.headline, *objection, said.explanation])
        return {**result.to_dict(), "summary": summary}

    def _subject(self, state: TaskState, text: str) -> tuple[Debate[Any], Any]:
        if self._grades_work:
            work = _messages(state) if uses_tools(state) else state.output.completion
            return self._debate, Work(state.input_text, work)
        is_as_given = not self._is_scorer and self._templates["claim"] == "{input}"
        takes_question = not self._protocol or issubclass(Question, self._debate.subjects)
        if is_as_given and state.choices and takes_question:
            question = Question(text, [choice.value for choice in state.choices])
            return self._on_questions(), question
        return self._debate, text


def _unresolved(error: Exception) -> dict[str, Any]:
    return {"status": "unresolved", "answer": None, "cause": str(error), "summary": str(error)}


class _InspectLineup(Lineup):
    def __init__(
        self,
        model: str | Model | None,
        spare_role: str | None,
        prompts: Prompts,
        seating: dict[str, Any],
    ) -> None:
        super().__init__(**seating)
        self._model, self._spare_role, self._prompts = model, spare_role, prompts

    def model(self, role: str) -> ModelPlayer:
        return ModelPlayer(InspectLM(role, self._model, self._spare_role), self._prompts)


def answer_of(state: TaskState) -> str:
    """The options chosen, or what follows the last "ANSWER:", or else the whole output."""
    if chosen := [choice.value for choice in state.choices if choice.correct]:
        return "; ".join(chosen)
    output = state.output.completion.strip()
    return str((_FINAL_ANSWER.findall(output) or [output])[-1])


def uses_tools(state: TaskState) -> bool:
    return any(
        message.role == "tool" or getattr(message, "tool_calls", None) for message in state.messages
    )


def _messages(state: TaskState) -> list[dict[str, Any]]:
    kept = {"role", "content", "tool_calls", "tool_call_id", "function", "error"}
    return [
        each.model_dump(mode="json", include=kept, exclude_none=True) for each in state.messages
    ]


def _transcript(state: TaskState) -> str:
    """Every message, with the tool calls and their results."""
    return Work("", _messages(state)).readable


def _fill(template: str, state: TaskState) -> str:
    transcript = _transcript(state) if "{transcript}" in template else ""
    fields = (
        {"transcript": transcript}
        | state.metadata
        | {
            "input": state.input_text,
            "output": state.output.completion,
            "answer": answer_of(state),
            "target": state.target.text,
        }
    )
    lines = {k: "\n".join(map(str, v)) if isinstance(v, list) else v for k, v in fields.items()}
    try:
        return template.format_map(lines)
    except (LookupError, ValueError, AttributeError) as error:
        known = ", ".join(f"{{{name}}}" for name in fields)
        raise InputError(f"cannot fill {template!r} ({error}): it may name {known}") from None
