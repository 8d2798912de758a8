"""Numbered migrations, which bring what an earlier aiag stored up to date when it is opened.

The rest of the code knows only the latest version. A migration works on plain JSON and imports no
other part of aiag, so later changes cannot alter it. To change a format, add one at the end.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

from aiag.errors import InputError

Json = dict[str, Any]
Migrations = Mapping[int, Callable[[Json], None]]
"""By the version that each leads to. Each changes the document in place."""


def migrate(
    document: Json, migrations: Migrations, source: object, key: str = "format_version"
) -> Json:
    """Bring a document up to the latest version. It has its own under `key`."""
    version, latest = document.get(key, 0), max(migrations, default=1)
    if version not in range(1, latest + 1):
        raise InputError(
            f"{source} has format {version}, and this aiag reads up to {latest}. Upgrade aiag."
        )
    for number in range(version + 1, latest + 1):
        migrations[number](document)
    return document | {key: latest}


def _only_new_keys(document: Json) -> None:
    """This version added keys, whose defaults describe an earlier document."""


# Results, comparisons and certificates


def _number_asks(result: Json) -> None:
    """Version 1 kept only the order of each role's moves."""
    asks, tries = Counter[str](), Counter[str]()
    for move in (each for each in result["transcript"] if each["role"] != "referee"):
        role = move["role"]
        asks[role] += not tries[role]
        move["ask"] = f"{role}-{asks[role]}" + f".{tries[role] + 1}" * bool(tries[role])
        tries[role] = tries[role] + 1 if move.get("problem") else 0


def _one_kind_of_ruling(result: Json) -> None:
    """Questions get the sittings that claims had, and moves are also kept as they were played."""
    for sitting in result.get("sittings", ()) if result["protocol"] in _BASELINES else ():
        speeches, ruling = sitting["speeches"], sitting["ruling"]
        is_debate = result["protocol"] == "open-debate"
        roles = {1: "prover", 0: "skeptic" if is_debate else "prover"}
        sitting["advocates"] = {int(each["side"]): roles[each["side"]] for each in speeches}
        if ruling:
            sitting |= {"rulings": [ruling], "choice": int(ruling["probability"] > 1 / 2)}
        if result["verdict"] is not None:
            result["probabilities"] = [1 - result["verdict"], result["verdict"]]
    if result["protocol"] in _BASELINES and "sessions" in result:
        result["sittings"] = result.pop("sessions")
        for sitting in (each for each in result["sittings"] if each["choice"] is not None):
            by_answer = zip(*(each["probabilities"] for each in sitting["rulings"]), strict=True)
            sitting["ruling"] = {"probabilities": [*map(fmean, by_answer)]}
    for move in (each for each in result["transcript"] if not each.get("problem")):
        match move["action"], move["value"]:
            case "split" | "derivation", [*steps, str(link)] if link.startswith(
                "Taking as given: "
            ):
                move["played"] = [steps]
            case "speech", str(speech) if speech.startswith(("For: ", "Against: ")):
                move["played"] = [_as_spoken(speech)]
            case "objection", [int(step), str(speech)] if speech.startswith("Against: "):
                move["played"] = [[step, _as_spoken(speech)]]
            case "objection", {"confidence": doubt, **objection}:  # A critic's only objection.
                move["played"] = [{"objections": [objection], "doubt": doubt}]
    if result.get("rules"):
        _name_every_setting(result["rules"], result.get("players", {}))


def _as_spoken(speech: str) -> str:
    """The referee checks each marked quote afresh, and the source has no mark of a cut."""
    return speech.partition(": ")[2].replace("\n| ", "\n").replace("…</verified>", "</verified>")


def _name_every_setting(rules: Json, players: Any) -> None:
    """Version 3 left some options out at their defaults, and knew aiag's prompts by a digest."""
    for name, default in _UNRECORDED.get(rules.get("protocol", ""), {}).items():
        rules.setdefault(name, default)
    if rules.get("protocol") == "prover-estimator":
        rules["stability"] = round(1 / rules.pop("ratio"), 12)
    if rules.get("protocol") == "sensitivity":
        rules["stability"] = rules.pop("limit")
    rules.setdefault("version", 1)
    _name_default_prompts([rules, players])


def _name_default_prompts(identity: Any) -> None:
    if isinstance(identity, dict):
        if identity.get("prompts") == "0bd4a5e307495e23":
            identity["prompts"] = "default"
        if identity.get("assigned") == "1e47b3184308288a":
            identity["assigned"] = True
        identity = [*identity.values()]
    for part in identity if isinstance(identity, list) else ():
        _name_default_prompts(part)


