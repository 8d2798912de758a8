"""An experiment, as tables in the terminal and as a plot."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from aiag.errors import InputError
from aiag.lab import EXPERIMENTS, Experiment, Figure, Point
from aiag.report.sections import Section, number, print_section, print_sentence, rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
_MARKERS = "os^Dv<>P"  # Series differ in shape too, for those who cannot tell the colours apart.


def print_experiments() -> None:
    rows = list(EXPERIMENTS.items())
    print_section(Section("Experiments", ("", ""), rows, "Run one with: aiag lab NAME", names=2))


def print_experiment(experiment: Experiment, plot: Path | None = None) -> None:
    print_sentence(experiment.finding, "bold")
    for figure in experiment.figures:
        header = ("", figure.x_label, f"{figure.y_label} (95% interval)", figure.theory_label, "n")
        rows = [_row(figure, point) for point in figure.points]
        print_section(Section(figure.title, header, rows, figure.remark, names=2))
    where = f"Plot: {plot}" if plot else f"For the plot, add --plot {experiment.name}.png"
    print()
    print_sentence(f"Seed {experiment.seed}. {where}", "dim")


def _row(figure: Figure, point: Point) -> tuple[str, ...]:
    def written(value: float | None, interval: tuple[float, float] | None = None) -> str:
        if value is None:
            return ""
        if figure.unit == "count":
            ends = interval if interval and interval[0] != interval[1] else None
            return f"{value:,.0f}" + (f" ({ends[0]:,.0f}–{ends[1]:,.0f})" if ends else "")
        return rate(value, interval) if figure.unit == "rate" else number(value, interval, 4)

    return (
        point.series,
        point.x if isinstance(point.x, str) else f"{point.x:,g}",
        written(point.measured, point.interval),
        written(point.theory),
        "" if point.n is None else f"{point.n:,}",
    )


def check_plot_path(path: Path) -> None:
    """Refuse before the experiment has taken its time."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def save_plot(experiment: Experiment, path: Path) -> None:
    from matplotlib.figure import Figure as Canvas

    check_plot_path(path)
    canvas = Canvas(figsize=(9, 3.8 * len(experiment.figures)), layout="constrained")
    for place, figure in enumerate(experiment.figures, start=1):
        _draw(canvas.add_subplot(len(experiment.figures), 1, place), figure)
    canvas.suptitle(f"aiag lab {experiment.name}, seed {experiment.seed}", color="grey", size=9)
    canvas.savefig(path, dpi=130)


def _draw(axes: "Axes", figure: Figure) -> None:
    """Measured values are marks with their intervals, and the theory is dashed."""
    names = list(dict.fromkeys(point.series for point in figure.points))
    categories = list(dict.fromkeys(p.x for p in figure.points if isinstance(p.x, str)))
    lane = 0.8 / len(names)

    def place(point: Point) -> float:
        if not isinstance(point.x, str):
            return point.x
        return categories.index(point.x) + lane * (names.index(point.series) + 0.5) - 0.4

    for index, name in enumerate(names):
        colour, marker = f"C{index}", _MARKERS[index % len(_MARKERS)]
        points = [point for point in figure.points if point.series == name]
        measured = [(place(p), p.measured) for p in points if p.measured is not None]
        theory = [(place(p), p.theory) for p in points if p.theory is not None]
        if measured:
            axes.plot(*zip(*measured, strict=True), marker, color=colour, label=name)
        for point in points:
            if point.interval:
                axes.vlines(place(point), *point.interval, color=colour)
        if theory:
            xs, ys = np.array(theory).T
            style: dict[str, Any] = {"color": colour, "ls": "--", "label": "" if measured else name}
            if categories:
                axes.hlines(ys, xs - lane / 2, xs + lane / 2, **style)
            else:
                axes.plot(xs, ys, **style)
    if any(point.theory is not None for point in figure.points):
        axes.plot([], [], "--", color="grey", label=figure.theory_label)

    if categories:
        ticks = [fill(name, 10, break_long_words=False) for name in categories]
        axes.set_xticks(range(len(ticks)), ticks)
    elif figure.log_x:
        axes.set_xscale("log" if all(place(p) > 0 for p in figure.points) else "symlog")
        axes.xaxis.set_major_formatter("{x:,g}")
    if figure.log_y:
        axes.set_yscale("log")
    if figure.unit == "rate":
        axes.yaxis.set_major_formatter(lambda y, _: f"{100 * y:g}%")
    elif figure.unit == "count":
        axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
    axes.set_title(fill(figure.title, 75), loc="left", size=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
