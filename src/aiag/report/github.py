"""Annotations on a pull request, as GitHub Actions reads them from a step's output."""

import secrets
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from aiag.records import Record
from aiag.safe_text import printable


def print_report(
    record: Record, as_json: bool, show: Callable[[], None], annotations: Iterable[str] | None
) -> None:
    """With JSON on standard output, the annotations go to standard error."""
    if as_json:
        print(record.to_json())
    else:
        with nullcontext() if annotations is None else _commands_off():
            show()
    for each in annotations or ():
        print(each, file=sys.stderr if as_json else sys.stdout)


def annotation(level: str, title: str, message: str, file: str, line: int | str) -> str:
    path = Path(file)
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    where = f"file={_property(str(path))},line={line}," if file else ""
    return f"::{level} {where}title={_property(f'aiag: {title}')}::{_data(message)}"


@contextmanager
def _commands_off() -> Iterator[None]:
    """Within this, a runner obeys nothing that is printed, such as a line of a migration."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
