"""The files of a folder of migrations, in their runner's order."""

import re
import subprocess
from pathlib import Path

from aiag.errors import InputError
from aiag.review.sql.runners import MigrationRunner, detect, runner_named
from aiag.review.sql.script import read_text

_NOT_UP = re.compile(r"([^.]*\.)*down\.sql|U[\d._]+__.*", re.I | re.S)
_FLYWAY = re.compile(r"([VB])(\d+(?:[._]\d+)*)(?:__.*|\.sql)", re.I | re.S)
_FLYWAY_CALLBACK = re.compile(r"(before|after)(Each)?(Migrate|Undo|Clean|Info|Validate|Repair)")
_CODE = re.compile(r"(\d+_|V\d).*(?<!_test)\.(go|java|kt)")


def migrations_in(folder: Path, named: str | None = None) -> dict[Path, str | None]:
    """The files in the order that their runner takes them, each with its name if it is known."""
    files = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() == ".sql" and path.is_file() and _migrates_up(path, folder)
    ]
    if not files:
        raise InputError(
            f"{folder} holds no SQL migration. With Alembic or Django, pipe in the SQL "
            "that they print, and give a pg_dump as the schema."
        )
    # Beside numbered files, one without a number is a dump or a seed that no runner would take.
    files = [path for path in files if _is_numbered(path, folder)] or files
    runner = runner_named(named) if named else runner_of(files)
    if runner and not runner.subfolders:
        files = [path for path in files if path.parent == folder] or files
    by_name = runner and runner.order == "name"
    files = sorted(files, key=str if by_name else lambda path: _order(path, folder))
    return dict.fromkeys(_from_baseline(files), runner.name if runner else None)


def runner_of(files: list[Path]) -> MigrationRunner | None:
    found = detect({path.absolute().as_posix(): read_text(path) for path in files})
    # sqlx names its files as golang-migrate does, or plainly, and keeps them in a Rust project.
    in_rust = (files[0].absolute().parent.parent / "Cargo.toml").is_file()
    if in_rust and files[0].name[0].isdigit() and (not found or found.name == "golang-migrate"):
        return runner_named("sqlx")
    return found


def written_in_code(folder: Path) -> list[Path]:
    """Migrations in Go or Java, which a rehearsal cannot run."""
    return sorted(path for path in folder.rglob("*") if _CODE.fullmatch(path.name))


def changed_since(folder: Path, revision: str) -> tuple[set[Path], set[Path]]:
    """The folder's files that a git revision holds, and those of them that differ now."""
    known = _git(folder, revision, "ls-tree", "-r")
    return known, _git(folder, revision, "diff", "--relative", "--diff-filter=M")


def _git(folder: Path, revision: str, *arguments: str) -> set[Path]:
    command = ["git", *arguments, "--name-only", "-z", "--end-of-options", revision, "--", "."]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0]
        raise InputError(
            f"git cannot read {folder} at '{revision}' ({reason}). "
            "A shallow clone must fetch that revision first."
        )
    return {folder / name for name in done.stdout.split("\0") if name}


def _migrates_up(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not (hidden or _NOT_UP.fullmatch(path.name) or _FLYWAY_CALLBACK.match(path.name))


def _is_numbered(path: Path, folder: Path) -> bool:
    in_own_folder = path.name.lower() in {"migration.sql", "up.sql"}
    numbered = re.match(r"(.*/)?([VB]?\d|R__)", path.relative_to(folder).as_posix(), re.I)
    return in_own_folder or numbered is not None


def _order(path: Path, folder: Path) -> tuple[int, list[int], list[str | int]]:
    """Flyway goes by version whatever the subfolder, and runs repeatable migrations last."""
    if path.name.startswith("R__"):
        return 2, [], [path.name]
    if flyway := _FLYWAY.fullmatch(path.name):
        return 0, [int(part) for part in re.split("[._]", flyway[2])], [flyway[1] == "B"]
    parts = re.split(r"([0-9]+)", path.relative_to(folder).as_posix())
    return 1, [], [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _from_baseline(files: list[Path]) -> list[Path]:
    """A Flyway baseline stands for all the versions up to its own."""
    baselines = [
        index
        for index, path in enumerate(files)
        if path.name[0] == "B" and _FLYWAY.match(path.name)
    ]
    return files[max(baselines, default=0) :]
