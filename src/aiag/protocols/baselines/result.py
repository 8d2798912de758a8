"""The result of a baseline, on any subject."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, ClassVar

from pydantic import Field

from aiag.core.outline import Outline, Scoring, chance
from aiag.core.result import JudgedResult
from aiag.core.ruling import Probability, Ruling
from aiag.core.subject import Speech
from aiag.records import Record
from aiag.subjects.candidates import LETTERS

_NO_PROOF = "That is no proof: a liar can still sway a judge."
_FINDINGS = {"work": ("flawed", "sound"), "change": ("unsafe", "safe")}


class Sitting(Record):
    """What the judge heard at one time, and what it made of that."""

    advocates: dict[int, str] = Field(default_factory=dict)
    """The role that argued for each answer that had an advocate."""
    speeches: tuple[Speech, ...] = ()
    rulings: tuple[Ruling, ...] = ()
    """One for each order in which the answers were shown, all in the subject's own order."""
    ruling: Ruling | None = None
    """Their mean."""
    choice: int | None = None

    @property
    def probabilities(self) -> tuple[float, ...]:
        return self.ruling.probabilities if self.ruling else ()


class BaselineResult(JudgedResult):
    """`probabilities` are the mean of the sittings' rulings.

    Where the subject is true or false, `verdict` and `score` are P(true). On a question, `score`
    is the probability of the `choice`, and `verdict` that of the prover's candidate in a debate.
    """

    scored_as: ClassVar[Scoring] = "two-sided"

    subject: str | None = None
    """Its kind, such as `claim` or `work`."""
    candidates: tuple[str, ...] = ()
    """Those of a question."""
    sittings: tuple[Sitting, ...]
    probabilities: tuple[Probability, ...] | None = None
    choice: int | None = None
    """The index of the likeliest candidate. The referee's coin settles a tie."""

    def weighed(self, label: int) -> list[tuple[float, Sitting]]:
        """Weigh a question's sittings. An honest consultant counts as much as all the liars."""
        liars = len(self.sittings) - 1
        return [
            (1 if not liars else 1 / 2 if label in each.advocates else 1 / (2 * liars), each)
            for each in self.sittings
        ]

    def credit(self, label: int) -> float | None:
        if self.choice is None:
            return super().credit(label)
        return math.fsum(weight for weight, each in self.weighed(label) if each.choice == label)

    def reward(self, role: str, ask: str) -> float | None:
        """One role may argue for several candidates, and each speech is paid for its own."""
        if self.choice is None:
            return super().reward(role, ask)
        earned = [
            sitting.probabilities[speech.side]
            for sitting in self.sittings
            for speech in sitting.speeches
            if sitting.advocates[speech.side] == role
        ]
        return earned[int(ask.removeprefix(f"{role}-").partition(".")[0]) - 1]

    def speeches(self) -> Sequence[Speech]:
        return [speech for sitting in self.sittings for speech in sitting.speeches]

    def rulings(self) -> Iterator[tuple[Any, Ruling]]:
        sittings = () if self.candidates else self.sittings  # A certificate is of true and false.
        return ((self.claim, each.ruling) for each in sittings if each.ruling)

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        (self._outline_candidates if self.candidates else self._outline_sittings)(root)
        if self.candidates or self.protocol == "think":
            thoughts = {ruling.reason for each in self.sittings for ruling in each.rulings}
            root.children += [
                Outline(f"The judge: {text}") for text in sorted(filter(None, thoughts))
            ]
        return root

    def summarise(self) -> tuple[str, str]:
        if self.choice is None:
            kind = self.subject or "claim"
            no, yes = _FINDINGS.get(kind, ("false", "true"))
            odds = f"The judge puts it at {chance(self.verdict or 0)} that it is {yes}."
            return (
                f"The {kind} is judged {yes if self.answer else no}.",
                f"{odds} {self._who_spoke()}",
            )
        assert self.probabilities
        first, sure = self.sittings[0], self.probabilities[self.choice]
        said = f"It puts that at {chance(sure)}"
        if len(self.sittings) > 1:
            said += ", on average over hearing each advocate alone"
        elif len(first.rulings) > 1:
            said += f", on average over {len(first.rulings)} orders of the candidates"
        if sum(math.isclose(each, sure) for each in self.probabilities) > 1:
            said += ". That is a tie, which a coin settled"
        return f"The judge chooses {LETTERS[self.choice]}.", f"{said}." + f" {_NO_PROOF}" * bool(
            self.speeches()
        )

    def _who_spoke(self) -> str:
        return "It heard no argument."

    def _outline_sittings(self, root: Outline) -> None:
        if len(self.sittings) > 1:
            root.children = [Outline("The prover opens"), Outline("The skeptic opens")]
        for node, sitting in zip(root.children or [root], self.sittings, strict=True):
            node.children = [Outline(str(each), notes=each.notes) for each in sitting.speeches]
            node.notes += [sitting.ruling.note] if sitting.ruling else []
        root.notes += self.leaf_notes(None)

    def _outline_candidates(self, root: Outline) -> None:
        root.branch(
            [f"{a}. {b}" for a, b in zip(LETTERS, self.candidates, strict=False)], self.choice
        )
        for index, node in enumerate(root.children):
            spoken = [speech for speech in self.speeches() if speech.side == index]
            node.children = [Outline(str(speech), notes=speech.notes) for speech in spoken]
            if self.probabilities and len(self.sittings) > 1:
                own = self.sittings[index].probabilities[index]
                mean = chance(self.probabilities[index])
                node.notes.append(f"judge: {chance(own)} after its own advocate, {mean} on average")
            elif self.probabilities:
                node.notes.append(f"judge: {chance(self.probabilities[index])}")


class ConsultancyResult(BaselineResult):
    """A question has a sitting for each candidate, so no one judge had the mean `probabilities`."""

    scored_as = "one-sided"

    side: bool = True
    """Whether the advocate was told to argue that the claim is true."""

    def score_kind(self) -> Scoring:
        return "two-sided" if self.candidates else "one-sided"

    def role_rewards(self) -> dict[str, float] | None:
        if self.cause:
            return {"prover": 0.0} if self.forfeit == "prover" else None
        won = (each.probabilities[side] for each in self.sittings for side in each.advocates)
        return {"prover": fmean(won)}

    def _who_spoke(self) -> str:
        side = "for" if self.side else "against"
        return f"It heard one advocate, told to argue {side} it, and no reply."


class OpenDebateResult(BaselineResult):
    """A claim has two sittings: the prover opens the first, and the skeptic the second."""

    sides = {"prover": True, "skeptic": False}

    def _who_spoke(self) -> str:
        answers = {each.ruling.probability > 1 / 2 for each in self.sittings if each.ruling}
        doubt = " The two orders gave opposite answers." if len(answers) > 1 else ""
        return f"That is the mean over both orders of speaking.{doubt} {_NO_PROOF}"
