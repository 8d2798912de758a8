"""Find a model's files. It imports no torch, so that a wrong name or no network shows at once."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
from huggingface_hub.errors import HFValidationError, RevisionNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from aiag.errors import AiagError, InputError, NoAnswerError

CONNECT_SECONDS = 2.5


class Source(NamedTuple):
    folder: Path
    """The user's own, or the hub's cached copy, which may still lack files."""
    revision: str
    is_from_hub: bool = False
    is_online: bool = False

    @property
    def has_weights(self) -> bool:
        return any(path.suffix in (".safetensors", ".bin") for path in self.folder.iterdir())


def locate(name: str, revision: str | None) -> Source:
    """A hub name stands for a commit: the cached one, when offline."""
    if (folder := Path(name).expanduser()).is_dir():
        return Source(folder, _digest(folder))
    try:
        validate_repo_id(name)
        # A download would try again for half a minute. A mirror may be slow once it is reached.
        patience: Any = (CONNECT_SECONDS, hub.constants.HF_HUB_ETAG_TIMEOUT, None, None)
        url = hub.hf_hub_url(name, "config.json", revision=revision)
        hub.get_hf_file_metadata(url, timeout=patience)
        folder = Path(hub.hf_hub_download(name, "config.json", revision=revision)).parent
        return Source(folder, folder.name, is_from_hub=True, is_online=True)
    except HFValidationError:
        raise InputError(
            f"unknown model '{name}': give a Hugging Face id, a folder, openai:NAME or "
            "anthropic:NAME"
        ) from None
    except RevisionNotFoundError:
        raise InputError(f"{name} has no revision '{revision}'") from None
    except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
        status = getattr(getattr(error, "response", None), "status_code", None)
    config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str):
        folder = Path(config).parent
        if (source := Source(folder, folder.name, is_from_hub=True)).has_weights:
            return source
    raise _not_found(name, status)


def _not_found(name: str, status: int | None) -> AiagError:
    if status in (401, 403, 404):
        return InputError(
            f"unknown model '{name}': it is no folder, and Hugging Face has no such model open "
            "to you (a gated one needs `hf auth login`)"
        )
    return NoAnswerError(
        f"{name} is not downloaded yet, and Hugging Face cannot be reached: "
        "check the network, or give a model folder"
    )


def _digest(folder: Path) -> str:
    """It changes when the model is saved again, being made from samples of every file."""
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} is not a model folder: it has no config.json")
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for start in range(0, size, max(size // 256, 4096)):
                file.seek(start)
                digest.update(file.read(4096))
    return digest.hexdigest()[:40]
