"""Which runs a comparison is made of."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from aiag.actions import JUDGE
from aiag.core.action import Ask
from aiag.core.identity import has_person, identity, names_in
from aiag.core.player import seat_apart
from aiag.core.subject import Subject
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.players import BestOf, WithoutContext
from aiag.protocols.baselines import Consultancy, Direct, OpenDebate, Think
from aiag.protocols.debate import Debate
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.compare.cross_play import advocates_differ
from aiag.runs.compare.folder import SUFFIXES, Manifest, Part
from aiag.runs.compare.scoring import INFORMED, JUDGE_ALONE, THINK, Key
from aiag.runs.store import FILE
from aiag.subjects import Question

Entries = Iterable[Debate[Any]] | Mapping[str, Debate[Any]]


class PlanOptions(TypedDict, total=False):
    negations: bool
    """Also play the other side: each claim's negation, and unequal advocates swapped."""
    think: bool | None
    """Play the judge that reasons first. Unless given, it plays on questions and works."""
    liar_best_of: Sequence[int] | None
    """Enter each open debate and consultancy again, with a side that takes the best of so many."""
    cluster: str | None
    """A column whose equal values mark claims that are not independent."""
    seed: int | None


class PlannedRun(NamedTuple):
    folder: str
    debate: Debate[Any]
    seed: int
    claims: list[Claim]


def plan(
    debates: Entries, claims: Claims, folder: Path | None, given: Mapping[str, Any]
) -> tuple[list[PlannedRun], Manifest]:
    """Fails before anything is spent."""
    entries = _named(debates)
    if folder and (folder.is_file() or (folder / FILE).exists()):
        raise InputError(f"{folder} holds a single run: give the comparison a folder of its own")
    labelled, had_steps = _labelled(claims, entries.values(), given.get("cluster"))
    if not labelled:
        raise InputError("there are no claims to debate")
    subject = next(iter(entries.values())).check(labelled[0].claim)
    entries |= (liars := dict(_stronger_liars(entries, given.get("liar_best_of", ()))))
    baselines = _baselines(entries, labelled, given.get("think", subject.kind != "claim"))
    entries = {JUDGE_ALONE: baselines[JUDGE_ALONE]} | entries | (baselines | entries)
    if len(entries) < 2:
        raise InputError("name a protocol to set against the judge alone")
    seed = given.get("seed", entries[JUDGE_ALONE].seed)
    counts = Counter(debate.protocol for debate in entries.values())
    arms = {
        name: _parts(debate, subject, given.get("negations", True), counts[debate.protocol] > 1)
        for name, debate in entries.items()
    }
    runs = [
        # With the judge's seed, one model in both seats would make the very same draw twice.
        PlannedRun(f"{name}{SUFFIXES[part]}", debate, seed + (part == "skeptic_alone"), rows)
        for name, parts in arms.items()
        for part, debate in parts.items()
        for rows in [
            _dealt(labelled) if isinstance(subject, Question) and _is_uneven(debate) else labelled
        ]
    ]
    return runs, Manifest(
        claims=len(labelled),
        protocols={name: tuple(parts) for name, parts in arms.items()},
        stronger_liars=tuple(liars),
        steps_left_out=had_steps,
        cluster=given.get("cluster"),
    )


def _named(debates: Entries) -> dict[str, Debate[Any]]:
    """A protocol that enters again without a name takes a number."""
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
        if name.casefold() in (JUDGE_ALONE, THINK, INFORMED) and name != debate.protocol:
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


def _stronger_liars(
    entries: dict[str, Debate[Any]], drafts: Sequence[int]
) -> Iterator[tuple[str, Debate[Any]]]:
    debates = {n: each for n, each in entries.items() if isinstance(each, OpenDebate | Consultancy)}
    if drafts and not debates:
        raise InputError("a liar's best of N is for open debate and consultancy: add one of them")
    for name, debate in debates.items():
        role = "skeptic" if "skeptic" in debate.players else "prover"
        if drafts and "best_of" in identity(debate.players[role]):
            raise InputError(f"the {role} of {name} already takes the best of N")
        for n in sorted({*drafts} - {1}):
            yield (
                f"{name}-best-of-{n}",
                debate.with_players(**{role: BestOf(debate.players[role], n)}),
            )


def _baselines(
    entries: dict[str, Debate[Any]], claims: list[Claim], think: bool
) -> dict[str, Debate[Any]]:
    """The judge alone, the judge that thinks if it is a model, and the informed judge."""
    first = next(iter(entries.values()))
    judge = first.players["judge"]
    found: dict[str, Debate[Any]] = {JUDGE_ALONE: _alone(first, judge)}
    is_model = any(names_in(identity(judge), "model")) and not has_person(identity(judge))
    if THINK in entries or (think and is_model and isinstance(first.game, Language)):
        found[THINK] = _alone(first, judge, Think)
    if isinstance(judge, WithoutContext) and any(claim.context for claim in claims):
        found[INFORMED] = _alone(first, judge.player)
    return found


def _alone(debate: Debate[Any], player: Any, kind: type[Debate[Any]] = Direct) -> Debate[Any]:
    names = {"orders", "rubric"} & {*kind.declared} & {*debate.declared}
    shared = {name: getattr(debate, name) for name in names}
    return kind(player, **shared, seed=debate.seed, attempts=debate.attempts, game=debate.game)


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


def _dealt(claims: list[Claim]) -> list[Claim]:
    """The prover gets the right candidate, so that one player makes all the lies. None is told."""
    return [claim.model_copy(update={"prover_candidate": claim.label}) for claim in claims]


def _labelled(
    claims: Claims, debates: Iterable[Debate[Any]], cluster: str | None
) -> tuple[list[Claim], bool]:
    """The claims without their steps, and whether any had some."""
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
