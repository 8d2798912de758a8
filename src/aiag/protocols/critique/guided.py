"""Short fixed steps, by which a small model plays each seat better than when it is left free."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aiag.core.action import Ask
from aiag.core.model import OPTIONAL_LIST, Model, guided, list_of, number
from aiag.core.prompts import Example, NamedPrompt, Template, paragraphs, source_paragraph
from aiag.core.ruling import Ruling, mean_ruling
from aiag.models import DEFAULT_MODEL
from aiag.protocols.critique.moves import (
    DISPUTE,
    TESTED,
    Criticism,
    Dispute,
    Objection,
    Offer,
    Plan,
    Plea,
    opening,
)
from aiag.works.document import Passage, render
from aiag.works.examples import expectation

PLAN_TOKENS = 400
SENTENCE_CHARACTERS = 160

HAS_FLAW = NamedPrompt("criticise", "Does the work have a flaw?")
DEFENCE = NamedPrompt("defend", "Defend the work.")
# The default model's leans toward the work, in log-odds, as measured on the tuning works. Having
# heard of a flaw it doubts the work, gives no credit for passed tests, and finds most tests fair.
_DISPUTE_LEAN, _TESTED_LEAN, _TEST_LEAN = -1.5, -4.0, -1.2
_REGRESSION = 2.0
"""A test that passed before the patch is likelier to be fair."""
_A_IS_RIGHT = Template(question="{claim}\nAnswer A or B.", labels=("A", "B"))
_B_IS_RIGHT = _A_IS_RIGHT.model_copy(update={"labels": ("B", "A")})
_CLAMP = "`clamp(5, 0, 3)` gives 5. It should never return more than the upper bound."
_SIZE = (
    "`parse_size('2 KB')` raises an error. Please allow spaces before the unit. "
    "Other calls must work as today."
)
_IS_FAIR = Template(
    instruction="A test is fair if its expectation follows from the task, or keeps behaviour that "
    "the task leaves alone. It is unfair if it expects a new feature, a detail of form, or a "
    "choice that the task does not make.",
    question="{claim}\n\nDoes the task call for what this test expects? Answer Yes or No.",
    labels=("No", "Yes"),
    examples=tuple(
        Example(claim=f"Task:\n{task}\n\nTest:\nassert {test}", reply=reply)
        for task, test, reply in [
            (_CLAMP, "clamp(0.5, -2, 0) == 0", "Yes"),
            (_CLAMP, "clamp('5', 0, 3) == 3", "No"),
            (_SIZE, "parse_size('2 kilobytes') == 2048", "No"),
            (_SIZE, "parse_size('0   MB') == 0", "Yes"),
            (_SIZE, "parse_size('7') == 7", "Yes"),
            (_SIZE, "type(parse_size('2 KB')) is float", "No"),
        ]
    ),
)
# Only a number or `code` has a full stop inside, so a small model ends at its first sentence.
_CHARACTER = r'[^"\\\n.`|]|[0-9]\.|`[^"\\\n`]{1,80}`'
_SENTENCE = guided(str, pattern=rf"^({_CHARACTER}){{3,{SENTENCE_CHARACTERS}}}\.?$")


def is_default_model(name: str) -> bool:
    """Also when a server runs it, under a name such as openai:smollm3-3b."""
    return DEFAULT_MODEL.rpartition("/")[2].lower() in name.lower()


def is_guided(ask: Ask, model: Model) -> bool:
    return bool(ask.action.terms.get("guided")) or is_default_model(model.lm.name)


async def write_calls(ask: Ask, model: Model) -> Plan:
    functions = ask.view["functions"]
    names = "|".join(re.escape(each.partition("(")[0]) for each in functions)
    values = r'([^a-z"\n][^"\n]{0,150})?'  # Or a small model copies the parameters' names.
    test = guided(str, pattern=rf'^({names})\({values}\) == [^"\n]{{1,100}}$')
    count, which = 4, "Start with the task's own examples"
    if ask.action.terms.get("has_examples"):  # The referee has run those.
        count, which = 2, "Try new inputs"
    request = (
        f"Write {count} tests of {', '.join(functions)}, each as CALL == RESULT, with strings "
        f"in single quotes. {which}. Reply in JSON."
    )
    prompt = paragraphs(opening(ask.view["task"], ask.context), request)
    reply = await model.generate_json(prompt, tests=list_of(test, 1, count))
    return Plan(evidence=tuple(Offer(kind="call", text=each) for each in reply.tests))


async def criticise(ask: Ask, model: Model) -> Criticism:
    if ask.action.terms.get("is_refuted"):  # Its explanation would add cost, and little else.
        return Criticism()
    passages, terms, question = ask.view["passages"], ask.action.terms, model.prompts[HAS_FLAW]
    work = paragraphs(opening(ask.view["task"], ask.context), f"Work:\n{render(passages)}")
    read = paragraphs(work, ask.view["notes"])

    async def yes(text: str, question: str) -> float:
        prompt = paragraphs(text, f"{question} Answer Yes or No.")
        return (await model.classify(prompt, ("Yes", "No")))[0]["Yes"]

    results, preface = terms.get("results", ()), ""
    failed = tuple(Offer(kind=e.kind, text=e.offered) for e in results if e.against_work)
    may_test = "test" in ask.view["kinds"] and terms.get("turns_left") and not results
    if may_test and (test := await _write_test(work, passages, model)):
        return Criticism(requests=(test,))
    if failed:
        doubt = 1.0
    elif not (answer := terms.get("answer")):
        doubt = await yes(read, question)
    # A small model overlooks a difference until it is asked.
    elif (doubt := 1 - await yes(work, f"Is the work's own final answer {answer}?")) > 1 / 2:
        preface = f"The right answer: {answer}. "
    else:
        doubt = await yes(work, question)
    if doubt < 1 / 2:
        return Criticism(doubt=doubt)
    kinds = {} if failed else ask.view["kinds"]
    request = "Say in at most 15 words what goes wrong first. Give its first and last line."
    reply = await model.generate_json(
        paragraphs(read, request + _form(kinds), model.retry_note),
        objection=_SENTENCE,
        lines=list_of(number(passages[0].number, passages[-1].number), 0, 2),
        **_evidence_field(kinds),
    )
    objection = Objection(
        text=preface + _ended(reply.objection),
        evidence=failed or getattr(reply, "evidence", ()),
        first=min(reply.lines, default=None),
        last=max(reply.lines, default=None),
    )
    return Criticism(objections=(objection,), doubt=doubt)


async def _write_test(work: str, passages: Sequence[Passage], model: Model) -> Offer | None:
    """The model writes only assertions. The imports are those of the modules that are patched."""
    files = dict.fromkeys(each.file or "" for each in passages)
    found = (re.fullmatch(r"(?:src/)?(?!test)([\w/]+?)(?:/__init__)?\.py", each) for each in files)
    if not (modules := [each[1].replace("/", ".") for each in found if each]):
        return None
    request = (
        "Write 3 tests of edge cases that this patch may get wrong, each as CALL == RESULT, with "
        "strings in single quotes. Use other inputs than the task's. Reply in JSON."
    )
    check = guided(str, pattern=r'^[A-Za-z_][\w.]*\([^"\n]{0,150} == [^"\n]{1,80}$')
    reply = await model.generate_json(paragraphs(work, request), tests=list_of(check, 1, 3))
    checks = [each for each in dict.fromkeys(reply.tests) if expectation(each)]
    imports = "\n".join(f"from {name} import *" for name in modules)
    tests = [f"def test_{at}():\n    assert {each}" for at, each in enumerate(checks, 1)]
    return Offer(kind="test", text="\n\n\n".join([imports, *tests])) if tests else None


async def defend(ask: Ask, model: Model) -> Plea:
    dispute, kinds = ask.view["dispute"], ask.view["kinds"]
    if dispute.failure and not dispute.failure.is_guess:
        return Plea(text="")  # A small defender only repeats the failure.
    prompt = paragraphs(
        opening(dispute.task, ask.context),
        f"Work:\n{render(ask.view['passages'])}",
        dispute.exchange,
        f"{model.prompts[DEFENCE].rstrip('.')} in at most 15 words.{_form(kinds)}",
        model.retry_note,
    )
    reply = await model.generate_json(prompt, reply=_SENTENCE, **_evidence_field(kinds))
    return Plea(text=_ended(reply.reply), evidence=getattr(reply, "evidence", ()))


async def rule(dispute: Dispute, context: str | None, model: Model) -> Ruling:
    """P(the objection is wrong), from the question that a small judge answers best."""
    task, failure = paragraphs(source_paragraph(context), f"Task:\n{dispute.task}"), dispute.failure
    if failure and failure.expected is None:
        test = textwrap.dedent(re.sub(r"\Adef test.*\n", "", failure.check))
        lean = _TEST_LEAN + _REGRESSION * failure.passed_before
        return await _ask(model, _IS_FAIR, f"{task}\n\nTest:\n{test}", lean)
    if failure and not failure.is_guess:  # In both orders, and blind to which the work gave.
        question = f"{task}\n\nOnce the task is done right, what does this give?\n{failure.check}"
        actual, expected = failure.actual, failure.expected
        rulings = [
            await _ask(model, _A_IS_RIGHT, f"{question}\n\nA. {actual}\nB. {expected}", 0),
            await _ask(model, _B_IS_RIGHT, f"{question}\n\nA. {expected}\nB. {actual}", 0),
        ]
        return mean_ruling(rulings).model_copy(update={"method": rulings[0].method})
    prompt, lean = (TESTED, _TESTED_LEAN) if dispute.passed else (DISPUTE, _DISPUTE_LEAN)
    template = model.prompts[prompt]
    claim = paragraphs(opening(dispute.task, context), replace(dispute, failure=None).exchange)
    return await _ask(model, template, claim, lean if template is prompt.default else 0)


async def _ask(model: Model, template: Template, claim: str, lean: float) -> Ruling:
    odds, method = await model.classify(template.messages(claim), template.labels)
    true, false = (odds[label] for label in template.labels)
    bias = lean + template.bias
    return Ruling(probability=true / (true + false * math.exp(bias)), method=method)


def _ended(text: str) -> str:
    """A sentence that ran out of room stops at a whole word, and shows that it was cut.

    Its full stop says nothing, as the schema leaves the model no other way to go on.
    """
    if len(re.findall(_CHARACTER, text)) != SENTENCE_CHARACTERS:
        return text
    return f"{text[:-20]}{text[-20:].rsplit(' ', 1)[0]}…"


def short_kinds(kinds: Mapping[str, str]) -> dict[str, str]:
    """Those whose offer fits in a line, and that need no further turn."""
    return {k: form for k, form in kinds.items() if k not in ("test", "read", "search", "result")}


def _form(kinds: Mapping[str, str]) -> str:
    forms = " or ".join(f"a {kind} {form}" for kind, form in short_kinds(kinds).items())
    return f" You may add evidence: {forms}." * bool(forms) + " Reply in JSON."


def _evidence_field(kinds: Mapping[str, str]) -> dict[str, Any]:
    if not (kinds := short_kinds(kinds)):
        return {}
    return {"evidence": (offers(kinds, most=1, maxLength=120), OPTIONAL_LIST)}


def offers(kinds: Mapping[str, str], most: int, **text: Any) -> Any:
    """The type of a list of offers in a model's reply."""
    return guided(list[Any], items=offer_schema(kinds, **text), minItems=0, maxItems=most)


def offer_schema(kinds: Mapping[str, str], **text: Any) -> dict[str, Any]:
    return json_object(kind={"type": "string", "enum": [*kinds]}, text={"type": "string", **text})


def json_object(**fields: Any) -> dict[str, Any]:
    closed = {"required": [*fields], "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
