"""The command line: arguments in, a library call, a report out.

Commands import the library inside their bodies, so that `aiag --help` stays quick.
"""

import sys
from typing import Annotated

import typer

from aiag.cli import (
    audit,
    calibrate,
    ceiling,
    check,
    debate,
    export,
    lab,
    monitor,
    panel,
    review,
    run,
    seeded,
    show,
    verify,
)
from aiag.cli.parsing import Command, Commands
from aiag.errors import AiagError
from aiag.safe_text import printable

app = typer.Typer(
    cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

_BY_USER = {
    "Debates, for oversight researchers": (debate, check, run, show, export, calibrate, lab),
    "Labels and judges, for evaluation engineers": (verify, audit, ceiling, panel, monitor),
    "Migration review, for platform teams": (review, seeded),
}
for user, modules in _BY_USER.items():
    for each in (each for module in modules for each in module.commands.registered_commands):
        each.rich_help_panel = user
        each.cls = each.cls if each.cls and issubclass(each.cls, Command) else Command
        app.registered_commands.append(each)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"aiag {version('aiag')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Have AI models check a claim against each other, and measure if they fail together."""


def main() -> None:
    try:
        app(prog_name="aiag")
    except AiagError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)


def _fail(message: str, status: int) -> None:
    print(f"aiag: {printable(message)}", file=sys.stderr)
    sys.exit(status)
