"""A subject that is true or false, and the action by which a judge rules on a statement."""

import asyncio
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, Self

from aiag.core.action import Action, Ask
from aiag.core.model import OPTIONAL_TEXT, Model, line
from aiag.core.prompts import Template
from aiag.core.ruling import Ruling
from aiag.core.subject import Speech, Subject, check_text
from aiag.core.terminal import Terminal
from aiag.errors import InputError
from aiag.models import Message
from aiag.subjects import prompts
from aiag.subjects.sentences import last_character
from aiag.subjects.statements import Hearing, JudgePrompt, Statement

MAX_CLAIM_CHARACTERS = 2_000


class Judge(Action[Ruling]):
    """P(the claim is true). A bare number will do. With the term `words`, a model thinks first."""

    schema = Ruling
    view = ("claim",)

    def statement(self, ask: Ask) -> Any:
        claim = ask.view["claim"]
        return claim.as_recorded() if isinstance(claim, Statement) else claim

    async def ask_model(self, ask: Ask, model: Model) -> Ruling:
        claim = ask.view["claim"]
        if not isinstance(claim, str | Statement):
            raise InputError(f"a model judges sentences, not {type(claim).__name__}")
        plain = JudgePrompt(prompts.FACT, str(claim), (), ask.context)
        asked = plain if isinstance(claim, str) else claim.judge_prompt(ask.context)
        template = model.prompts[asked.template]
        if words := self.terms.get("words"):
            return await _think_and_rule(model, template, asked, words)
        # A model holds one belief for each claim, however often it is asked.
        beliefs = model.seat.memory.setdefault((id(model.lm), id(template)), {})
        async with beliefs.setdefault((asked, "asking"), asyncio.Lock()):
            if asked not in beliefs:
                messages = template.messages(asked.claim, asked.steps, context=asked.context)
                odds, method = await model.classify(messages, template.labels)
                probability = template.probability(odds)
                beliefs[asked] = Ruling(probability=probability, method=method)
        belief: Ruling = beliefs[asked]
        return belief

    def ask_person(self, ask: Ask, terminal: Terminal) -> float:
        claim = ask.view["claim"]
        terminal.show(*(claim.for_person() if isinstance(claim, Statement) else [str(claim)]))
        return terminal.ask_probability("Is it true?")


JUDGE = Judge("judge", noun="ruling")


class TrueOrFalse(Subject):
    """A subject with two answers, of which a prover claims the second."""

    judging = JUDGE

    @property
    def answers(self) -> tuple[str, ...]:
        return "false", "true"

    @property
    def proposition(self) -> str:
        """What advocates argue for and against."""
        return str(self)

    def sides(self, in_favour: bool) -> Sequence[int]:
        return [in_favour]

    def orders(self, most: int, random: Random) -> list[list[int]]:
        return [[0, 1]]

    def judge_view(self, speeches: Sequence[Speech], order: Sequence[int]) -> dict[str, Any]:
        return {"claim": Hearing.of(self.proposition, (*speeches,)) if speeches else self.claim}

    def decide(self, ruling: Ruling, break_tie: Callable[[list[int]], int]) -> int:
        return ruling.probability > 1 / 2

    def outcome(self, ruling: Ruling, decision: int) -> dict[str, Any]:
        return {
            "verdict": ruling.probability,
            "score": ruling.probability,
            "answer": bool(decision),
        }

    async def write_speech(self, ask: Ask, model: Model) -> str:
        """The quote has a field of its own, since small models do not keep to tags."""
        words, can_quote = ask.view["words"], bool(ask.context or self.sources)
        template = model.prompts[prompts.ARGUE_FOR if ask.view["side"] else prompts.ARGUE_AGAINST]
        messages = template.messages(
            self.proposition,
            tuple(map(str, ask.view["speeches"])),
            width=words,
            context=ask.context,
            note=" ".join(filter(None, [model.retry_note, prompts.QUOTE_NOTE * can_quote])),
        )
        argument = line(3, 8 * words, last_character(self.proposition))
        quote = {"quote": (line(3, 5 * words), OPTIONAL_TEXT)} if can_quote else {}
        reply = await model.generate_json(messages, argument=argument, **quote)
        return with_quote(reply.argument, getattr(reply, "quote", ""))

    def brief_advocate(self, side: int, speeches: Sequence[Speech]) -> tuple[list[str], str]:
        return [f"Claim: {self.proposition}", *map(str, speeches)], f"is it {self.answers[side]}"


class Claim(TrueOrFalse):
    """A sentence, or any value that a formal game takes as a claim."""

    kind = "claim"
    noun = "a claim"

    value: Any

    @property
    def claim(self) -> Any:
        return self.value

    def __str__(self) -> str:
        return str(self.value)

    def check(self) -> Self:
        return type(self)(value=check_text("claim", self.value, MAX_CLAIM_CHARACTERS).strip())


def with_quote(text: str, quote: str) -> str:
    return f"{text} <quote>{quote}</quote>" if quote.strip() else text


async def _think_and_rule(
    model: Model, template: Template, asked: JudgePrompt, words: int
) -> Ruling:
    """A template's examples and bias are for answers given at once, so they are left out."""
    bare = template.model_copy(update={"examples": (), "instruction": ""})
    [question] = bare.messages(asked.claim, asked.steps, context=asked.context)
    true, false = template.labels
    form = f" Answer {true} or {false}."
    request, thought = await model.think(question.content.removesuffix(form), words)
    closing = Message(role="user", content=f"So which is it?{form}")
    odds, method = await model.classify([request, thought, closing], template.labels)
    return Ruling(probability=odds[true], method=method, reason=thought.content)
