"""The command line: arguments in, a library call, a report out.

Commands import the library inside their bodies, so that `aiag --help` stays quick.
"""

import pkgutil
import sys
from importlib import import_module

import typer

from aiag.errors import AiagError

app = typer.Typer(
    help="Have AI models check a claim against each other, and measure if they fail together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _options() -> None:
    pass


for _module in pkgutil.iter_modules(__path__):
    if _commands := getattr(import_module(f"{__name__}.{_module.name}"), "commands", None):
        app.add_typer(_commands)


def main() -> None:
    try:
        app(prog_name="aiag")
    except AiagError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)


def _fail(message: str, status: int) -> None:
    from aiag.safe_text import printable

    print(f"aiag: {printable(message)}", file=sys.stderr)
    sys.exit(status)
