"""Rehearse SQL files."""

from aiag.errors import NoAnswerError
from aiag.review.rehearsal.deployed import deploy
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.sql.script import check_scripts
from aiag.review.sql.sources import Sources


def rehearse_files(sources: Sources, target: Target) -> Rehearsal:
    """A rehearsal that cannot run is undecided, with a finding that gives the cause."""
    scripts, result = sources.migrations, Rehearsal(complete=False)
    check_scripts(scripts)
    try:
        if scripts:
            with deploy(target, sources.schema, scripts) as deployed:
                result = deployed.rehearse_on_copy(scripts)
    except NoAnswerError as error:
        result = Rehearsal.not_run(scripts[0].name, error)
    return result.with_more(sources.findings, sources.not_tried)
