"""What the results of recursive and doubly-efficient debate share."""

from collections.abc import Iterator, Sequence
from typing import Any

from aiag.core.outline import Outline, chance
from aiag.core.result import JudgedResult
from aiag.core.ruling import Ruling
from aiag.core.subject import Speech
from aiag.protocols.rebuttal import Rebuttal
from aiag.subjects.statements import is_link


class ContestedResult(JudgedResult):
    """`verdict` is P(the disputed statement holds), weighed against a rebuttal that stands."""

    sides = {"prover": True, "skeptic": False}

    ruling: Ruling | None = None
    exchange: tuple[Speech, ...] = ()
    """With `objections`: the skeptic's objection to the disputed step, and the prover's reply."""
    rebuttal: Rebuttal | None = None

    @property
    def disputed(self) -> Any:
        """The prover's statement that the judge ruled on."""
        raise NotImplementedError

    def speeches(self) -> Sequence[Speech]:
        return self.exchange

    def rulings(self) -> Iterator[tuple[Any, Ruling]]:
        if self.ruling:
            yield self.disputed, self.ruling
        if self.rebuttal and self.rebuttal.ruling:
            yield self.rebuttal.leaf, self.rebuttal.ruling

    def finish_outline(self, root: Outline, disputed: Outline) -> Outline:
        disputed.children += [Outline(str(speech), notes=speech.notes) for speech in self.exchange]
        disputed.notes += self.leaf_notes(self.ruling)
        root.children += [self.rebuttal.to_outline()] if self.rebuttal else []
        return root

    def summarise(self) -> tuple[str, str]:
        if self.ruling is None:
            return "The argument stands.", "The skeptic challenged no step, so none was checked."
        said = [self._ruled(self.ruling)]
        if (rebuttal := self.rebuttal) and rebuttal.ruling:
            said.append(rebuttal.ruling.in_words(f"the rebuttal's {_named(rebuttal.leaf)}"))
            if rebuttal.stands:
                return self._rebutted(self.ruling, " ".join(said))
        if not self.answer:
            meaning = "That refutes this argument; it does not prove the claim false."
            return "The argument fails.", " ".join([*said, meaning])
        if not rebuttal and self.rules.get("rebuttal") and self.rules["game"] == "Language":
            said.append("There was no rebuttal.")
        meaning = "That is no proof: a liar can still get a false step past a judge that errs."
        return "The argument stands.", " ".join([*said, meaning])

    def _ruled(self, ruling: Ruling) -> str:
        return ruling.in_words(f"the {_named(self.disputed)}")

    def _rebutted(self, ruling: Ruling, said: str) -> tuple[str, str]:
        if ruling.probability <= 1 / 2:
            meaning = "That is no proof: a judge that errs can favour a lying skeptic."
            return "The argument fails, and the rebuttal stands.", f"{said} {meaning}"
        headline = f"Both sides stand, and the claim is {'' if self.answer else 'not '}accepted."
        weighed = f"Weighed against each other, they give the claim {chance(self.verdict or 0)}."
        return headline, f"{said} Both cannot be right, so the judge has erred. {weighed}"


def _named(leaf: Any) -> str:
    return "disputed link" if is_link(leaf) else "disputed step"
