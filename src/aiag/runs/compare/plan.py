"""Plan the runs that make up a comparison."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from aiag.actions import ARGUE, JUDGE
from aiag.core.action import Ask
from aiag.core.identity import has_person, identity, names_in
from aiag.core.player import seat_apart
from aiag.core.subject import Subject
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.players.without_context import with_context
from aiag.protocols.baselines import Consultancy, Direct, OpenDebate, Think
from aiag.protocols.debate import Debate
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.compare.cross_play import advocates_differ
from aiag.runs.compare.folder import SUFFIXES, Manifest
from aiag.runs.compare.grid import dealt, plan_cells, sides_of
from aiag.runs.compare.scoring import (
    CRITIC,
    INFORMED,
    JUDGE_ALONE,
    SIMPLE,
    THINK,
    WORD_SEARCH,
    Key,
    Part,
)
from aiag.runs.store import FILE
from aiag.subjects import Question

Entries = Iterable[Debate[Any]] | Mapping[str, Debate[Any]]


class PlanOptions(TypedDict, total=False):
    negations: bool
    """Also play the other side: each claim's negation, and unequal advocates swapped."""
    think: bool | None
    """Play the baselines in which a model writes: `think` and `critic`. True unless given."""
    liar_best_of: Sequence[int] | None
    honest_best_of: Sequence[int] | None
    """Play each protocol with two sides again, for each number of drafts of each side."""
    cluster: str | None
    """A column whose equal values mark claims that are not independent."""
    seed: int | None


class PlannedRun(NamedTuple):
    folder: str
    debate: Debate[Any]
    seed: int
    claims: list[Claim]
    shares_with: tuple[str, ...] = ()
    """The folders of earlier runs with the same players, whose drafts it need not pay for again."""
    reads_like: str | None = None
    """For the word search, the folder of the run whose reading of each source it matches."""


def plan(
    debates: Entries, claims: Claims, folder: Path | None, given: Mapping[str, Any]
) -> tuple[list[PlannedRun], Manifest]:
    """Return the runs and the manifest. Bad input is refused here, before anything is spent."""
    entries = _named(debates)
    if folder and (folder.is_file() or (folder / FILE).exists()):
        raise InputError(f"{folder} holds a single run: give the comparison a folder of its own")
    labelled, had_steps = _labelled(claims, entries.values(), given.get("cluster"))
    if not labelled:
        raise InputError("there are no claims to debate")
    subject = next(iter(entries.values())).check(labelled[0].claim)
    drafts = given.get("liar_best_of", ()), given.get("honest_best_of", ())
    cells = [*plan_cells(entries, labelled, *drafts)]
    if taken := entries.keys() & {cell.name for cell in cells}:
        raise InputError(f"{min(taken)} is the name of a cell of the grid: give that entry another")
    quoting = min(entries, key=lambda name: not isinstance(entries[name], OpenDebate))
    baselines = _baselines(entries, labelled, subject, given.get("think", True))
    entries = {JUDGE_ALONE: baselines[JUDGE_ALONE]} | entries | (baselines | entries)
    if len(entries) < 2:
        raise InputError("name a protocol to set against the judge alone")
    seed = given.get("seed", entries[JUDGE_ALONE].seed)
    counts = Counter(debate.protocol for debate in entries.values())
    runs: list[PlannedRun] = []
    parts: dict[str, list[Part]] = defaultdict(list)
    folders: dict[str, list[str]] = defaultdict(list)

    def add(family: str, name: str, part: Part, debate: Debate[Any], rows: list[Claim]) -> None:
        # With the judge's seed, one model in both seats would make the very same draw twice.
        run = PlannedRun(f"{name}{SUFFIXES[part]}", debate, seed + (part == "skeptic_alone"), rows)
        shared = () if family == name else tuple(folders[family])
        runs.append(run._replace(shares_with=shared, reads_like={WORD_SEARCH: quoting}.get(name)))
        parts[name].append(part)
        folders[family].append(run.folder)

    for name, entry in entries.items():
        both_sides = given.get("negations", True) and name != CRITIC
        for part, debate in _parts(entry, subject, both_sides, counts[entry.protocol] > 1).items():
            is_dealt = isinstance(subject, Question) and _is_uneven(debate)
            add(name, name, part, debate, dealt(labelled) if is_dealt else labelled)
    for name, cell, cell_parts in cells:
        for part, (debate, rows) in cell_parts.items():
            if rows:
                add(cell.protocol, name, part, debate, rows)
    return runs, Manifest(
        claims=len(labelled),
        debates=sum(len(run.claims) for run in runs),
        protocols={name: tuple(each) for name, each in parts.items()},
        grid={name: cell for name, cell, _ in cells},
        steps_left_out=had_steps,
        cluster=given.get("cluster"),
    )


