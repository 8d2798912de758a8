"""Find PostgreSQL's programs for a major version, or fetch them from conda-forge."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from aiag import conda
from aiag.errors import InputError, NoAnswerError

VERSIONS = range(10, 19)

_INSTALLED = (
    "/usr/lib/postgresql/{}/bin",
    "/usr/pgsql-{}/bin",
    "/opt/homebrew/opt/postgresql@{}/bin",
    "/usr/local/opt/postgresql@{}/bin",
    "/Applications/Postgres.app/Contents/Versions/{}/bin",
)
_PACKAGES = {"vector": "pgvector", "postgis": "postgis"}
"""Extensions that conda-forge ships apart from the server."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Binaries:
    folder: Path
    version: str
    """In full, such as 14.23."""

    @property
    def major(self) -> int:
        return int(re.split(r"\D", self.version)[0])

    def ships(self, pattern: str) -> bool:
        """Whether its library folder holds such a module."""
        folders = ("lib", "lib/postgresql", "lib64/pgsql", "lib/pgsql")
        return any(any((self.folder.parent / name).glob(pattern)) for name in folders)


def find_binaries(major: int, folder: Path | None, extensions: Collection[str]) -> Binaries:
    if major not in VERSIONS:
        raise InputError(
            f"PostgreSQL {VERSIONS[0]} to {VERSIONS[-1]} can be rehearsed, not {major}."
        )
    if folder is not None:
        if not (given := _inspect(folder) or _inspect(folder / "bin")):
            raise InputError(f"{folder} holds no working 'postgres' and 'initdb'.")
        if given.major != major:
            raise InputError(f"{folder} holds PostgreSQL {given.version}, not {major}.")
        return given
    apart = sorted(name for name in extensions if name in _PACKAGES)
    usable = [found for found in _installed(major) if found.ships("auto_explain.*")]
    for found in usable:
        if all(found.ships(f"{name}*") for name in apart):
            return found
    if apart:
        try:
            return _fetched(major, [_PACKAGES[name] for name in apart])
        except NoAnswerError as error:
            _log.warning("%s", error)  # The rehearsal goes on, and names what is missing.
    return usable[0] if usable else _fetched(major, [])


def cache_folder() -> Path:
    if chosen := os.environ.get("AIAG_PG_CACHE"):
        return Path(chosen).expanduser().resolve()
    return conda.cache_root() / "postgresql"


def is_world_accessible(folder: Path) -> bool:
    return all(part.stat().st_mode & 0o001 for part in (folder, *folder.parents))


def _installed(major: int) -> Iterator[Binaries]:
    folders = [Path(pattern.format(major)) for pattern in _INSTALLED]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    for found in map(_inspect, folders):
        if found and found.major == major and (os.geteuid() or is_world_accessible(found.folder)):
            yield found


def _inspect(folder: Path) -> Binaries | None:
    if not all(shutil.which(name, path=folder) for name in ("postgres", "initdb")):
        return None
    printed = subprocess.run(
        [folder.resolve() / "postgres", "--version"], capture_output=True, text=True, check=False
    )
    version = re.search(r"\(PostgreSQL\) (\d\S*)", printed.stdout)
    return Binaries(folder.resolve(), version[1]) if version else None


def _fetched(major: int, packages: list[str]) -> Binaries:
    prefix = cache_folder() / "-".join([str(major), *packages])
    wanted = " with ".join([f"PostgreSQL {major}", *packages])
    specs = [f"postgresql {major}.*", "tzdata", *packages]  # Old builds omit that they need tzdata.
    try:
        conda.fetch(wanted, specs, prefix, works=lambda: _inspect(prefix / "bin"))
    except OSError as error:
        raise InputError(
            f"PostgreSQL cannot be kept in {prefix.parent}: {error.strerror}. "
            "Set AIAG_PG_CACHE to a folder that you can write to, or give --pg-bin."
        ) from None
    except NoAnswerError as error:
        raise NoAnswerError(f"{error} Install it, or give its folder with --pg-bin.") from error
    if not (found := _inspect(prefix / "bin")):
        raise NoAnswerError(f"{wanted} from conda-forge does not run here. Use --pg-bin.")
    return found
