"""`aiag audit`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from aiag.cli.export import print_json
from aiag.cli.options import Json, Seed, option
from aiag.cli.outcomes import (
    Agents,
    Files,
    Number,
    ReadingFlags,
    Texts,
    chosen_agents,
    data_sources,
    input_paths,
    split_names,
)
from aiag.cli.parsing import with_groups
from aiag.errors import InputError

commands = typer.Typer()
_gate = partial(option, "Gates")
_compare = partial(option, "Comparing")
_write = partial(option, "Writing files")


@commands.command()
@with_groups
def audit(
    files: Files,
    how: ReadingFlags,
    agents: Agents = None,
    max_failure: Annotated[
        Number, _gate("X", "Exit 1 unless the failure rate is certified within X.")
    ] = None,
    max_false_pass: Annotated[Number, _gate("X", "The same for bad items that pass.")] = None,
    max_false_fail: Annotated[Number, _gate("X", "The same for good items that fail.")] = None,
    max_undecided: Annotated[
        float, _gate("X", "A gate also fails if over this share of items gets no decision.")
    ] = 0.05,
    baseline: Annotated[
        Path | None, _gate("FILE", "Exit 1 if worse than this certificate, beyond noise.")
    ] = None,
    votes: Annotated[
        int | None, _gate("N", "Also bound and gate a panel of N judges like these.")
    ] = None,
    confidence: Annotated[float, _gate("X", "The confidence of the certified limits.")] = 0.95,
    compare: Annotated[Texts, _compare("A,B", "Give it twice, to compare two panels.")] = None,
    rule: Annotated[
        Literal["any", "majority"],
        _compare(None, "In --compare: how many members must be right to catch an item."),
    ] = "any",
    seeded: Annotated[
        bool, typer.Option("--seeded", help="The items are planted defects: warn of their limits.")
    ] = False,
    html: Annotated[Path | None, _write("FILE", "Write an HTML page.")] = None,
    save: Annotated[Path | None, _write("FILE", "Write a certificate.")] = None,
    labelled_by: Annotated[str | None, _write("WHO", "Who labelled the items, for --save.")] = None,
    to_label: Annotated[Path | None, _write("FILE", "Write a random sample to label.")] = None,
    sample: Annotated[int, _write("N", "How many items, for --to-label.", min=1)] = 100,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure how often judges fail together, and how bad their vote can get."""
    reading = how.reading()
    from aiag import audit as library
    from aiag.audit.labels import write_sample
    from aiag.tables import check_outputs, write_atomically

    if compare and len(compare) != 2:
        raise InputError("Give --compare twice, such as --compare a,b --compare a,c.")
    check_outputs([html, save, to_label], [*input_paths(files), reading.truth, baseline])
    members = chosen_agents(agents)
    reading = replace(reading, verdicts=True) if to_label else reading
    outcomes = library.read_outcomes(
        data_sources(files), reading, agents=None if compare else members
    )
    needs_labels = (max_failure, max_false_pass, max_false_fail, baseline, votes, compare, save)
    result: library.Audit | library.Agreement
    if outcomes.labelled.any() or any(each is not None for each in needs_labels):
        result = library.audit(
            outcomes,
            members,
            max_failure=max_failure,
            max_false_pass=max_false_pass,
            max_false_fail=max_false_fail,
            max_undecided=max_undecided,
            baseline=baseline,
            votes=votes,
            compare=(split_names(compare[:1]), split_names(compare[1:])) if compare else None,
            rule=rule,
            confidence=confidence,
            seeded=seeded,
        )
    else:
        result = library.agreement(outcomes, members)
    if to_label:
        write_sample(outcomes, to_label, sample, seed)
        print(f"Fill in the truth in {to_label}, then give it with --truth.", file=sys.stderr)
    if html:
        from aiag.report.audit_page import audit_page

        write_atomically(html, audit_page(result))
    if save and isinstance(result, library.Audit):
        result.certificate(labelled_by).save(save)
    if as_json:
        print_json(result, indent=None)
    else:
        from aiag.report.audit import print_audit

        print_audit(result)
    if isinstance(result, library.Audit) and result.gate and not result.gate.passed:
        raise typer.Exit(1)
