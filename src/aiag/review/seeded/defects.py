"""Classes of defect, and how one is planted in a text."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random

from pydantic import Field

from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.review.actions import NO_DEFECT
from aiag.review.findings import SEVERITIES
from aiag.texts import read_toml

FORMAT_VERSION = 1
MAX_CLASSES = 20

_Replacement = tuple[re.Pattern[str], str]
_Planter = Callable[[str, Random], str | None]

_PLACEHOLDER = re.compile(r"\{(table|column|number|text|enum|enum_column|name)\}")
_NAMES = ("archived", "expired", "flagged", "merged", "paused", "queued", "sampled", "synced")


class Defect(Record):
    """A class of flaw. Reviewers are shown its name and description."""

    name: str = Field(pattern=r"^[\w-]{1,40}$")
    description: str = Field(min_length=1)
    insert: tuple[str, ...] = ()
    """Lines to put in, with placeholders such as {table}."""
    replace: tuple[_Replacement, ...] = ()
    """Regular expressions, each with the text that replaces one match."""
    plant: _Planter | None = Field(None, exclude=True)
    """Or code that returns the flawed text, or None if it finds no place."""
    fallback: tuple[str, ...] = ()
    """Like `insert`, for an input in which nothing else can be planted."""
    finding: str | None = None
    """The only kind of error that the rehearsal must then find. None leaves that unconfirmed."""
    sqlstates: tuple[str, ...] = ()

    def try_planting(
        self,
        text: str,
        lines: Sequence[int],
        names: Mapping[str, str],
        rng: Random,
        use_fallback: bool,
    ) -> str | None:
        """One try. `lines` are those before which an insertion may go."""
        templates = (use_fallback and self.fallback) or self.insert
        ways: list[str | _Replacement | _Planter] = [*templates, *self.replace]
        ways += [self.plant] if self.plant else []
        way = rng.choice(ways) if ways else None
        if isinstance(way, str):
            return _insert(text, way, rng.choice(lines), {"name": rng.choice(_NAMES), **names})
        if isinstance(way, tuple):
            if not (matches := list(way[0].finditer(text))):
                return None
            match = rng.choice(matches)
            try:
                return text[: match.start()] + match.expand(way[1]) + text[match.end() :]
            except (re.error, IndexError) as error:
                raise InputError(f"Defect '{self.name}': bad replacement: {error}") from None
        return way(text, rng) if way else None


def read_defects(path: str | Path) -> tuple[Defect, ...]:
    content = read_toml(Path(path))
    if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} is not of version {FORMAT_VERSION}, which this aiag reads.")
    if not isinstance(tables := content.get("defect"), list):
        raise InputError(f"{path} has no [[defect]] table.")
    return tuple(
        validated(Defect, table, f"{path}, defect {number}")
        for number, table in enumerate(tables, 1)
    )


def check_classes(defects: Sequence[Defect]) -> None:
    names = [defect.name.lower() for defect in defects]
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InputError(f"A study takes 1 to {MAX_CLASSES} classes of defect.")
    if len({*names, NO_DEFECT}) <= len(names):
        raise InputError(f"Each class of defect needs its own name, other than '{NO_DEFECT}'.")
    errors = [kind for kind, severity in SEVERITIES.items() if severity == "error"]
    for defect in defects:
        if not (defect.insert or defect.replace or defect.plant):
            raise InputError(f"Defect '{defect.name}' needs `insert` or `replace`.")
        if defect.finding not in {None, *errors}:
            raise InputError(f"Defect '{defect.name}': `finding` is one of {', '.join(errors)}.")


def _insert(text: str, template: str, line: int, names: Mapping[str, str]) -> str | None:
    if not set(_PLACEHOLDER.findall(template)) <= names.keys():
        return None
    lines = text.rstrip("\n").split("\n")
    lines.insert(line - 1, _PLACEHOLDER.sub(lambda match: names[match[1]], template))
    return "\n".join(lines) + "\n"


MIGRATION_DEFECTS = read_defects(Path(__file__).with_name("migration_defects.toml"))
