"""The command line: arguments in, a library call, a report out.

Commands import the library inside their bodies, so that `aiag --help` stays quick.
"""

import sys

import typer

from aiag.cli import (
    audit,
    calibrate,
    ceiling,
    compare,
    debate,
    export,
    lab,
    monitor,
    panel,
    review,
    run,
    seeded,
    show,
)
from aiag.errors import AiagError
from aiag.safe_text import printable

app = typer.Typer(
    help="Have AI models check a claim against each other, and measure if they fail together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_DEBATES = (debate, run, compare, show, export, calibrate, lab)
_AUDITS = (audit, ceiling, panel, monitor)
for module in (*_DEBATES, *_AUDITS, review, seeded):
    app.add_typer(module.commands)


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
