"""`aiag debate`: one debate."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options, seats

commands = typer.Typer()


@commands.command()
def debate(
    claim: Annotated[str, typer.Argument(help="One statement that is true or false.")],
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help=seats.PROTOCOLS,
            show_default="recursive; doubly-efficient with --steps",
        ),
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="TEXT|FILE", help="A source text to judge by.")
    ] = None,
    steps: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Reasoning to cross-examine: a step a line, or JSON."),
    ] = None,
    depth: seats.Depth = None,
    width: seats.Width = None,
    rounds: seats.Rounds = None,
    negate: seats.Negate = False,
    hide_context: seats.HideContext = False,
    seed: options.Seed = 0,
    model: seats.Model = None,
    prover: seats.Prover = None,
    skeptic: seats.Skeptic = None,
    estimator: seats.Estimator = None,
    judge: seats.Judge = None,
    checker: seats.Checker = None,
    base_url: seats.BaseUrl = None,
    engine: seats.Engine = None,
    config: seats.Config = None,
    certificate: seats.Certificate = None,
    max_failure: seats.MaxFailure = None,
    monitor: seats.Monitor = None,
    fallback: seats.Fallback = None,
    evidence: seats.Evidence = None,
    as_json: options.Json = False,
) -> None:
    """Debate one claim, and show the argument, the verdict and the cost."""
    from aiag.procedural import Lineup
    from aiag.protocols.results import Move
    from aiag.report.debate import debate_view, progress_line
    from aiag.report.terminal import console, plain
    from aiag.texts import read_text, split_steps, text_or_file

    named = {"prover": prover, "skeptic": skeptic, "estimator": estimator, "judge": judge}
    lineup = Lineup(
        config,
        named,
        checker=checker,
        gate={
            "certificate": certificate,
            "max_failure": max_failure,
            "monitor": monitor,
            "fallback": fallback,
        },
        evidence=evidence,
        model=model,
        base_url=base_url,
        engine=engine,
    )
    protocol = protocol or ("doubly-efficient" if steps else "recursive")
    game = lineup.debate(
        protocol,
        depth=depth,
        width=width,
        rounds=rounds,
        negate=negate,
        hide_context=hide_context,
        seed=seed,
    )
    progress = console(stderr=True)

    def watch(move: Move) -> None:
        if not (steps and move.role == "prover"):  # The steps are the user's: no prover plays.
            progress.print(plain(progress_line(move), "dim"))

    result = game(
        claim,
        context=context and text_or_file(context),
        steps=split_steps(read_text(steps)) if steps else None,
        watch=watch,
    )
    if as_json:
        print(result.to_json(indent=2))
    else:
        progress.print()
        console().print(debate_view(result))
    if result.status == "unresolved":
        refused = result.gates and result.gates[-1].mark == "refused"
        raise typer.Exit(1 if refused and not result.gates[-1].fell_back else 3)
