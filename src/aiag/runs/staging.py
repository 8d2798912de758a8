"""Put settings and claims in a store, or say how they differ from those that it holds."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from aiag.core.subject import Subject
from aiag.errors import InputError
from aiag.migrations import migrate_run
from aiag.protocols.debate import Debate
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.store import NoRunError, Store, reading, with_contexts


def settings_of(debate: Debate[Any], seed: int, subject: Subject) -> dict[str, Any]:
    """Return all that decides the run's results, as it reads back from JSON."""
    game = {"game": type(debate.game).__qualname__}
    settings = {**game, **debate.identity(subject), "seed": seed}
    return dict(json.loads(json.dumps(settings, default=repr)))


def register(
    store: Store, debate: Debate[Any], seed: int, claims: Claims, *, keep_others: bool = False
) -> None:
    """Store the settings and the claims, in one transaction with any migration.

    Claims may be added and labels corrected. All else must be as stored, and a run that is refused
    stays as it was, so that the aiag which started it can still finish it. With `keep_others`,
    `claims` need not repeat those that are stored.
    """
    db = store.db
    db.execute("BEGIN IMMEDIATE")
    with db:
        migrate_run(db)
        subject = stage(db, debate, claims, store.keep_context)
        settings = settings_of(debate, seed, subject)
        if difference := mismatch(db, settings, keep_others):
            refuse_to_mix(db, store.folder, difference)
            db.execute("DELETE FROM claims")
            db.execute("DELETE FROM run")
            db.execute("INSERT INTO run VALUES (?, ?)", [json.dumps(settings), subject.kind])
        # Claims that come with no label column at all leave the stored labels alone.
        db.execute(
            "INSERT INTO claims (id, label, question, columns) "
            "SELECT id, label, question, columns FROM given "
            "WHERE has_label OR id NOT IN (SELECT id FROM claims) ORDER BY rowid "
            "ON CONFLICT (id) DO UPDATE SET label = excluded.label "
            "WHERE label IS NOT excluded.label"
        )
        db.execute(
            "UPDATE claims SET columns = given.columns FROM given "
            "WHERE given.id = claims.id AND given.columns != ifnull(claims.columns, '')"
        )
        db.execute("DROP TABLE given")


@contextmanager
def previewed(
    debate: Debate[Any], seed: int, claims: Claims, folder: Path | None
) -> Iterator[tuple[sqlite3.Connection, int]]:
    """Refuse what `register` would, and write nothing. `given` then holds the unfinished claims."""
    with ExitStack() as stack:
        try:
            db = stack.enter_context(reading(folder)) if folder else None
        except NoRunError:
            db = None
        if db is None:
            scratch = stack.enter_context(closing(sqlite3.connect("")))
            stage(scratch, debate, claims)
            yield scratch, _count_given(scratch)
            return
        db.execute("PRAGMA query_only = OFF")  # For the temporary table alone.
        subject, total = stage(db, debate, claims), _count_given(db)
        if difference := mismatch(db, settings_of(debate, seed, subject)):
            refuse_to_mix(db, folder, difference)
        db.execute("DELETE FROM given WHERE id IN (SELECT id FROM claims NATURAL JOIN results)")
        yield db, total