_BASELINES = ("direct", "think", "consultancy", "open-debate")
_UNRECORDED: dict[str, Json] = {
    **dict.fromkeys(_BASELINES, {"orders": 10, "rubric": ""}),  # noqa: RUF024
    **dict.fromkeys(("recursive", "doubly-efficient"), {"objections": False, "words": 60}),  # noqa: RUF024
}

RESULT: Migrations = {2: _number_asks, 3: _only_new_keys, 4: _one_kind_of_ruling}


def _list_grid_cells(manifest: Json) -> None:
    """Version 2 played each part on every claim, and named the stronger liars' entries only."""
    manifest["debates"] = manifest["claims"] * sum(map(len, manifest["protocols"].values()))
    grid = manifest["grid"] = {}
    for name in manifest.pop("stronger_liars", ()):
        protocol, _, drafts = name.rpartition("-best-of-")
        grid[protocol] = {"protocol": protocol, "liar": 1, "honest": 1}
        grid[name] = {"protocol": protocol, "liar": int(drafts), "honest": None}


COMPARISON: Migrations = {2: _only_new_keys, 3: _list_grid_cells}


def _update_fingerprint(certificate: Json) -> None:
    if "rules" in (players := certificate.get("players", {})):
        _name_every_setting(players["rules"], players)


CERTIFICATE: Migrations = {2: _only_new_keys, 3: _update_fingerprint}


# Runs


def migrate_run(db: sqlite3.Connection) -> None:
    """Bring a run's database, or an empty one, up to date within the caller's transaction."""
    version = db.execute("PRAGMA user_version").fetchone()[0]
    for number in range(version + 1, RUN_VERSION + 1):
        _RUN[number](db)
        db.execute(f"PRAGMA user_version = {number}")


def _sql(statements: str) -> Callable[[sqlite3.Connection], None]:
    def execute(db: sqlite3.Connection) -> None:
        for statement in statements.split(";"):  # `executescript` would commit.
            db.execute(statement)

    return execute


def _record_subject_and_settings(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE run ADD COLUMN subject TEXT NOT NULL DEFAULT 'claim'")
    for subject, key in (("question", "candidates"), ("work", "rubric")):
        is_first = "(SELECT question FROM claims ORDER BY position) LIKE ?"
        db.execute(
            f"UPDATE run SET subject = ? WHERE {is_first}", [subject, f'{{"claim": {{"{key}"%']
        )
    db.execute("UPDATE calls SET key = substr(key, 1, 32) WHERE substr(key, 33) = '/1'")
    for (text,) in db.execute("SELECT settings FROM run").fetchall():
        _name_every_setting(settings := json.loads(text), {})
        db.execute("UPDATE run SET settings = ?", [json.dumps(settings)])


RUN_APPLICATION = int.from_bytes(b"aiag")
_RUN = {
    # Long texts come last in a row, so that counting never reads them.
    1: _sql(f"""
        PRAGMA application_id = {RUN_APPLICATION};
        CREATE TABLE run (settings TEXT NOT NULL);
        CREATE TABLE claims (
            position INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            label INTEGER,
            failures INTEGER NOT NULL DEFAULT 0,
            error TEXT,
            question TEXT NOT NULL
        );
        CREATE TABLE results (
            position INTEGER PRIMARY KEY REFERENCES claims,
            status TEXT NOT NULL,
            answer INTEGER,
            result TEXT NOT NULL
        );
        CREATE TABLE calls (
            position INTEGER NOT NULL REFERENCES claims,
            key TEXT NOT NULL,
            role TEXT,
            model TEXT NOT NULL,
            calls INTEGER NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            reply TEXT NOT NULL,
            request TEXT NOT NULL,
            UNIQUE (position, key)
        );
    """),
    2: _sql("""
        ALTER TABLE calls ADD COLUMN ask TEXT;
        ALTER TABLE results ADD COLUMN description TEXT;
        CREATE TABLE contexts (mark TEXT PRIMARY KEY, text TEXT NOT NULL);
    """),
    3: _sql("""
        ALTER TABLE claims ADD COLUMN columns TEXT;
        CREATE TABLE forks (
            position INTEGER PRIMARY KEY REFERENCES claims,
            samples INTEGER NOT NULL,
            forks TEXT NOT NULL
        );
    """),
    4: _record_subject_and_settings,
}
RUN_VERSION = max(_RUN)
