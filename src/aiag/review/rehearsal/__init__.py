"""Run a migration on a throwaway PostgreSQL server, and watch what it does.

`stage` starts a `server` and loads the `schema`. `run` takes each statement to `observe`, which
reads the `catalog` and the `plans`, and then to the `rules`, which say what is unsafe.
"""

from aiag.errors import InputError, NoAnswerError, require_extra
from aiag.review.findings import Finding
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.sql.sources import Sources

MAX_STATEMENTS = 20_000


def rehearse(sources: Sources, target: Target) -> Rehearsal:
    """A rehearsal that cannot run is undecided, with a finding that gives the cause."""
    require_extra("postgres", "A rehearsal", "psycopg", "rattler")
    from aiag.review.rehearsal.stage import staged

    scripts = sources.migrations
    if sum(len(script.statements) for script in scripts) > MAX_STATEMENTS:
        raise InputError(f"A rehearsal takes at most {MAX_STATEMENTS:,} statements of migration.")
    for script in scripts:  # A faulty waiver is an error even after a statement that fails.
        for statement in script.statements:
            script.waivers(statement)
    result = Rehearsal()
    try:
        if scripts:
            with staged(target, sources.schema, scripts) as stage:
                result = stage.rehearse(scripts)
    except NoAnswerError as error:
        cause = Finding(
            kind="stopped",
            severity="undecided",
            file=scripts[0].name,
            line=1,
            statement="",
            message="The rehearsal could not run.",
            evidence=str(error),
            safe_way="Remove that cause, and run the review again.",
        )
        result = Rehearsal(complete=False, findings=(cause,))
    return result.model_copy(update={"not_tried": (*sources.not_tried, *result.not_tried)})
