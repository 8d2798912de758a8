"""From an Inspect sample to a debate, and back to plain data for Inspect's log."""

import re
import zlib
from typing import Any

from inspect_ai.model import Model
from inspect_ai.solver import TaskState

from aiag.errors import InputError
from aiag.inspect.models import InspectLM
from aiag.players import ModelPlayer, Prompts
from aiag.procedural import Lineup
from aiag.procedural.lineup import default_protocol, options_of, protocol_named, text_protocols
from aiag.records import validated
from aiag.texts import split_steps

_FINAL_ANSWER = re.compile(r"^[ *#]*(?:final )?answer[ *]*:[ *]*(.*[^\s*])", re.I | re.M)
_RULES = {"seed", "attempts", "checker", "negate", "prompts", "hide_context"}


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
        if unknown := rules.keys() - _RULES.union(*map(options_of, [kind, *text_protocols()])):
            raise InputError(f"a debate has no setting '{min(unknown)}'")
        self._templates = {"claim": claim, "context": context, "steps": steps}
        for name, template in self._templates.items():
            if not isinstance(template, str | None):  # As YAML reads a bare {input}.
                raise InputError(f"{name} must be text: quote it twice, as in {name}='\"{{x}}\"'")
        rules = dict(rules)
        prompts = validated(Prompts, rules.pop("prompts", {}), "prompts")
        lineup = _InspectLineup(model, spare_role, prompts, bool(rules.pop("checker", False)))
        self._debate = lineup.debate(kind, **rules)
        self._debate.check("A claim.", steps=["A step."] if steps else None)

    async def play(self, state: TaskState) -> dict[str, Any]:
        """The result's keys and a `summary`. A sample that cannot be debated is unresolved."""
        claim, context, written = (t and _fill(t, state) for t in self._templates.values())
        try:
            steps = None if written is None else split_steps(written)
            self._debate.check(claim, context, steps)
        except InputError as error:
            cause = str(error)
            return {"status": "unresolved", "answer": None, "cause": cause, "summary": cause}
        # Epochs are meant to be separate draws.
        seed = zlib.crc32(f"{self._debate.seed} {state.sample_id} {state.epoch}".encode())
        result = await self._debate.acall(claim, context=context, steps=steps, seed=seed)
        said = result.describe()
        return {**result.to_dict(), "summary": f"{said.headline} {said.explanation}"}


class _InspectLineup(Lineup):
    def __init__(
        self, model: str | Model | None, spare_role: str | None, prompts: Prompts, checker: bool
    ) -> None:
        super().__init__(checker=checker)
        self._model, self._spare_role, self._prompts = model, spare_role, prompts

    def model(self, role: str) -> ModelPlayer:
        return ModelPlayer(InspectLM(role, self._model, self._spare_role), self._prompts)


def answer_of(state: TaskState) -> str:
    """The options chosen, or what follows the last "ANSWER:", or else the whole output."""
    if chosen := [choice.value for choice in state.choices if choice.correct]:
        return "; ".join(chosen)
    output = state.output.completion.strip()
    return str((_FINAL_ANSWER.findall(output) or [output])[-1])


def _fill(template: str, state: TaskState) -> str:
    fields = state.metadata | {
        "input": state.input_text,
        "output": state.output.completion,
        "answer": answer_of(state),
        "target": state.target.text,
    }
    lines = {k: "\n".join(map(str, v)) if isinstance(v, list) else v for k, v in fields.items()}
    try:
        return template.format_map(lines)
    except (LookupError, ValueError, AttributeError) as error:
        known = ", ".join(f"{{{name}}}" for name in fields)
        raise InputError(f"cannot fill {template!r} ({error}): it may name {known}") from None
