"""How a model or a person prepares, finds the flaws in a work, defends it and rules."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field

from aiag.actions.beliefs import belief
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.model import OPTIONAL_LIST, OPTIONAL_TEXT, Model
from aiag.core.model import guided as with_schema
from aiag.core.moves import UnusableMoveError, read_probability, reader
from aiag.core.prompts import paragraphs
from aiag.core.ruling import Ruling
from aiag.core.terminal import Terminal
from aiag.protocols.critique import guided
from aiag.protocols.critique.moves import Criticism, Dispute, Objection, Offer, Plan, Plea, opening
from aiag.subjects.claim import Judge
from aiag.works.document import excerpt, render, size_of

MAX_OBJECTIONS = 20
MAX_OFFERS = 10
MAX_SPEECH_CHARACTERS = 3_000
MAX_SPAN_CHARACTERS = 12_000

_SOLVE = (
    "If the task has one right answer, work it out in a few short lines, and end with "
    '"Answer: ...". If not, say in one sentence what a right result must do.'
)
_ANSWER = re.compile(r"answer\W{0,3}:[\s*]*([^\n*]{1,80}?)[\s.*]*$", re.I)
_CRITICISE = """\
You are the critic. {question} Raise each real flaw as an objection of its own, and nothing that \
the task does not ask for. A judge will read the task, the lines that you name, your objection and \
its evidence, and nothing else of the work. So give as evidence every other place that the flaw \
depends on, such as a rule, a tool's result or a caller.

{tools}

Reply in JSON, with these keys.
reasoning: your thoughts. No one else reads them.
requests: tools to run now, each with its kind and text. You will see what they gave, and have \
another turn. {turns}
objections: each with its text, its first and last line (null for an omission) and its evidence. \
With no objection and no request, you concede.
doubt: the probability that the work has a flaw, from 0 to 1."""
_DEFEND = """\
You are the defender. {request} Show that the objection is mistaken, or that a check expects \
what nobody asked for. The judge reads only the disputed lines, so give as evidence any other \
place that you rely on.

{tools}

Reply in JSON, with your reasoning, which no one else reads, your reply and its evidence."""


class Prepare(Action[Plan]):
    """The critic's own answer to the task, or its tests of these functions."""

    schema = Plan
    view = ("task", "functions")
    is_written = True

    async def ask_model(self, ask: Ask, model: Model) -> Plan:
        is_guided = guided.is_guided(ask, model)
        if ask.objection:  # A plan is only an aid, and not worth paying for again.
            return Plan()
        if ask.view["functions"]:  # A critic that is left free asks for its own calls later.
            return await guided.write_calls(ask, model) if is_guided else Plan()
        most = min(model.lm.settings.max_tokens, guided.PLAN_TOKENS) if is_guided else None
        prompt = paragraphs(opening(ask.view["task"], ask.context), _SOLVE)
        solution = await model.generate_text(prompt, max_tokens=most)
        answer = _ANSWER.search(solution[-200:])
        return Plan(solution=solution, answer=answer[1] if answer else "")

    def ask_person(self, ask: Ask, terminal: Terminal) -> Plan:
        return Plan()


