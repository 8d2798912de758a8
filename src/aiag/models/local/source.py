"""Find a model's files. It imports no torch, so that a wrong name or no network shows at once."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import HFValidationError, RevisionNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from aiag.errors import AiagError, InputError, NoAnswerError, require_extra

CONNECT_SECONDS = 2.5
_ADAPTER_CONFIG = "adapter_config.json"
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


class Adapter(NamedTuple):
    folder: Path
    digest: str
    """Of every byte of its settings and weights."""


class Source(NamedTuple):
    name: str
    folder: Path
    """The user's own, or the hub's cached copy, which may still lack files."""
    revision: str
    is_from_hub: bool = False
    is_online: bool = False
    adapter: Adapter | None = None
    """A LoRA adapter, of which the other fields describe the base."""

    @property
    def has_weights(self) -> bool:
        return any(path.suffix in (".safetensors", ".bin") for path in self.folder.iterdir())


def locate(name: str, revision: str | None) -> Source:
    """Resolve a hub name to a commit, which is the cached one when offline."""
    if (folder := Path(name).expanduser()).is_dir():
        if (folder / _ADAPTER_CONFIG).is_file():
            return _locate_adapter(folder, revision)
        return Source(name, folder, _digest(folder))
    try:
        validate_repo_id(name)
        # A download would try again for half a minute. A mirror may be slow once it is reached.
        patience: Any = (CONNECT_SECONDS, HF_HUB_ETAG_TIMEOUT, None, None)
        url = hub.hf_hub_url(name, "config.json", revision=revision)
        hub.get_hf_file_metadata(url, timeout=patience)
        folder = Path(hub.hf_hub_download(name, "config.json", revision=revision)).parent
        return Source(name, folder, folder.name, is_from_hub=True, is_online=True)
    except HFValidationError:
        raise InputError(
            f"unknown model '{name}': give a Hugging Face id, a folder, openai:NAME or "
            "anthropic:NAME"
        ) from None
    except RevisionNotFoundError:
        raise InputError(f"{name} has no revision '{revision}'") from None
    except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
        failure = _not_found(name, error)
    config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str):
        folder = Path(config).parent
        if (source := Source(name, folder, folder.name, is_from_hub=True)).has_weights:
            return source
    raise failure


def _locate_adapter(folder: Path, revision: str | None) -> Source:
    require_extra("local", "An adapter", "peft")
    try:
        settings = json.loads((folder / _ADAPTER_CONFIG).read_bytes())
        base, kind = settings["base_model_name_or_path"], settings["peft_type"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{folder} is a broken adapter: its {_ADAPTER_CONFIG} is not peft's"
        ) from None
    if kind != "LORA":
        raise InputError(f"{folder} is a {kind} adapter, and only LoRA is supported")
    if not (weights := [folder / name for name in _ADAPTER_WEIGHTS if (folder / name).is_file()]):
        raise InputError(f"{folder} is a broken adapter: it has no {_ADAPTER_WEIGHTS[0]}")
    if (
        not (base and isinstance(base, str))
        or (Path(base).expanduser() / _ADAPTER_CONFIG).is_file()
    ):
        raise InputError(
            f"{folder} names no base model: set base_model_name_or_path in its {_ADAPTER_CONFIG}"
        )
    try:
        source = locate(base, revision or settings.get("revision"))
    except AiagError as error:
        raise type(error)(f"the adapter {folder} needs its base model, {base}: {error}") from None
    digest = hashlib.sha256()
    for path in (folder / _ADAPTER_CONFIG, *weights):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return source._replace(adapter=Adapter(folder, digest.hexdigest()[:40]))


def _not_found(name: str, error: Exception) -> AiagError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return InputError(
            f"unknown model '{name}': it is no folder, and Hugging Face has no such model open "
            "to you (a gated one needs `hf auth login`)"
        )
    return NoAnswerError(
        f"{name} is not downloaded yet, and Hugging Face cannot be reached "
        f"({status or type(error).__name__}): check the network, or give a model folder"
    )


def _digest(folder: Path) -> str:
    """Hash samples of every file, so that saving the model again changes the digest."""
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
