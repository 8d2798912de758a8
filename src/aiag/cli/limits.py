"""The options that say how fast a run goes, where, and what it may spend."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from aiag.errors import InputError


def _limit(*names: str, help: str, metavar: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Limits", **more)


Concurrency = Annotated[
    int | None, _limit(help="Most calls in flight.", metavar="N", show_default="16 per worker")
]
Rate = Annotated[float | None, _limit("--rpm", help="Most requests a minute.", metavar="N")]
BudgetTokens = Annotated[
    int | None, _limit(help="Stop when the folder has used so many tokens.", metavar="N")
]
BudgetUsd = Annotated[
    float | None, _limit(help="Stop when it has cost so much. Needs --price.", metavar="X")
]
Price = Annotated[
    list[str] | None,
    _limit(help="Dollars per million tokens. Repeat for each model.", metavar="[M=]IN,OUT"),
]
Ray = Annotated[
    str | None,
    _limit(help="Serve the models from Ray: here, or at HOST:PORT or auto.", metavar="[ADDRESS]"),
]
RayWorkers = Annotated[
    int | None, _limit(help="Ray workers.", metavar="N", show_default="one per GPU, or per node")
]


def read_prices(given: list[str] | None) -> dict[str, tuple[float, float]]:
    prices = {}
    for text in given or ():
        model, _, amounts = text.rpartition("=")
        try:
            read, written = (float(part.strip(" $")) for part in amounts.split(","))
        except ValueError:
            raise InputError(
                f"--price takes dollars per million input and output tokens, as in 0.15,0.60 "
                f"or openai:NAME=0.15,0.60, not {text!r}"
            ) from None
        prices[model.strip() or "*"] = read, written
    return prices


class BareRay(TyperCommand):
    """Typer has no option whose value may be left out, so a bare --ray becomes --ray=."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_address(word: str) -> bool:
            return word in ("auto", "local") or "://" in word or word.rpartition(":")[2].isdigit()

        pairs = zip(args, [*args[1:], ""], strict=False)
        words = ["--ray=" if w == "--ray" and not is_address(after) else w for w, after in pairs]
        return super().parse_args(ctx, words)
