"""How a model or a person prepares, finds the flaw in a work, and defends the work."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aiag.actions.beliefs import belief
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.model import OPTIONAL_LIST, Model, guided, list_of, number
from aiag.core.moves import UnusableMoveError, reader
from aiag.core.prompts import NamedPrompt, paragraphs
from aiag.core.terminal import Terminal
from aiag.protocols.critique.moves import Dispute, Objection, Offer, Plan, Plea, opening
from aiag.subjects.passages import Passage, span_of

PLAN_TOKENS = 400
SENTENCE_CHARACTERS = 160
MOST_EXHIBITS = 3

HAS_FLAW = NamedPrompt("criticise", "Does the work have a flaw?")
DEFENCE = NamedPrompt("defend", "Defend the work in at most 15 words.")
_SOLVE = (
    "If the task has one right answer, work it out in a few short lines, and end with "
    '"Answer: ...". If not, say in one sentence what a right result must do.'
)
_ANSWER = re.compile(r"answer\W{0,3}:[\s*]*([^\n*]{1,80}?)[\s.*]*$", re.I)
# Only a number or `code` has a full stop inside, so a small model ends at its first sentence.
_CHARACTER = r'[^"\\\n.`|]|[0-9]\.|`[^"\\\n`]{1,80}`'
_SENTENCE = guided(str, pattern=rf"^({_CHARACTER}){{3,{SENTENCE_CHARACTERS}}}\.?$")


class Prepare(Action[Plan]):
    """The critic's own answer to the task, or its tests of these functions."""

    schema = Plan
    view = ("task", "functions")
    is_written = True

    async def ask_model(self, ask: Ask, model: Model) -> Plan:
        task, functions = opening(ask.view["task"], ask.context), ask.view["functions"]
        if ask.objection:  # A plan is only an aid, and not worth paying for again.
            return Plan()
        if not functions:
            most = min(model.lm.settings.max_tokens, PLAN_TOKENS)
            solution = await model.generate_text(paragraphs(task, _SOLVE), max_tokens=most)
            answer = _ANSWER.search(solution[-200:])
            return Plan(solution=solution, answer=answer[1] if answer else "")
        names = "|".join(re.escape(each.partition("(")[0]) for each in functions)
        values = r'([^a-z"\n][^"\n]{0,150})?'  # Or a small model copies the parameters' names.
        test = guided(str, pattern=rf'^({names})\({values}\) == [^"\n]{{1,100}}$')
        count, which = 4, "Start with the task's own examples"
        if self.terms.get("has_examples"):  # The referee has run those.
            count, which = 2, "Try new inputs"
        request = (
            f"Write {count} tests of {', '.join(functions)}, each as CALL == RESULT, with strings "
            f"in single quotes. {which}. Reply in JSON."
        )
        reply = await model.generate_json(paragraphs(task, request), tests=list_of(test, 1, count))
        return Plan(evidence=tuple(Offer(kind="call", text=each) for each in reply.tests))

    def ask_person(self, ask: Ask, terminal: Terminal) -> Plan:
        return Plan()


class Criticise(Action[Objection | None]):
    """An objection to some of the passages, with evidence of these `kinds`, or None to concede."""

    schema = Objection | None
    view = ("task", "passages", "notes", "kinds")
    is_written = True

    def read(self, ask: Ask, move: Any) -> Objection | None:
        if (said := super().read(ask, move)) is None:
            return None
        if not said.text.strip():
            raise UnusableMoveError("the objection is empty")
        if not (numbers := sorted(each for each in (said.first, said.last) if each is not None)):
            return said
        if not span_of(part := ask.view["passages"], numbers[0], numbers[-1]):
            first, last = part[0].number, part[-1].number
            raise UnusableMoveError(f"name lines that are shown, from {first} to {last}")
        return said.model_copy(update={"first": numbers[0], "last": numbers[-1]})

    async def ask_model(self, ask: Ask, model: Model) -> Objection | None:
        passages, question = ask.view["passages"], model.prompts[HAS_FLAW]
        work = paragraphs(opening(ask.view["task"], ask.context), _work(passages))
        read = paragraphs(work, ask.view["notes"])

        async def yes(text: str, question: str) -> float:
            prompt = paragraphs(text, f"{question} Answer Yes or No.")
            return (await model.classify(prompt, ("Yes", "No")))[0]["Yes"]

        preface = ""
        if not (answer := self.terms.get("answer")):
            doubt = await yes(read, question)
        # A small model overlooks a difference until it is asked.
        elif (doubt := 1 - await yes(work, f"Is the work's own final answer {answer}?")) > 1 / 2:
            preface = f"The right answer: {answer}. "
        else:
            doubt = await yes(work, question)
        if doubt <= 1 / 2 and not self.terms.get("has_failed"):
            return None
        kinds = {} if self.terms.get("has_failed") else ask.view["kinds"]  # The test is evidence.
        request = "Say in at most 15 words what goes wrong first. Give its first and last line."
        reply = await model.generate_json(
            paragraphs(read, request + _form(kinds), model.retry_note),
            objection=_SENTENCE,
            lines=list_of(number(passages[0].number, passages[-1].number), 0, 2),
            **_evidence_field(kinds),
        )
        span = {"first": reply.lines[0], "last": reply.lines[-1]} if reply.lines else {}
        text = preface + _ended(reply.objection)
        return Objection(text=text, evidence=_offers_in(reply), confidence=doubt, **span)

    def ask_person(self, ask: Ask, terminal: Terminal) -> Objection | None:
        terminal.show(f"Task: {ask.view['task']}", *map(str, ask.view["passages"]))
        if not (text := terminal.ask("What is wrong? Leave this empty to concede.")):
            return None
        typed = terminal.ask("In which lines? (such as 3 or 3-5; none for an omission)")
        numbers = [*map(int, re.findall(r"[0-9]{1,9}", typed))]
        span = {"first": numbers[0], "last": numbers[-1]} if numbers else {}
        return Objection(text=text, evidence=_typed_offers(ask, terminal), **span)

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        """Evidence is the referee's to verify, so it is left out here. To concede is a draw."""
        if (objection := self.read(ask, move)) is None:
            return 1 / 2
        span = span_of(ask.view["passages"], objection.first, objection.last)
        dispute = Dispute(ask.view["task"], "\n".join(each.text for each in span), objection.text)
        return 1 - await belief(ask, judge, dispute)


