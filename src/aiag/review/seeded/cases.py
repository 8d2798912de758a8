"""Make cases, which are sound inputs with one planted flaw, and controls, which have none."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Protocol

from aiag.errors import InputError
from aiag.records import Record
from aiag.review.actions import NO_DEFECT
from aiag.review.seeded.defects import Defect, check_classes
from aiag.subjects import Change

MAX_PER_CLASS = 200
_TRIES = 12
_TRIES_BEFORE_FALLBACK = 8


class Case(Record):
    id: str
    defect: str
    """The class of its flaw, or `none` in a control."""
    source: str
    change: Change
    confirmed: bool
    """Whether a rehearsal confirmed the label."""


class Cases(Record):
    classes: dict[str, str]
    """The description of each class, by name."""
    cases: tuple[Case, ...]
    notes: tuple[str, ...] = ()


class SoundInput(Protocol):
    """A sound input, in which flaws can be planted."""

    name: str
    text: str
    lines: Sequence[int]
    """Those before which a flaw may be inserted."""
    is_rehearsed: bool

    def names(self, rng: Random) -> Mapping[str, str]:
        """Values for a template's placeholders."""

    def has_only(self, text: str, defect: Defect) -> bool:
        """Whether this variant of the input has that flaw, and no other."""

    def change(self, text: str) -> Change: ...


class _TextInput:
    is_rehearsed = False

    def __init__(self, name: str, text: str, question: str) -> None:
        self.name, self.text, self._question = name, text, question
        self.lines: Sequence[int] = range(1, text.rstrip("\n").count("\n") + 3)

    def names(self, rng: Random) -> Mapping[str, str]:
        return {}

    def has_only(self, text: str, defect: Defect) -> bool:
        return True

    def change(self, text: str) -> Change:
        return Change(text=text, question=self._question)


def plant_in_texts(
    texts: Mapping[str, str],
    question: str,
    defects: Sequence[Defect],
    *,
    per_class: int = 5,
    controls: int = 10,
    seed: int = 0,
) -> Cases:
    """Plant flaws in any texts, given by name. Nothing confirms these labels."""
    check_plan(defects, per_class, controls)
    originals = [_TextInput(name, text, question) for name, text in texts.items()]
    return plant(originals, defects, per_class, controls, Random(seed))


def check_plan(defects: Sequence[Defect], per_class: int, controls: int) -> None:
    check_classes(defects)
    if not 1 <= per_class <= MAX_PER_CLASS or controls < 0:
        raise InputError(
            f"A study takes 1 to {MAX_PER_CLASS} cases a class, and 0 controls or more."
        )


def plant(
    originals: Sequence[SoundInput],
    defects: Sequence[Defect],
    per_class: int,
    controls: int,
    rng: Random,
    notes: Sequence[str] = (),
) -> Cases:
    made: dict[str, list[Case]] = {defect.name: [] for defect in defects}
    seen = {original.text for original in originals}
    unplantable: set[tuple[int, str]] = set()
    for number, defect in _schedule(len(originals), defects, per_class):
        original, cases = originals[number], made[defect.name]
        if len(cases) == per_class or (number, defect.name) in unplantable:
            continue
        if (text := _try_planting(original, defect, seen, rng)) is None:
            unplantable.add((number, defect.name))
            continue
        confirmed = original.is_rehearsed and defect.finding is not None
        cases.append(_case(original, text, defect.name, len(cases) + 1, confirmed))
    if not any(made.values()):
        raise InputError("No defect could be planted: none of them fits these inputs.")
    sound = [
        _case(original, original.text, NO_DEFECT, number, original.is_rehearsed)
        for number, original in enumerate(originals[:controls], 1)
    ]
    flawed = [case for cases in made.values() for case in cases]
    notes = [*notes] + [
        f"Only {len(cases)} of {per_class} cases of '{name}' could be planted."
        for name, cases in made.items()
        if len(cases) < per_class
    ]
    if len(sound) < controls:
        notes.append(f"There are {len(sound)} controls, not {controls}: one for each sound input.")
    if unconfirmed := sum(not case.confirmed for case in flawed):
        notes.append(f"No rehearsal confirms the labels of {unconfirmed} cases.")
    classes = {defect.name: defect.description for defect in defects}
    return Cases(classes=classes, cases=(*flawed, *sound), notes=tuple(notes))


def _schedule(
    originals: int, defects: Sequence[Defect], per_class: int
) -> Iterator[tuple[int, Defect]]:
    """Spread each class over the inputs, and stay with one input for as long as possible."""
    stride = max(1, originals // per_class)
    for lap in range(stride * per_class):
        for original in range(originals):
            yield from (
                (original, defect)
                for number, defect in enumerate(defects)
                if (original + number + lap) % stride == 0
            )


def _try_planting(original: SoundInput, defect: Defect, seen: set[str], rng: Random) -> str | None:
    for attempt in range(_TRIES):
        use_fallback = attempt >= _TRIES_BEFORE_FALLBACK
        text = defect.try_planting(
            original.text, original.lines, original.names(rng), rng, use_fallback
        )
        if text is not None and text not in seen and original.has_only(text, defect):
            seen.add(text)
            return text
    return None


def _case(original: SoundInput, text: str, defect: str, number: int, confirmed: bool) -> Case:
    name = f"{'control' if defect == NO_DEFECT else defect}-{number}"
    return Case(
        id=name,
        defect=defect,
        source=original.name,
        change=original.change(text),
        confirmed=confirmed,
    )
