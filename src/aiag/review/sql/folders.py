"""The files of a folder of migrations, in their runner's order."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from aiag.errors import InputError
from aiag.review.sql.git import repository_root
from aiag.review.sql.runners import OTHER_TOOLS, MigrationRunner, OtherTool, detect, runner_named
from aiag.review.sql.script import read_text

_DOWN = re.compile(r"([^.]*\.)*(down|rollback|undo)\.sql|U[\d._]+__.*", re.I | re.S)
_FLYWAY = re.compile(r"([VB])(\d+(?:[._]\d+)*)(?:__.*|\.sql)", re.I | re.S)
_FLYWAY_CALLBACK = re.compile(r"(before|after)(Each)?(Migrate|Undo|Clean|Info|Validate|Repair)")
_DUMP_OR_SEED = re.compile(r"(^|/)(schema|structure|dump|seeds?|fixtures?)(/|\.sql$)", re.I)
_CODE = re.compile(
    r"(\d|V\d|Version\d|R__).*(?<!_test)(?<!\.d)"
    r"\.(go|java|kt|scala|groovy|py|rb|[cm]?[jt]s|php|exs|cs|rs|sh|xml|ya?ml)"
)
_OTHER = re.compile(
    r"(\d+[_.-]|V\d).*(?<!\.down)\.(json|toml|[a-z]*ql|ddl|sql\.(?!conf)\w+)(?<!\.sql)"
)
_FLYWAY_SETTING = re.compile(
    r"^\s*(?:flyway\.)?((group|mixed|skipExecutingMigrations)\s*=\s*true"
    r"|(shouldExecute|sqlMigration\w+|target|cherryPick|initSql|executeInTransaction)\s*=.*)",
    re.M,
)


@dataclass(frozen=True)
class Folder:
    migrations: list[Path]
    """In the order in which their runner takes them."""
    runner: MigrationRunner | None
    skipped: dict[Path, str]
    """Files that look like migrations but cannot be rehearsed, each with the reason."""


def read_folder(folder: Path, named: str | None = None, exclude: Collection[Path] = ()) -> Folder:
    """`exclude` are the files and subfolders that hold the schema."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not any(path.resolve().is_relative_to(other.resolve()) for other in exclude)
    ]
    others = (path for path in files if is_code_migration(path) or _OTHER.fullmatch(path.name))
    skipped = dict.fromkeys(others, "It is not a .sql file.")
    files = [path for path in files if is_up_sql(path)]
    if not (files or skipped):
        raise InputError(f"{folder} holds no SQL migration. For other kinds, use --apply.")
    numbered = [path for path in files if _is_numbered(path, folder)]
    runner = runner_named(named) if named else runner_of(numbered or files)
    has_top_level = any(path.parent == folder for path in numbered or files)

    def why_skipped(path: Path) -> str | None:
        if _FLYWAY_CALLBACK.match(path.name):
            return "It is a Flyway callback."
        if numbered and path not in numbered:
            return "It has no version number, so a runner skips it."
        if runner and not runner.subfolders and has_top_level and path.parent != folder:
            return f"It is in a subfolder, which {runner.name} skips."
        return why_misnamed(path, runner) if numbered else None

    reasons = {path: why_skipped(path) for path in files}
    for path, reason in reasons.items():
        if reason and not _DUMP_OR_SEED.search(path.relative_to(folder).as_posix()):
            skipped[path] = reason
    by_name = runner and runner.order == "name"
    taken = [path for path in files if not reasons[path]]
    taken.sort(key=str if by_name else lambda path: version_order(path.relative_to(folder)))
    return Folder(_from_baseline(taken), runner, skipped)


def why_misnamed(path: Path, runner: MigrationRunner | None) -> str | None:
    if runner and not re.fullmatch(runner.file_name, path.name):
        return f"{runner.name} does not apply a file of this name."
    return None


def flyway_setting(migration: Path, runner: MigrationRunner) -> str | None:
    """Name a setting of the file or its project that makes Flyway act unlike `runner`."""
    own = migration.with_name(f"{migration.name}.conf")
    root = repository_root(migration.parent)
    folders = [each for each in migration.resolve().parents if each.is_relative_to(root)]
    folders += [Path.cwd(), migration.resolve().parent.parent]
    for file in (own, *(each / f"flyway.{kind}" for each in folders for kind in ("conf", "toml"))):
        for setting, *_ in _FLYWAY_SETTING.findall(read_text(file) if file.is_file() else ""):
            known = "executeInTransaction" if file is own else "mixed" if runner.mixes else None
            if not (known and setting.startswith(known)):
                return f"{file.name} sets {setting.strip()}."
    return None


def is_up_sql(path: Path) -> bool:
    return path.suffix.lower() == ".sql" and not _DOWN.fullmatch(path.name)


def is_code_migration(path: Path) -> bool:
    return _CODE.fullmatch(path.name) is not None


def other_tool(paths: Iterable[Path], texts: Iterable[str]) -> OtherTool | None:
    """Return the tool, if any, that these paths or SQL texts identify and that needs --apply."""
    names, sql = "\n".join(path.absolute().as_posix() for path in paths), list(texts)
    for tool in OTHER_TOOLS:
        if re.search(tool.path, names, re.M) or any(
            re.search(tool.text, s, re.I | re.M) for s in sql
        ):
            return tool
    return None


def runner_of(files: list[Path]) -> MigrationRunner | None:
    if not files:
        return None
    found = detect({path.absolute().as_posix(): read_text(path) for path in files})
    # sqlx names its files as golang-migrate does, or plainly, and keeps them in a Rust project.
    in_rust = (files[0].absolute().parent.parent / "Cargo.toml").is_file()
    if in_rust and files[0].name[0].isdigit() and (not found or found.name == "golang-migrate"):
        return runner_named("sqlx")
    return found


def _is_numbered(path: Path, folder: Path) -> bool:
    in_own_folder = path.name.lower() in {"migration.sql", "up.sql"}
    numbered = re.match(r"(.*/)?([VB]?\d|R__)", path.relative_to(folder).as_posix(), re.I)
    return in_own_folder or numbered is not None


def version_order(path: Path) -> tuple[int, list[int], list[str | int]]:
    """Flyway goes by version whatever the subfolder, and then repeatable files by description."""
    if path.name.startswith("R__"):
        return 2, [], [path.stem.replace("_", " ")]
    if flyway := _FLYWAY.fullmatch(path.name):
        return 0, [int(part) for part in re.split("[._]", flyway[2])], [flyway[1] == "B"]
    parts = re.split(r"([0-9]+)", path.as_posix())
    return 1, [], [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _from_baseline(files: list[Path]) -> list[Path]:
    """A Flyway baseline stands for all the versions up to its own."""
    baselines = [
        index
        for index, path in enumerate(files)
        if path.name[0] == "B" and _FLYWAY.match(path.name)
    ]
    return files[max(baselines, default=0) :]
