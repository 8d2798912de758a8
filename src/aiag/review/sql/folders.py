"""The files of a folder of migrations, in their tool's order."""

import re
import subprocess
from pathlib import Path

from aiag.errors import InputError

_NOT_UP = re.compile(r"([^.]*\.)*down\.sql|U[\d._]+__.*", re.I | re.S)
_FLYWAY = re.compile(r"([VB])(\d+(?:[._]\d+)*)(?:__.*|\.sql)", re.I | re.S)
_FLYWAY_CALLBACK = re.compile(r"(before|after)(Each)?(Migrate|Undo|Clean|Info|Validate|Repair)")
_CODE = re.compile(r"(\d+_|V\d).*(?<!_test)\.(go|java|kt)")


def migrations_in(folder: Path) -> list[Path]:
    """Prisma, Flyway, golang-migrate, goose and dbmate all order by the numbers in a name."""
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
    # Beside numbered files, one without a number is a dump or a seed that no tool would run.
    numbered = [path for path in files if _is_numbered(path, folder)]
    return _from_baseline(sorted(numbered or files, key=lambda path: _order(path, folder)))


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