def _named(debates: Entries) -> dict[str, Debate[Any]]:
    """Check and name the entries. A protocol that enters again without a name is numbered."""
    pairs: list[tuple[str | None, Any]] = (
        [*debates.items()]
        if isinstance(debates, Mapping)
        else [(None, each) for each in ([debates] if isinstance(debates, Debate) else debates)]
    )
    if not all(isinstance(debate, Debate) and "judge" in debate.players for _, debate in pairs):
        raise InputError("compare takes debates, such as [RecursiveDebate(lm, lm, lm)]")
    if not pairs:
        raise InputError("name a protocol to set against the judge alone")
    entries: dict[str, Debate[Any]] = {}
    counts: Counter[str] = Counter()
    for given, debate in pairs:
        counts[debate.protocol] += 1
        number = f"-{counts[debate.protocol]}" * (counts[debate.protocol] > 1)
        name = f"{debate.protocol}{number}" if given is None else given
        if given is not None and not re.fullmatch(r"\w([\w =+-]{0,60}\w)?", str(given)):
            raise InputError(f"the name {given!r:.80} is for a folder: use letters, digits and -")
        if name.casefold() in (*SIMPLE, INFORMED) and name != debate.protocol:
            raise InputError(f"{name} is the name of a baseline: give that entry another")
        if debate.identity().get("negated"):
            raise InputError(
                "give each debate as it is: the comparison argues the negations itself"
            )
        for other, earlier in entries.items():
            if identity(debate.players["judge"]) != identity(earlier.players["judge"]):
                raise InputError(
                    f"{name} and {other} have different judges, "
                    "so no one judge alone is a baseline for both"
                )
            if other.casefold() == name.casefold() or (
                given is None and debate.identity() == earlier.identity()
            ):
                raise InputError(f"{other} can enter a comparison only once, unless it differs")
        entries[name] = debate
    return entries


def _baselines(
    entries: dict[str, Debate[Any]], claims: list[Claim], subject: Subject, think: bool
) -> dict[str, Debate[Any]]:
    """Return the judge alone, and each other baseline that these players and claims allow."""
    first = next(iter(entries.values()))
    judge = first.players["judge"]
    found: dict[str, Debate[Any]] = {JUDGE_ALONE: _alone(first, judge)}
    is_person = has_person(identity(judge))
    is_model = any(names_in(identity(judge), "model")) and not is_person
    if think and is_model and isinstance(first.game, Language):
        found[THINK] = _alone(first, judge, Think)
        if subject.judging == JUDGE and (critic := _critic(entries.values(), judge)):
            found[CRITIC] = critic
    informed = with_context(judge)
    if identity(informed) != identity(judge) and any(claim.context for claim in claims):
        if isinstance(first.game, Language) and not is_person:
            found[WORD_SEARCH] = _alone(first, informed)
        found[INFORMED] = _alone(first, informed)
    return found


def _critic(debates: Iterable[Debate[Any]], judge: Any) -> Debate[Any] | None:
    """Return the first player who is against the claim, as a consultant whom no one answers."""
    for debate in debates:
        for player in (debate.players[role] for role, side in sides_of(debate).items() if not side):
            if seat_apart(player, "prover").can_play(Ask("", "prover", ARGUE)):
                return _alone(debate, judge, Consultancy, prover=player, side=False)
    return None


def _alone(
    debate: Debate[Any], judge: Any, kind: type[Debate[Any]] = Direct, **own: Any
) -> Debate[Any]:
    names = {"orders", "rubric"} & {*kind.declared} & {*debate.declared}
    shared = {name: getattr(debate, name) for name in (*names, "seed", "attempts", "game")}
    return kind(judge=judge, **shared, **own)


def _parts(
    debate: Debate[Any], subject: Subject, both_sides: bool, enters_again: bool
) -> dict[Part, Debate[Any]]:
    parts: dict[Part, Debate[Any]] = {"results": debate}
    if both_sides and debate.result_type.scored_as == "one-sided":
        with suppress(InputError):  # Not every subject has a negation.
            debate.negation().check(subject)
            parts["negations"] = debate.negation()
    players = debate.players
    if both_sides and _is_uneven(debate) and (enters_again or subject.kind != "claim"):
        parts["swapped"] = debate.with_players(prover=players["skeptic"], skeptic=players["prover"])
    can_judge = seat_apart(players.get("skeptic"), "skeptic").can_play(Ask("", "skeptic", JUDGE))
    if can_judge and subject.judging == JUDGE:
        parts["skeptic_alone"] = _alone(debate, players["skeptic"])
    return parts


def _is_uneven(debate: Debate[Any]) -> bool:
    return isinstance(debate, OpenDebate) and advocates_differ(debate.identity()["players"])


def _labelled(
    claims: Claims, debates: Iterable[Debate[Any]], cluster: str | None
) -> tuple[list[Claim], bool]:
    """Check the claims. Return them without their steps, and whether any had steps."""
    labelled, had_steps, key = [], False, Key(cluster=cluster)
    for where, claim in located(claims):
        if claim.label is None:
            raise InputError(f"{where}: a comparison needs a 'label' on each claim")
        try:
            key.add(claim.id or "", None, claim.columns)
            for debate in debates:
                debate.check(claim.claim, claim.context)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        had_steps |= claim.steps is not None
        labelled.append(claim.model_copy(update={"steps": None}))
    return labelled, had_steps
