"""Messages to tokens and back, in one model's own dialect."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import llguidance
import llguidance.hf
from jinja2 import TemplateError

from aiag.errors import InputError
from aiag.models.calls import Message
from aiag.models.local.checkpoint import Checkpoint
from aiag.models.text import defuse

_TIGHT_JSON = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Chat:
    def __init__(self, checkpoint: Checkpoint, effort: str | None = None) -> None:
        self._checkpoint = checkpoint
        self._thinking: dict[str, Any] = {"enable_thinking": False}
        if effort not in (None, "none"):
            self._thinking = {"enable_thinking": True, "reasoning_effort": effort}
        self._tokenizer = checkpoint.tokenizer
        self.end_tokens = checkpoint.end_tokens
        added = self._tokenizer.added_tokens_decoder.values()
        control = [token.content for token in added if token.special or token.content[0] in "<["]
        self._control = re.compile("|".join(map(re.escape, control)) or "(?!)")

    def encode(self, messages: Sequence[Message]) -> list[int]:
        turns = [{"role": m.role, "content": defuse(m.content, self._control)} for m in messages]
        if not self._tokenizer.chat_template:
            script = "".join(f"{turn['role'].title()}: {turn['content']}\n\n" for turn in turns)
            return list(self._tokenizer.encode(script + "Assistant:", verbose=False))
        if turns[0]["role"] == "system" and not self._has_system_role:
            system, first, *rest = [*turns, {"content": ""}] if len(turns) == 1 else turns
            merged = f"{system['content']}\n\n{first['content']}"
            turns = [{"role": "user", "content": merged}, *rest]
        try:
            return self.tokens(self._render(turns))
        except TemplateError as error:
            raise InputError(f"{self._checkpoint.name} refuses these messages: {error}") from None

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def matcher(self, schema: dict[str, Any]) -> llguidance.LLMatcher:
        """Tracks which tokens keep a reply within a JSON schema."""
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=_TIGHT_JSON)  # type: ignore[arg-type]
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise InputError(f"unusable JSON schema: {matcher.get_error().splitlines()[0]}")
        return matcher

    def _render(self, turns: list[dict[str, str]]) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, **self._thinking}
        render = self._tokenizer.apply_chat_template
        return str(render(turns, chat_template=self._template, **options))

    @cached_property
    def _template(self) -> str:
        """Without today's date, since a seed must give the same debate tomorrow."""
        return re.sub(r"strftime_now\([^)]*\)", '"not given"', self._tokenizer.get_chat_template())

    @cached_property
    def _has_system_role(self) -> bool:
        """Templates without one either refuse it or drop it silently."""
        probe = [{"role": "system", "content": "<probe>"}, {"role": "user", "content": "?"}]
        try:
            return "<probe>" in self._render(probe)
        except TemplateError:
            return False

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        size = max(self._checkpoint.vocabulary_size, len(self._tokenizer))
        return llguidance.hf.from_tokenizer(self._tokenizer, n_vocab=size)
