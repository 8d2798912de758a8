"""A throwaway copy of a project, and commands that can touch nothing else."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from aiag.errors import InputError, NoAnswerError
from aiag.sandbox import bubblewrap
from aiag.sandbox.limits import Limits, Run, run_limited
from aiag.sandbox.project import copy_project, project_files
from aiag.sandbox.toolchain import readable_paths, search_path

_FOR_CONTAINERS = ("PATH", "HOME", "XDG_RUNTIME_DIR", "SYSTEMROOT", "DOCKER_", "CONTAINER_")


class Sandbox:
    """Run shell commands in a writable copy of `project`, or in an empty folder.

    They have no network, an empty home folder and none of the user's variables. They can read the
    system's programs, the user's interpreters and packages, and the paths in AIAG_SANDBOX_READ.
    The copy appears at the project's own path, so that an editable install imports the copy.

    AIAG_SANDBOX replaces bubblewrap with the user's own isolating command. In it, `{dir}` stands
    for the copy, and the command to run is appended.

    Example:
        with Sandbox(Path("my-project")) as sandbox:
            (sandbox.folder / "test_new.py").write_text(source)
            run = sandbox.run("python -m pytest", Limits(seconds=60))
    """

    def __init__(self, project: Path | None = None, *, files: Path | None = None) -> None:
        """`files` is another version of the project, to copy in its place."""
        if project and not project.is_dir():
            raise InputError(f"{project} is not a folder")
        self._scratch = TemporaryDirectory(prefix="aiag-sandbox-", ignore_cleanup_errors=True)
        self._root = Path(self._scratch.name).resolve()
        self._inside = project.resolve() if project else Path("/sandbox")
        self.folder = self._root / "work"
        """The copy. Write to it only before the first run, which may leave symbolic links."""
        for name in ("work", "tmp", "home", "shm"):
            (self._root / name).mkdir()
        if files:
            shutil.copytree(files, self.folder, symlinks=True, dirs_exist_ok=True)
            self._packages = project_files(self._inside)[1]
        else:
            self._packages = copy_project(self._inside, self.folder) if project else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def run(
        self,
        command: str,
        limits: Limits = Limits(),  # noqa: B008 (it is immutable)
        *,
        variables: Mapping[str, str] | None = None,
        readable: Iterable[Path] = (),
    ) -> Run:
        """Run `command` with `sh`. A Unix socket in a `readable` folder can be connected to.

        Raises NoAnswerError, and runs nothing, if no sandbox starts.
        """
        chosen = {"LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1", **(variables or {})}
        if isolating := os.environ.get("AIAG_SANDBOX", "").strip():
            return self._run_with(isolating, command, limits, chosen)
        if os.name == "posix" and os.geteuid() == 0:
            for path in self._root.rglob("*"):
                os.lchown(path, bubblewrap.NOBODY, bubblewrap.NOBODY)
        writable = {
            Path("/tmp"): self._root / "tmp",
            Path("/dev/shm"): self._root / "shm",
            Path.home(): self._root / "home",
            self._inside: self.folder,
        }
        line = bubblewrap.command_line(
            [*self._readable(command), *readable], writable, self._inside
        )
        usual = {"PATH": search_path(), "HOME": str(Path.home())}
        return run_limited([*line, "sh", "-c", command], usual | chosen, self._root, limits)

    def read(self, name: str, max_bytes: int = 16 << 20) -> str | None:
        """Return a file that a command wrote in the copy, unless it is a link out of the copy."""
        path = self.folder / name
        if not (path.is_file() and path.resolve().is_relative_to(self.folder)):
            return None
        with path.open("rb") as file:
            return file.read(max_bytes).decode(errors="replace")

    def _readable(self, command: str) -> list[Path]:
        added = os.environ.get("AIAG_SANDBOX_READ", "").split(os.pathsep)
        paths = {*readable_paths(command), *(Path(each).absolute() for each in added if each)}
        # Of the checkout, only its installed packages show through.
        paths = {path for path in paths if not path.is_relative_to(self._inside)}
        # Bubblewrap would follow a link that a patch or a command has put in their place.
        unmoved = (e for e in self._packages if (self.folder / e).resolve() == self.folder / e)
        return [*paths, *(self._inside / each for each in unmoved)]

    def _run_with(
        self, isolating: str, command: str, limits: Limits, variables: Mapping[str, str]
    ) -> Run:
        try:
            prefix = [word.replace("{dir}", str(self.folder)) for word in shlex.split(isolating)]
        except ValueError as error:
            raise InputError(f"AIAG_SANDBOX is not a shell command: {error}") from None
        own = {
            name: value for name, value in os.environ.items() if name.startswith(_FOR_CONTAINERS)
        }
        # Otherwise a container that does not start would look like code that fails.
        if not shutil.which(prefix[0]):
            raise NoAnswerError(f"No code was run: AIAG_SANDBOX names {prefix[0]}, which is absent")
        if not (trial := run_limited([*prefix, "true"], own, self.folder, Limits())).ok:
            raise NoAnswerError(f"No code was run: AIAG_SANDBOX failed. {trial.output[-300:]}")
        settings = [f"{name}={value}" for name, value in variables.items()]
        line = [*prefix, "env", *settings, "sh", "-c", command]
        return run_limited(line, own, self.folder, limits)