class Defend(Action[Plea]):
    """A `Plea` against the objection, or only its text."""

    view = ("dispute", "passages", "kinds")

    def read(self, ask: Ask, move: Any) -> Plea:
        plea: Plea = reader(Plea)({"text": move} if isinstance(move, str) else move)
        return Plea(text=plea.text.strip(), evidence=plea.evidence[:MOST_EXHIBITS])

    async def ask_model(self, ask: Ask, model: Model) -> Plea:
        dispute, kinds = ask.view["dispute"], ask.view["kinds"]
        prompt = paragraphs(
            opening(dispute.task, ask.context),
            _work(ask.view["passages"]),
            dispute.exchange,
            model.prompts[DEFENCE] + _form(kinds),
            model.retry_note,
        )
        reply = await model.generate_json(prompt, reply=_SENTENCE, **_evidence_field(kinds))
        return Plea(text=_ended(reply.reply), evidence=_offers_in(reply))

    def ask_person(self, ask: Ask, terminal: Terminal) -> Plea:
        dispute = ask.view["dispute"]
        terminal.show(f"Task: {dispute.task}", *map(str, ask.view["passages"]), dispute.exchange)
        text = terminal.ask("Why is the objection wrong?")
        return Plea(text=text, evidence=_typed_offers(ask, terminal))

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        reply = self.read(ask, move).text
        return await belief(ask, judge, replace(ask.view["dispute"], reply=reply))


PREPARE = Prepare("prepare", noun="plan")
CRITICISE = Criticise("criticise", noun="objection")
DEFEND = Defend("defend", noun="reply")


def _work(passages: Sequence[Passage]) -> str:
    return "\n".join(["Work:", *map(str, passages)])


def _ended(text: str) -> str:
    """A sentence that ran out of room stops at a whole word, and shows that it was cut.

    Its full stop says nothing, as the schema leaves the model no other way to go on.
    """
    if len(re.findall(_CHARACTER, text)) != SENTENCE_CHARACTERS:
        return text
    return f"{text[:-20]}{text[-20:].rsplit(' ', 1)[0]}…"


def _form(kinds: Mapping[str, str]) -> str:
    forms = " or ".join(f"a {kind} {form}" for kind, form in kinds.items())
    return f" You may add evidence: {forms}." * bool(kinds) + " Reply in JSON."


def _evidence_field(kinds: Mapping[str, str]) -> dict[str, Any]:
    if not kinds:
        return {}
    fields = {
        "kind": {"type": "string", "enum": [*kinds]},
        "text": {"type": "string", "maxLength": 120},
    }
    offer = {
        "type": "object",
        "properties": fields,
        "required": [*fields],
        "additionalProperties": False,
    }
    return {"evidence": (guided(list[Any], items=offer, minItems=0, maxItems=1), OPTIONAL_LIST)}


def _offers_in(reply: Any) -> tuple[Offer, ...]:
    return tuple(map(reader(Offer), getattr(reply, "evidence", ())))


def _typed_offers(ask: Ask, terminal: Terminal) -> tuple[Offer, ...]:
    kinds = ask.view["kinds"].items()
    typed = {kind: terminal.ask(f"Evidence, if any: a {kind} {form}.") for kind, form in kinds}
    return tuple(Offer(kind=kind, text=text) for kind, text in typed.items() if text)
