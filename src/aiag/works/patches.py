"""Unified diffs: where their lines stand, and how git makes and applies them."""

import codecs
import re
import shutil
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from aiag.errors import InputError
from aiag.sandbox.git import run_git

DOES_NOT_APPLY = "the patch does not apply"
_HEADER = re.compile(r"^diff --git |^--- .*\n\+\+\+ .*\n@@ ", re.M)
_HEADER_LINE = re.compile(r"(rename|copy|similarity|old|new|deleted|index|---|\+\+\+|@@) ")


def is_patch(text: str) -> bool:
    return _HEADER.search(text) is not None


def places_in(patch: str) -> dict[int, tuple[str, int | None]]:
    """Map each line of the patch to its file, and in a hunk to its line there after the patch."""
    lines = patch.split("\n")
    try:
        files = PatchSet([f"{line}\n" for line in lines])
    except UnidiffParseError:
        return {}
    places: dict[int, tuple[str, int | None]] = {}
    for file in files:
        name = _name(file)
        for info in file.patch_info or ():  # A rename may have a header and no hunk.
            if info.startswith("diff --git ") and info[:-1] in lines:
                start = lines.index(info[:-1]) + 1
                header = [*takewhile(_HEADER_LINE.match, lines[start:])]
                places |= dict.fromkeys(range(start, start + len(header) + 1), (name, None))
        for hunk in file:
            at = max(hunk.target_start, 1)
            end = max(hunk.target_start + hunk.target_length - 1, 1)
            for line in hunk:
                if line.diff_line_no:  # A removed line stands where it was.
                    places[line.diff_line_no] = (name, min(at, end))
                at = line.target_line_no + 1 if line.target_line_no else at
    return places


def _name(file: PatchedFile) -> str:
    old, new = map(_unquoted, (file.source_file, file.target_file))
    name = old if new == "/dev/null" else new
    # Git's prefixes are a/ and b/, or c/, i/, o/ and w/. Without one, both names are the same.
    return re.sub(r"^[abciow12]/", "", name) if old != new else name


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string."""
    if not name.startswith('"'):
        return name
    return codecs.escape_decode(name.strip('"').encode())[0].decode(errors="replace")


def apply_patch(patch: str, folder: Path, *, reverse: bool = False) -> list[str]:
    """Apply the patch to a folder, and return the paths that it changes."""
    fenced = re.search(r"^```\w*\n((?:diff --git|--- ).*?\n)```", patch, re.M | re.S)
    if fenced and not is_patch(patch[: fenced.start()] + patch[fenced.end() :]):
        patch = fenced[1]
    text = patch if patch.endswith("\n") else f"{patch}\n"
    errors = []
    # As a model writes it, as git does, and as `diff -u` or Windows do. Recounting comes first,
    # since git otherwise drops the lines beyond a hunk's count.
    for options in (["--recount"], ["-p1"], ["-p0"], ["--ignore-whitespace"]):
        command = ["apply", *options, *["--reverse"] * reverse]
        given = text.replace("\r\n", "\n") if "--ignore-whitespace" in options else text
        try:
            # Each direction lists only one name of a renamed file.
            listed = [_apply(folder, given, *command, "--numstat", "-z", *r) for r in ([], ["-R"])]
            _apply(folder, given, *command)
        except InputError as error:
            errors.append(error)
        else:
            rows = filter(None, "".join(listed).split("\0"))
            return sorted({row.split("\t", 2)[-1] for row in rows})
    raise InputError(f"{DOES_NOT_APPLY}: {errors[0]}")


def _apply(folder: Path, patch: str, *arguments: str) -> str:
    # In a folder below some repository, git would skip the files in silence.
    return _git(folder, *arguments, given=patch, GIT_CEILING_DIRECTORIES=str(folder.parent))


def git_diff(repo: Path, revisions: str) -> str:
    """The patch of a range `A..B` or `A...B`, or else of all changes since one commit.

    The latter includes uncommitted changes and new files.
    """
    if revisions.startswith("-"):
        raise InputError(f"{revisions} is not a commit or a range of commits")
    diff = ["-c", "core.quotePath=false", "diff", "--binary", "--relative", "--no-color"]
    diff += ["--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "-U3"]
    if ".." in revisions:
        return _git(repo, *diff, revisions, "--")
    index = repo / _git(repo, "rev-parse", "--git-path", "index").strip()
    with TemporaryDirectory() as scratch:  # The user's own index stays as it is.
        copy = str(shutil.copy2(index, scratch) if index.exists() else Path(scratch, "index"))
        _git(repo, "add", "--intent-to-add", ".", GIT_INDEX_FILE=copy)
        return _git(repo, *diff, revisions, "--", GIT_INDEX_FILE=copy)


def changes_outside(folder: Path, revisions: str) -> list[str]:
    """The changed files that `git_diff` leaves out, since they are not in this folder."""
    if not _git(folder, "rev-parse", "--show-prefix").strip():
        return []
    return _git(folder, "diff", "--name-only", revisions, "--", ":/", ":!.").splitlines()


def export_commit(repo: Path, commit: str, folder: Path) -> None:
    """Write the files of `repo` as they were at a commit."""
    with TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        top = Path(_git(repo, "rev-parse", "--show-toplevel").strip())
        _git(repo, "read-tree", f"{commit}:./", **index)
        _git(top, "checkout-index", "--all", "--force", f"--prefix={folder}/", **index)


def base_commit(repo: Path, revisions: str) -> str:
    """The commit that the patch of `git_diff` applies to."""
    first, dots, last = revisions.partition("...")
    if dots:
        return _git(repo, "merge-base", first or "HEAD", last or "HEAD").strip()
    return _git(repo, "rev-parse", "--verify", revisions.partition("..")[0] or "HEAD").strip()


def _git(folder: Path, *arguments: str, given: str = "", **variables: str) -> str:
    try:
        return run_git(folder, *arguments, stdin=given.encode(), **variables).decode()
    except UnicodeDecodeError:
        raise InputError("the change has text that is not UTF-8") from None