def stage(
    db: sqlite3.Connection,
    debate: Debate[Any],
    claims: Claims,
    keep: Callable[[str | None], str | None] = lambda context: context,
) -> Subject:
    """Check every claim, and put it in the temporary table `given`. Return the first."""
    db.execute("CREATE TEMP TABLE given (id TEXT UNIQUE, has_label, label, question, columns)")
    first = None
    for where, claim in located(claims):
        try:
            checked = debate.check(claim.claim, **claim.given())
            first = first or checked
            if checked.judging != first.judging:
                raise InputError("questions with candidates need a run of their own")
            question = _question(checked, claim)
            undealt = question  # It is the same one, whichever candidate the prover is dealt.
            if claim.prover_candidate is not None:
                undealt = _question(checked, claim.model_copy(update={"prover_candidate": None}))
            name = _derived_id(db, undealt) if claim.id is None else claim.id
            if (kept := keep(claim.context)) != claim.context:
                question = _question(checked, claim, kept)
            columns = (
                to_json(claim.columns, fallback=str, inf_nan_mode="null").decode()
                if claim.columns
                else None
            )
            row = name, "label" in claim.model_fields_set, claim.label, question, columns
            db.execute("INSERT INTO given VALUES (?, ?, ?, ?, ?)", row)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        except sqlite3.IntegrityError:
            raise InputError(f"{where}: an earlier claim has the id {claim.id!r:.60}") from None
    if first is None:
        raise InputError("there are no claims to debate")
    return first


def _count_given(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM given").fetchone()[0])


def mismatch(
    db: sqlite3.Connection, settings: dict[str, Any], keep_others: bool = False
) -> str | None:
    """Say how these settings, or the staged claims, differ from the store's."""
    if (stored := db.execute("SELECT settings FROM run").fetchone()) is None:
        return "no settings"
    if changed := list(islice(differences(json.loads(stored[0]), settings), 6)):
        return f"other settings: {'; '.join(changed)}"
    join = "JOIN" if keep_others else "LEFT JOIN"
    for name, *questions in db.execute(
        f"SELECT id, claims.question, given.question FROM claims {join} given USING (id) "
        "WHERE claims.question IS NOT given.question ORDER BY position"
    ):
        before, now = (json.loads(with_contexts(db, each or "null")) for each in questions)
        if now is None:
            return f"other claims: in id {name}, {before['claim']!r:.80} is gone"
        if before != now:  # Else only one of the two holds a mark for its context.
            return f"other claims: in id {name}, {next(differences(before, now))}"
    return None


def refuse_to_mix(db: sqlite3.Connection, folder: object, difference: str) -> None:
    """A store with no call and no result, as after a mistyped model name, may start afresh."""
    if db.execute("SELECT 1 FROM results UNION ALL SELECT 1 FROM calls LIMIT 1").fetchone():
        advice = "Change that back"
        if re.search(r"\b(version|prompts) was", difference):
            advice = "The rules or prompts have changed: finish it with those that started it"
        raise InputError(f"{folder} was run with {difference}. {advice}, or use another folder.")


def differences(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from differences(before.get(key), now.get(key), f"{name} {key}".strip())
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for number, pair in enumerate(zip(before, now, strict=True), start=1):
            yield from differences(*pair, name=f"{name} {number}")
    elif before != now:
        was, is_now = ("unset" if each is None else f"{each!r:.80}" for each in (before, now))
        yield f"{name.removeprefix('players ')} was {was} and is now {is_now}"


def _question(checked: Subject, claim: Claim, mark: str | None = None) -> str:
    """Return all that the players are given, in one spelling."""
    fields = {
        **claim.given(),
        "claim": checked.to_dict() if checked.claim is checked else checked.claim,
        "context": mark or claim.context,
        "steps": claim.steps and list(claim.steps),
    }
    if claim.replayed_moves:
        fields["replayed_moves"] = [move.to_dict() for move in claim.replayed_moves]
    text = json.dumps(fields, sort_keys=True, default=repr)
    if not isinstance(fields["claim"], str) and json.loads(text) != fields:
        raise InputError("a stored claim must be text or a JSON value, such as a list")
    return text


def _derived_id(db: sqlite3.Connection, question: str) -> str:
    """Not the row's number: a sorted file must resume, and two runs must join on equal claims."""
    name = hashlib.sha256(question.encode()).hexdigest()[:12]
    last = db.execute(
        "SELECT max(id) FROM given WHERE id BETWEEN ? AND ?", [name, f"{name}-9999999"]
    ).fetchone()[0]
    return name if last is None else f"{name}-{int(last[13:] or 1) + 1:07}"