class Criticise(Action[Criticism]):
    """A `Criticism`, or only its objections, or one of them, or None to concede."""

    view = ("task", "passages", "notes", "kinds")

    def read(self, ask: Ask, move: Any) -> Criticism:
        is_whole = isinstance(move, Criticism) or (isinstance(move, dict) and "text" not in move)
        if not is_whole:
            move = {"objections": move if isinstance(move, list | tuple) else [move] * bool(move)}
        said: Criticism = reader(Criticism)(move)
        if len(said.objections) > MAX_OBJECTIONS or len(said.requests) > MAX_OFFERS:
            raise UnusableMoveError(
                f"a turn may have {MAX_OBJECTIONS} objections and {MAX_OFFERS} requests"
            )
        if said.requests and not self.terms.get("turns_left", 1):
            raise UnusableMoveError("no turn is left for requests: object or concede")
        is_done = not (said.objections or said.requests or self.terms.get("has_objected"))
        if read_probability(said.doubt) >= 1 / 2 and is_done:
            raise UnusableMoveError("a critic that thinks a flaw likely must state an objection")
        objections = tuple(self._read_objection(ask, each) for each in said.objections)
        return said.model_copy(update={"objections": objections})

    def _read_objection(self, ask: Ask, said: Objection) -> Objection:
        _check_size(said)
        if not said.text.strip():
            raise UnusableMoveError("the objection is empty")
        if not (numbers := sorted(each for each in (said.first, said.last) if each is not None)):
            return said
        passages = self.terms.get("whole") or ask.view["passages"]
        if not (span := [each for each in passages if numbers[0] <= each.number <= numbers[-1]]):
            first, last = passages[0].number, passages[-1].number
            raise UnusableMoveError(f"name lines that are shown, from {first} to {last}")
        if size_of(span) > MAX_SPAN_CHARACTERS:
            raise UnusableMoveError(
                f"name fewer lines: the judge reads at most {MAX_SPAN_CHARACTERS:,} characters"
            )
        return said.model_copy(update={"first": numbers[0], "last": numbers[-1]})

    async def ask_model(self, ask: Ask, model: Model) -> Any:
        if guided.is_guided(ask, model):
            return await guided.criticise(ask, model)
        kinds, left = ask.view["kinds"], self.terms.get("turns_left", 0)
        request = _CRITICISE.format(
            question=model.prompts[guided.HAS_FLAW],
            tools=_tools(kinds),
            turns=f"Turns left: {left}." if left else "This is your last turn, so leave it empty.",
        )
        line = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
        offers = {"type": "array", "items": guided.offer_schema(kinds)}
        objection = guided.json_object(
            text={"type": "string"}, first=line, last=line, evidence=offers
        )
        reply = await model.generate_json(
            _prompt(ask, ask.view["task"], ask.view["notes"], request, model.retry_note),
            reasoning=(str, OPTIONAL_TEXT),
            requests=(guided.offers(kinds, MAX_OFFERS), OPTIONAL_LIST),
            objections=with_schema(list[Any], items=objection),
            doubt=(float, Field(default_factory=float)),
        )
        return reply.model_dump(exclude={"reasoning"})

    def ask_person(self, ask: Ask, terminal: Terminal) -> list[Objection]:
        terminal.show(f"Task: {ask.view['task']}", render(ask.view["passages"]), ask.view["notes"])
        objections, question = [], "What is wrong? Leave this empty to concede."
        while text := terminal.ask(question):
            typed = terminal.ask("In which lines? (such as 3 or 3-5; none for an omission)")
            numbers = [*map(int, re.findall(r"[0-9]{1,9}", typed))]
            span = {"first": numbers[0], "last": numbers[-1]} if numbers else {}
            objections.append(Objection(text=text, evidence=_typed_offers(ask, terminal), **span))
            question = "What else is wrong? Leave this empty to finish."
        return objections

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        """Evidence is the referee's to verify, so it is left out here. To concede is a draw."""
        chances = []
        for each in self.read(ask, move).objections:
            span = (
                p for p in ask.view["passages"] if (each.first or 0) <= p.number <= (each.last or 0)
            )
            dispute = Dispute(ask.view["task"], excerpt(span), each.text)
            chances.append(1 - await belief(ask, judge, dispute))
        return max(chances, default=1 / 2)


class Defend(Action[Plea]):
    """A `Plea` against the objection, or only its text."""

    view = ("dispute", "passages", "kinds")

    def read(self, ask: Ask, move: Any) -> Plea:
        plea: Plea = reader(Plea)({"text": move} if isinstance(move, str) else move)
        _check_size(plea)
        return plea

    async def ask_model(self, ask: Ask, model: Model) -> Any:
        if guided.is_guided(ask, model):
            return await guided.defend(ask, model)
        dispute, kinds = ask.view["dispute"], ask.view["kinds"]
        request = _DEFEND.format(request=model.prompts[guided.DEFENCE], tools=_tools(kinds))
        reply = await model.generate_json(
            _prompt(ask, dispute.task, dispute.exchange, request, model.retry_note),
            reasoning=(str, OPTIONAL_TEXT),
            reply=str,
            evidence=(guided.offers(kinds, MAX_OFFERS), OPTIONAL_LIST),
        )
        return {"text": reply.reply, "evidence": reply.evidence}

    def ask_person(self, ask: Ask, terminal: Terminal) -> Plea:
        dispute = ask.view["dispute"]
        terminal.show(f"Task: {dispute.task}", render(ask.view["passages"]), dispute.exchange)
        text = terminal.ask("Why is the objection wrong?")
        return Plea(text=text, evidence=_typed_offers(ask, terminal))

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        reply = self.read(ask, move).text
        return await belief(ask, judge, replace(ask.view["dispute"], reply=reply))


class Rule(Judge):
    """P(the objection is wrong)."""

    async def ask_model(self, ask: Ask, model: Model) -> Ruling:
        if guided.is_guided(ask, model):
            return await guided.rule(ask.view["claim"], ask.context, model)
        return await super().ask_model(ask, model)


PREPARE = Prepare("prepare", noun="plan")
CRITICISE = Criticise("criticise", noun="objection")
DEFEND = Defend("defend", noun="reply")
RULE = Rule("judge", noun="ruling")


def _check_size(said: Plea) -> None:
    """A move that is too long is refused, so that its player can mend it. Nothing is cut."""
    if len(said.text) > MAX_SPEECH_CHARACTERS or len(said.evidence) > MAX_OFFERS:
        raise UnusableMoveError(
            f"say it in {MAX_SPEECH_CHARACTERS:,} characters and {MAX_OFFERS} pieces of evidence"
        )


def _prompt(ask: Ask, task: str, *rest: str | None) -> str:
    return paragraphs(opening(task, ask.context), f"Work:\n{render(ask.view['passages'])}", *rest)


def _tools(kinds: Mapping[str, str]) -> str:
    return "\n".join(["The referee's tools, by kind:", *(f"{k}: {v}" for k, v in kinds.items())])


def _typed_offers(ask: Ask, terminal: Terminal) -> tuple[Offer, ...]:
    kinds = guided.short_kinds(ask.view["kinds"]).items()
    typed = {kind: terminal.ask(f"Evidence, if any: a {kind} {form}.") for kind, form in kinds}
    return tuple(Offer(kind=kind, text=text) for kind, text in typed.items() if text)
