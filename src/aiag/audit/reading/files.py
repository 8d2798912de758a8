"""Which files a path stands for."""

import re
from pathlib import Path

from aiag.audit.outcomes import Caution
from aiag.errors import InputError
from aiag.wording import listing

LOG_SUFFIXES = {".eval", ".json", ".jsonl"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".parquet"}
_INDEX_FILES = re.compile(r"results_\d{4}-.*\.json|(logs|listing|eval-set)\.json")
# HELM, AlpacaEval and MT-Bench keep their scores in these, beside inputs, outputs and totals.
_SCORE_FILES = ("per_instance_stats.json", "annotations.json", "model_judgment/*.jsonl")
_DEEPEVAL_LATEST = (".latest_run_full.json", ".latest_test_run.json")  # Two copies of one run.


def input_files(path: Path, notes: list[str], truth: str | Path | None = None) -> list[Path]:
    """Return the logs or tables in a folder, the samples of an lm-eval result, or the file."""
    if path.is_dir():
        return _files_in_folder(path, notes, truth)
    if re.fullmatch(r"results_\d{4}-.*T.*\.json", path.name) and path.exists():
        time = path.stem.removeprefix("results_")
        if not (found := sorted(path.parent.glob(f"samples_*_{time}.jsonl"))):
            raise InputError(f"{path} has only totals. Run lm_eval again with --log_samples.")
        return found
    return [path]


def _files_in_folder(folder: Path, notes: list[str], truth: str | Path | None) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in LOG_SUFFIXES | _TABLE_SUFFIXES
        and not (truth and file.resolve() == Path(truth).resolve())
        and not _INDEX_FILES.fullmatch(file.name)
        and not any(part.startswith((".", "~")) for part in file.relative_to(folder).parts)
    ]
    scores = [file for file in files if any(map(file.resolve().match, _SCORE_FILES))]
    logs = [file for file in files if file.suffix.lower() in LOG_SUFFIXES]
    latest = [at / name for at in (folder, folder / ".deepeval") for name in _DEEPEVAL_LATEST]
    if not (found := scores or logs or files or [*filter(Path.is_file, latest)][:1]):
        raise InputError(f"The folder {folder} holds no logs or tables.")
    if unread := [str(file.relative_to(folder)) for file in sorted({*files} - {*found})]:
        note = f"Not read in {folder}: {listing(unread, 3)}. To read such a file, name it too."
        notes.append(note if scores else Caution(note))
    return found
