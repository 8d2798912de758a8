"""`aiag check`: find the flaws in a piece of work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli import options
from aiag.cli.debate import Context, play_showing_progress
from aiag.cli.parsing import with_groups
from aiag.cli.playing import Checking
from aiag.cli.seats import SeatFlags
from aiag.errors import InputError

if TYPE_CHECKING:
    from aiag.works.files import StoredWork

commands = typer.Typer()


@commands.command(cls=Checking)
@with_groups
def check(
    work: Annotated[
        Path | None,
        typer.Argument(
            help="An answer, source file, patch, transcript or log. - is standard input."
        ),
    ] = None,
    *,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT|FILE", help="What the work was to do.")
    ] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository that the patch changes.")
    ] = None,
    diff: Annotated[
        str | None,
        typer.Option(
            metavar="REVISIONS",
            help="In place of WORK: commits such as main...HEAD, or HEAD for uncommitted changes.",
        ),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Runs the repository's tests.")
    ] = None,
    context: Context = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the work with its flaws in place.")
    ] = None,
    save_tests: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each test that shows a flaw here.")
    ] = None,
    github: Annotated[
        bool, typer.Option("--github", help="Also print each flaw as a GitHub Actions annotation.")
    ] = False,
    seats: SeatFlags,
    as_json: options.Json = False,
) -> None:
    """Find the flaws in a piece of work. Exits 0 if sound, 1 if flawed, 3 if undecided."""
    from aiag.procedural import Work
    from aiag.report.critique import annotations, critique_view, page
    from aiag.report.github import print_report
    from aiag.report.terminal import console, plain
    from aiag.texts import read_verbatim, text_or_file
    from aiag.works.patches import DOES_NOT_APPLY, base_commit, changes_outside

    if task == "-" and str(work) == "-":
        raise InputError("only the work or the task can come from standard input")
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise InputError(f"--html names a file in a folder that exists, not {html}")
    diff = diff or ("HEAD" if repo and not work else None)
    is_named, repo = bool(repo), repo or (Path() if diff or test else None)
    stored = _read(work, repo, diff)
    if diff and not is_named and (outside := changes_outside(Path(), diff)):
        raise InputError(
            f"{outside[0]} has changed too, outside this folder. "
            "Run this at the repository's top, or give --repo . to check only this folder"
        )
    if task is not None:
        task = read_verbatim(Path(task)) if task == "-" else text_or_file(task)
    elif not all(each.task for each in stored):
        raise InputError("say with --task what the work was to do")
    where = {"repo": repo, "test": test, "base": repo and diff and base_commit(repo, diff)}
    works = {e.id: Work(e.task if task is None else task, e.work, **where) for e in stored}
    critique = seats.debate("critique", False, works[stored[0].id])
    if test and not critique.identity()["run_code"]:
        raise InputError("--test runs the patch's code, so it needs --run-code too")
    results = {}
    for name, subject in works.items():
        result = results[name] = play_showing_progress(critique, subject, context)
        if len(works) == 1 and (result.cause or "").startswith(DOES_NOT_APPLY):
            raise InputError(result.cause)

        def show(name: str = name, result: Any = result) -> None:
            if len(works) > 1:
                console().rule(plain(name))
            console().print(critique_view(result))

        file = str(work) if work and str(work) != "-" and len(works) == 1 else ""
        print_report(result, as_json, show, annotations(result, file, repo) if github else None)
        if save_tests:
            _save_tests(result, save_tests)
    if html:
        html.write_text(page(results), "utf-8")
    verdicts = {each.verdict for each in results.values()}
    raise typer.Exit(1 if "flawed" in verdicts else 3 if "undecided" in verdicts else 0)


def _read(work: Path | None, repo: Path | None, diff: str | None) -> list["StoredWork"]:
    from aiag.works.files import StoredWork, read_works
    from aiag.works.patches import git_diff

    if work and not diff:
        stored = read_works(work)
        if len(stored) == 1 and not stored[0].work.strip():
            raise InputError("the work is empty")
        return stored
    if work or not (diff and repo):
        raise InputError("name either the work's file, or commits with --diff")
    if not (patch := git_diff(repo, diff)):
        raise InputError(f"git finds no change for --diff {diff} in {repo.resolve()}")
    return [StoredWork(diff, patch)]


def _save_tests(result: Any, folder: Path) -> None:
    """No file is overwritten, and a model's choice of folder is not followed."""
    from aiag.report.terminal import console, plain

    for test in dict.fromkeys(each.test for each in result.flaws if each.test):
        folder.mkdir(parents=True, exist_ok=True)
        stem, dot, suffix = Path(test.path).name.lstrip(".").partition(".")
        names = (f"{stem}{f'_{n}' * (n > 1)}{dot}{suffix}" for n in range(1, 10_000))
        path = next(folder / name for name in names if not (folder / name).exists())
        path.write_text(test.source, "utf-8")
        console(stderr=True).print(
            plain(f"Saved the test as {path}. A model wrote it: read it first.")
        )
