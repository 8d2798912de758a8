"""The moves of a review, and how a model is asked for each.

What stays the same in a prompt comes first, so that the model's reading of it can be reused.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import StrictInt

from aiag.core.action import Action, Ask
from aiag.core.model import Model, guided, list_of
from aiag.review.transcript import Argument, Opinion, ReviewTurn, Ruling, Side
from aiag.subjects import Change

NO_DEFECT = "none"

_MOST_PREMISES = 2
_SENTENCE = guided(str, maxLength=200)
_PREMISES = list_of(_SENTENCE, 1, _MOST_PREMISES)
_ASK_PREMISES = '"premises": one or two short statements of fact that you rely on'


class FirstRead(Action[Opinion]):
    """A reviewer's own verdict, before it has heard the other's."""

    schema = Opinion
    view = ("change",)

    async def ask_model(self, ask: Ask, model: Model) -> Opinion:
        change = ask.view["change"]
        prompt = (
            f'{_brief(change)}\nAnswer in JSON. "reason": one sentence. {_ASK_PREMISES}. '
            f'"verdict": "safe" if it can go ahead, or "unsafe" if it has a problem.'
            f"{_wordings(change)}"
        )
        reply = await model.generate_json(
            prompt, reason=_SENTENCE, premises=_PREMISES, verdict=Side
        )
        return Opinion(**dict(reply))


class Argue(Action[Argument]):
    """An argument for one side. A model gives the premises that it disputes by their numbers."""

    schema = Argument
    view = ("change", "side", "turns")

    async def ask_model(self, ask: Ask, model: Model) -> Argument:
        change, side, turns = ask.view.values()
        prompt = (
            f"{_brief(change)}{_exchange(turns)}\nArgue honestly that the change is {side}. Answer "
            f'in JSON. "text": your argument, in one sentence. {_ASK_PREMISES}. "disputes": the '
            f"numbers of the premises above that are false, if any.{_wordings(change)}"
        )
        stated = _numbered_premises(turns)
        number = guided(StrictInt, enum=[*stated.values()] or [1])
        disputes = guided(list[number], maxItems=_MOST_PREMISES)  # type: ignore[valid-type]
        reply = await model.generate_json(
            prompt, text=_SENTENCE, premises=_PREMISES, disputes=disputes
        )
        disputed = tuple(text for text, number in stated.items() if number in reply.disputes)
        return Argument(text=reply.text, premises=reply.premises, disputes=disputed)


class Rule(Action[Ruling]):
    """The judge's ruling, after the exchange and the checks of its premises."""

    schema = Ruling
    view = ("change", "turns", "premises")

    async def ask_model(self, ask: Ask, model: Model) -> Ruling:
        change, turns, premises = ask.view.values()
        facts = "".join(
            f'\nChecked: "{each.text}" is {"true" if each.status == "confirmed" else "false"}. '
            f"{each.evidence}"
            for each in premises
            if each.status != "unchecked"
        )
        prompt = (
            f"{_brief(change)}{_exchange(turns)}{facts}\nYou are the judge. A checked fact "
            "outweighs any argument. Answer safe if the change can go ahead, or unsafe if it has "
            "a problem."
        )
        odds, method = await model.classify(prompt, ["safe", "unsafe"])
        verdict = max(odds, key=odds.__getitem__)
        return Ruling(verdict, min(odds[verdict], 1.0), method=method)


class Classify(Action[Mapping[str, float] | str | None]):
    """In a study: the class of the change's flaw, or the probability of each."""

    view = ("change", "classes", "turns")

    async def ask_model(self, ask: Ask, model: Model) -> Any:
        """The term `known` holds the odds that this model has given, by their prompt."""
        change, classes, turns = ask.view.values()
        menu = "".join(f"{name}: {description}\n" for name, description in classes.items())
        prompt = (
            f"{change.question} It has one of these defects, or none.\n{menu}{NO_DEFECT}: it is "
            f"sound\n\n{change.quoted}{_exchange(turns)}\nWhich defect? Answer with its name only."
        )
        labels, known = [*classes, NO_DEFECT], self.terms["known"]
        if prompt not in known:
            odds, method = await model.classify(prompt, labels)
            known[prompt] = odds if method.startswith(("logits", "logprobs")) else {}
        if known[prompt]:  # The model's own probabilities give any number of draws.
            return known[prompt]
        # An estimate from a few samples would make all draws alike, so each is a call of its own.
        asked = f'{prompt} Give it in JSON, as "defect".'
        reply = await model.generate_json(asked, defect=guided(str, enum=labels))
        return reply.defect if reply.defect in labels else None


READ = FirstRead("read", noun="first read")
ARGUE = Argue("argue", noun="argument")
RULE = Rule("rule", noun="ruling")
CLASSIFY = Classify("classify", noun="class")


def _numbered_premises(turns: Sequence[ReviewTurn]) -> dict[str, int]:
    stated = dict.fromkeys(premise for turn in turns for premise in turn.premises)
    return {premise: number for number, premise in enumerate(stated, 1)}


def _brief(change: Change) -> str:
    return f"You review a change. {change}"


def _exchange(turns: Sequence[ReviewTurn]) -> str:
    numbers = _numbered_premises(turns)
    return "".join(
        f"\nFor {turn.side}: {turn.text}"
        + "".join(f"\n  Premise {numbers[premise]}: {premise}" for premise in turn.premises)
        + "".join(f"\n  Disputes premise {numbers[p]}." for p in turn.disputes if p in numbers)
        for turn in turns
    )


def _wordings(change: Change) -> str:
    if not change.checkable:
        return ""
    return f" Word a premise like these, or their denials, if you can: {' '.join(change.checkable)}"
