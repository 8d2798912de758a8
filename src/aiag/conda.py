"""Fetch programs from conda-forge into a cache folder."""

import asyncio
import logging
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from aiag.errors import NoAnswerError

_log = logging.getLogger(__name__)


def cache_root() -> Path:
    if os.geteuid() == 0:  # Root runs these programs as nobody, who cannot enter root's home.
        return Path("/var/cache/aiag")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aiag"


def fetch(name: str, specs: list[str], prefix: Path, works: Callable[[], object]) -> None:
    """Install `specs` into `prefix`, unless a complete copy that `works` is there."""
    # Programs hold their own path, so they are installed in place and marked when complete.
    complete = prefix / ".complete"
    if complete.exists() and works():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if complete.exists() and works():
            return
        _log.info("Fetching %s from conda-forge into %s", name, prefix)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            with ThreadPoolExecutor(1) as thread:  # The caller may have an event loop.
                thread.submit(asyncio.run, _install(specs, prefix)).result()
        except Exception as error:  # rattler's errors share no narrower base.
            shutil.rmtree(prefix, ignore_errors=True)
            reason = str(error).strip().partition("\n")[0]
            raise NoAnswerError(f"Could not fetch {name} from conda-forge: {reason}") from error
        complete.touch()


async def _install(specs: list[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = prefix / ".downloads"
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)
