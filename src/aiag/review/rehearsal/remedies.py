"""The safe way to do what a statement does."""

from aiag.review.sql.split import Statement

_SWAP = "add a new column, keep it in step with a trigger, fill it in batches, then switch over"
_FILL = (
    "Add the column without a default, set the default in a second statement, and fill the old "
    "rows in batches."
)
_VALIDATE = "Add the constraint NOT VALID, commit, then VALIDATE CONSTRAINT in a later transaction."

# For each kind of finding, the first pattern that the statement's code holds gives the remedy.
_REMEDIES: dict[str, list[tuple[str, str]]] = {
    "rewrite": [
        ("VACUUM|CLUSTER", "Use plain VACUUM, or pg_repack, which rewrites while writes go on."),
        ("REFRESH", "Give the view a unique index, and use REFRESH ... CONCURRENTLY."),
        ("ALTER .* TYPE", f"Do not change the type in place: {_SWAP}."),
        (r"ALWAYS AS \( .* STORED", f"Do without the generated column: {_SWAP}."),
        (r"ADD .* (DEFAULT|\w*SERIAL\d?|IDENTITY)", _FILL),
        ("ADD", f"Use the domain's base type. {_VALIDATE}"),
        ("", "Make a new table in the wanted form, copy the rows in batches, then switch over."),
    ],
    "index": [
        ("REINDEX", "From version 12, use REINDEX CONCURRENTLY. Before, build a copy that way."),
        ("ALTER INDEX", "Build a copy CONCURRENTLY in the new place, then drop the old index."),
        ("ATTACH PARTITION", "First build the parent's indexes on the table, CONCURRENTLY."),
        ("EXCLUDE", "An exclusion constraint has no concurrent build: plan a pause in writes."),
        (
            "ALTER TABLE .* (UNIQUE|PRIMARY KEY)",
            "CREATE UNIQUE INDEX CONCURRENTLY, then ADD CONSTRAINT ... USING INDEX.",
        ),
        ("ALTER .* TYPE", "Drop the column's indexes first, and rebuild them CONCURRENTLY."),
        ("", "Use CREATE INDEX CONCURRENTLY, in a migration that runs outside a transaction."),
    ],
    "scan": [
        ("VALIDATE CONSTRAINT", "Commit first, so that it validates under its own weak lock."),
        (
            "SET NOT NULL|PRIMARY KEY",
            "Add CHECK (column IS NOT NULL) NOT VALID, commit, and validate it. From version 12, "
            "SET NOT NULL then needs no scan; before that, keep the CHECK instead.",
        ),
        (
            "PARTITION",
            "First give the table a validated CHECK that matches the bounds, and any default "
            "partition one that excludes them.",
        ),
        ("ALTER DOMAIN", "Put a NOT VALID CHECK on each table instead, and validate it later."),
        ("CHECK|REFERENCES", _VALIDATE),
        ("ALTER .* TYPE", f"Drop the column's constraints first. {_VALIDATE}"),
        ("", "Commit before this statement, so that no lock is held while it reads the table."),
    ],
    "backfill": [
        ("", "Change a few thousand rows at a time, by a key range or a LIMIT, and commit each."),
    ],
    "long-lock": [("", "Commit first, so that no lock is held while this runs.")],
    "broken-write": [
        ("", "Make the table's triggers, defaults and checks agree with its columns.")
    ],
    "required-column": [
        ("", "Give the column a constant default, or fill it in batches before requiring it."),
    ],
    "data-loss": [
        ("", "Keep a copy of the data. If it is meant to go, waive data-loss and give the reason."),
    ],
    "drop": [("", "First deploy code that no longer uses it.")],
    "unrehearsed": [("", "Check it by other means, then waive unrehearsed and give the reason.")],
    "rename": [("", "Add the new name beside the old, move the clients over, then drop the old.")],
    "lock-timeout": [("", "Begin with SET lock_timeout = '2s', and retry if it times out.")],
    "stopped": [
        ("", "Check it by other means, and put '-- aiag: waive stopped: REASON' above it."),
    ],
    "unused-waiver": [("", "Remove the waiver, or move it above the statement that needs it.")],
}
_PARTITIONED_INDEX = (
    "CREATE INDEX ON ONLY the parent, build each partition's index CONCURRENTLY, "
    "then ALTER INDEX ... ATTACH PARTITION."
)
_FAILURES = {
    "55P04": "Commit the new enum value in a migration of its own, and use it in the next.",
    "25001": "Put the statement in a migration of its own, marked to run outside a transaction.",
    "2D000": "Mark the migration to run outside a transaction (version 11 or later).",
    "23505": "Give each row its own value first, in batches.",
    "55006": "Change the rows and the table in separate transactions.",
    "2BP01": "Drop or change what depends on it first.",
    "42601": "Correct the syntax, and check that this version of PostgreSQL has it.",
}


def safe_way(kind: str, statement: Statement, partitioned: bool = False) -> str:
    if partitioned and kind == "index" and statement.starts("CREATE"):
        return _PARTITIONED_INDEX
    parts = statement.body or [statement]
    return next(
        remedy
        for pattern, remedy in _REMEDIES[kind]
        if not pattern or any(part.has(pattern) for part in parts)
    )


def safe_way_for_failure(sqlstate: str | None, evidence: str) -> str:
    if "on partitioned table" in evidence and "concurrently" in evidence:
        return _PARTITIONED_INDEX
    if sqlstate is None:
        return "Correct the file. If another runner takes it, use --runner or --apply."
    if "used by a view" in evidence:
        return "Drop the view, change the column and create the view again, in one transaction."
    return _FAILURES.get(sqlstate, "Correct it, or check that the schema is up to date.")
