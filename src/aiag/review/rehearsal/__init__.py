"""Run a migration on a throwaway PostgreSQL server, and watch what it does.

`stage` starts a `server` and loads the `schema`. A `trial` takes each statement to `observe`, which
reads the `catalog` and the `plans`, and then to the `rules`, which say what is unsafe. One trial is
on empty tables; for the others, `fill` invents rows. `run` weighs the trials together.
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
                result = stage.rehearse_on_copy(scripts)
    except NoAnswerError as error:
        remedy = "Remove that cause, and run the review again."
        said = "The rehearsal could not run.", str(error), remedy
        cause = Finding.about_file("stopped", scripts[0].name, *said)
        result = Rehearsal(complete=False, findings=(cause,))
    findings = (*sources.findings, *result.findings)
    not_tried = (*sources.not_tried, *result.not_tried)
    return result.model_copy(update={"findings": findings, "not_tried": not_tried})
