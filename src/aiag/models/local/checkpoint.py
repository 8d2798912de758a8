"""Find a model's files, decide how to run it on this machine, and load it."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from huggingface_hub import errors as hub_errors
from huggingface_hub import hf_hub_download

from aiag.errors import InputError, NoAnswerError
from aiag.models.local import int8
from aiag.models.local.packed import PackedRunner, can_pack
from aiag.models.local.plain import PlainRunner
from aiag.models.settings import NumberType, Settings

# Smaller models are quick enough in float32, and lose more to rounding.
INT8_FROM_PARAMETERS = 1e9
BYTES_PER_WEIGHT = {"int8": 1, "float16": 2, "bfloat16": 2, "float32": 4}


class Checkpoint:
    """All that can be known of a model without reading its weights."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.model
        folder = Path(self.name).expanduser()
        self._is_folder = is_folder = folder.is_dir()
        revision = settings.revision or "main"
        self.revision = (
            _folder_revision(folder) if is_folder else _hub_revision(self.name, revision)
        )
        self._source = source = folder if is_folder else self.name
        self._options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        with self._explained():
            config = transformers.AutoConfig.from_pretrained(source, **self._options)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                source, **self._options
            )
            with torch.device("meta"):
                outline = transformers.AutoModelForCausalLM.from_config(config)
            generation = outline.generation_config
            with suppress(OSError):  # The file is optional.
                generation = type(generation).from_pretrained(source, revision=revision)
        text_config = config.get_text_config()
        ends = generation.eos_token_id
        ends = [self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.end_tokens: list[int] = list(dict.fromkeys(end for end in ends if end is not None))
        self.vocabulary_size: int = text_config.vocab_size
        self.context: int = (
            getattr(text_config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        )
        self.parameters: int = outline.num_parameters()
        self.device = _device(settings.device)
        self.dtype = self._number_type(settings)
        self.packed = settings.engine == "fast" and can_pack(outline)

    @property
    def engine(self) -> str:
        return f"{'batched' if self.packed else 'unbatched'} {self.dtype} on {self.device.type}"

    def load(self) -> PackedRunner | PlainRunner:
        self._check_memory()
        quantized = self.dtype == "int8"
        dtype = "auto" if quantized else self.dtype
        with self._explained():
            model = transformers.AutoModelForCausalLM.from_pretrained(
                self._source, dtype=dtype, device_map=self.device, **self._options
            )
        if quantized:
            int8.quantize(model)
        return PackedRunner(model, repeatable=quantized) if self.packed else PlainRunner(model)

    def _number_type(self, settings: Settings) -> NumberType:
        on_cpu = self.device.type == "cpu"
        if settings.engine == "exact":
            if settings.dtype not in (None, "float32"):
                raise InputError(f"the exact engine runs in float32, not {settings.dtype}")
            return "float32"
        if settings.dtype == "int8" and not (on_cpu and int8.weight_limit()):
            raise InputError("int8 needs an x86 CPU with AVX2: choose another dtype")
        if settings.dtype:
            return settings.dtype
        if on_cpu:
            if self.parameters < INT8_FROM_PARAMETERS:
                return "float32"
            return "int8" if int8.weight_limit() else "bfloat16"  # float32 would not fit.
        old_gpu = self.device.type == "cuda" and not torch.cuda.is_bf16_supported(False)
        return "float16" if old_gpu else "bfloat16"

    def _check_memory(self) -> None:
        """Refuse now what the system would otherwise kill without a word."""
        needed = 1.15 * self.parameters * BYTES_PER_WEIGHT[self.dtype]
        free = free_memory(self.device)
        if needed > free:
            raise NoAnswerError(
                f"{self.name} needs about {needed / 1e9:.1f} GB of memory as {self.dtype}, and "
                f"{free / 1e9:.1f} GB is free: use a smaller or a hosted model"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with _without_warnings():
                yield
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # Each file format and architecture fails in its own way.
            reason = str(error).strip().partition("\n")[0]
            kind = InputError if self._is_folder else NoAnswerError
            raise kind(f"cannot load {self.name} as a chat model: {reason}") from error


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The libraries warn of each retry and default. What matters of it is raised."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    # A download keeps its progress bar, which is the hub's.
    hook = transformers.logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(hook)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    container_limit = Path("/sys/fs/cgroup/memory.max")
    limit = container_limit.read_text().strip() if container_limit.exists() else ""
    available: int = psutil.virtual_memory().available
    return min(available, int(limit)) if limit.isdigit() else available


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"this machine, or this build of torch, has no device '{name}'") from None


def _folder_revision(folder: Path) -> str:
    """A digest that changes when the model is saved again, from samples of every file."""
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


@_without_warnings()
def _hub_revision(name: str, revision: str | None) -> str:
    """The commit that a hub name stands for: the cached one, when offline."""
    unknown = f"unknown model '{name}': "
    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except hub_errors.HFValidationError:
        raise InputError(
            unknown + "give a Hugging Face id, a folder, openai:NAME or anthropic:NAME"
        ) from None
    except hub_errors.RevisionNotFoundError:
        raise InputError(f"{name} has no revision '{revision}'") from None
    except (hub_errors.HfHubHTTPError, hub_errors.EntryNotFoundError, OSError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            raise InputError(
                unknown + "it is no folder, and Hugging Face has no such model open to you "
                "(a gated one needs `hf auth login`)"
            ) from None
        raise NoAnswerError(
            f"{name} is not downloaded yet, and Hugging Face cannot be reached: "
            "check the network, or give a model folder"
        ) from None
