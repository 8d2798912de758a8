"""Decide how to run a model on this machine, and load it."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from huggingface_hub.constants import HF_ASSETS_CACHE

from aiag.errors import InputError, NoAnswerError
from aiag.models.local import conversion, int8
from aiag.models.local.agreement import Runner, checked_runner
from aiag.models.local.packed import CACHE_BYTES, PackedRunner, can_pack
from aiag.models.local.plain import PlainRunner
from aiag.models.local.source import Source
from aiag.models.settings import NumberType, Settings
from aiag.safe_text import printable

# Smaller models are quick enough in float32, and lose more to rounding.
INT8_FROM_PARAMETERS = 1e9
# Smaller ones load too quickly to need a message.
ANNOUNCED_FROM_PARAMETERS = 1e8
OVERHEAD = 1.15
LEAST_CACHE_BYTES = 128 << 20
BYTES_PER_WEIGHT = {"float16": 2, "bfloat16": 2, "float32": 4}


class Checkpoint:
    """All that can be known of a model without reading its weights."""

    def __init__(self, settings: Settings, source: Source) -> None:
        self.name = settings.model
        self._source = source
        self._path = path = source.name if source.is_from_hub else source.folder
        # By its commit, a file that is cached is read without asking the hub again.
        offline = not source.is_online
        found: dict[str, Any] = {"revision": source.revision, "local_files_only": offline}
        self._options = options = found | {"trust_remote_code": False}
        with self._explain_errors():
            config = transformers.AutoConfig.from_pretrained(path, **options)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(path, **options)
            with torch.device("meta"):
                self._skeleton = skeleton = transformers.AutoModelForCausalLM.from_config(config)
            generation = skeleton.generation_config
            with suppress(OSError):  # The file is optional.
                generation = type(generation).from_pretrained(path, **found)
        text_config = config.get_text_config()
        ends = generation.eos_token_id
        ends = [self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.end_tokens: list[int] = list(dict.fromkeys(end for end in ends if end is not None))
        self.vocabulary_size: int = text_config.vocab_size
        self.context: int = (
            getattr(text_config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        )
        self.parameters: int = skeleton.num_parameters()
        self.device = _device(settings.device)
        self.dtype = self._number_type(settings)
        self.packed = settings.engine == "fast" and can_pack(skeleton)

    @property
    def engine(self) -> str:
        return f"{'batched' if self.packed else 'unbatched'} {self.dtype} on {self.device.type}"

    def load(self) -> Runner:
        spare = self._spare_memory()
        if self.parameters >= ANNOUNCED_FROM_PARAMETERS:
            step = "Loading" if self._source.has_weights else "Downloading and loading"
            print(f"{step} {printable(self.name)} ({self.engine})", file=sys.stderr, flush=True)
        quantized, in_float32 = self.dtype == "int8", self.dtype == "float32"
        with self._explain_errors():
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                self._path,
                dtype="auto" if quantized else self.dtype,
                device_map=self.device,
                output_loading_info=True,
                **self._options,
            )
            model, report = loaded
            if missing := report["missing_keys"]:  # transformers fills them in at random.
                raise ValueError(f"its files lack weights, such as {min(missing)}")
            if adapter := self._source.adapter:
                model = _with_adapter(model, adapter.folder, in_float32)
            if quantized:
                conversion.quantize(model, self._converted_folder())
            return checked_runner(model, partial(self._runner, model, spare), in_float32)

    def _runner(self, model: Any, spare_memory: int) -> Runner:
        if not self.packed:
            return PlainRunner(model)
        cache_bytes = min(max(spare_memory // 2, LEAST_CACHE_BYTES), CACHE_BYTES)
        return PackedRunner(model, repeatable=self.dtype == "int8", cache_bytes=cache_bytes)

    def _converted_folder(self) -> Path | None:
        """Only a commit says for certain that the weights are those converted before.

        Some adapters rewrite their base's weights, which must not then be kept as the base's.
        """
        if not self._source.is_from_hub or self._source.adapter:
            return None
        return Path(HF_ASSETS_CACHE, "aiag", self._source.name, self._source.revision, int8.FORMAT)

    def _number_type(self, settings: Settings) -> NumberType:
        on_cpu = self.device.type == "cpu"
        if settings.engine == "exact":
            if settings.dtype not in (None, "float32"):
                raise InputError(f"the exact engine runs in float32, not {settings.dtype}")
            return "float32"
        if settings.dtype == "int8" and not (on_cpu and int8.IS_AVAILABLE):
            raise InputError("int8 needs an x86 CPU with AVX2: choose another dtype")
        if settings.dtype:
            return settings.dtype
        if on_cpu:
            if self.parameters < INT8_FROM_PARAMETERS:
                return "float32"
            return "int8" if int8.IS_AVAILABLE else "bfloat16"  # float32 would not fit.
        old_gpu = self.device.type == "cuda" and not torch.cuda.is_bf16_supported(False)
        return "float16" if old_gpu else "bfloat16"

    def _spare_memory(self) -> int:
        """Return what the weights leave free, or refuse a model that the system would kill."""
        if self.dtype == "int8":
            needed = OVERHEAD * conversion.bytes_needed(self._skeleton)
        else:
            needed = OVERHEAD * self.parameters * BYTES_PER_WEIGHT[self.dtype]
        free = free_memory(self.device)
        if needed > free:
            fits = OVERHEAD * self.parameters * BYTES_PER_WEIGHT["bfloat16"] <= free
            advice = 'set dtype to "bfloat16"' if fits else "use a smaller or a hosted model"
            raise NoAnswerError(
                f"{self.name} needs about {needed / 1e9:.1f} GB of memory as {self.dtype}, and "
                f"{free / 1e9:.1f} GB is free: {advice}"
            )
        return int(free - needed)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            with _without_warnings():
                yield
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # Each file format and architecture fails in its own way.
            reason = str(error).strip().partition("\n")[0]
            is_from_hub = self._source.is_from_hub and not self._source.adapter
            kind = NoAnswerError if is_from_hub else InputError
            raise kind(f"cannot load {self.name} as a chat model: {reason}") from error


def _with_adapter(model: Any, folder: Path, in_float32: bool) -> Any:
    """Run it beside the base, as peft does. Merging would change tied weights in both places."""
    import peft

    with warnings.catch_warnings(action="ignore"):  # peft only warns of weights that are missing.
        adapted = peft.PeftModel.from_pretrained(model, folder)
        saved = peft.load_peft_weights(str(folder), "cpu")
    wanted = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if odd := {name for name in wanted.keys() ^ saved.keys() if name in wanted or "lora_" in name}:
        raise ValueError(f"the adapter does not fit its base, as at {min(odd)}")
    if not all(weight.isfinite().all() for weight in saved.values()):
        raise ValueError("the adapter's weights are not all numbers")
    if adapted.active_peft_config.alora_invocation_tokens:  # It needs peft's own generation loop.
        raise ValueError("an activated LoRA (aLoRA) is not supported")
    if not in_float32 and any(getattr(layer, "lora_variant", None) for layer in adapted.modules()):
        raise ValueError('a variant of LoRA, such as DoRA, needs dtype "float32"')
    return adapted.get_base_model().eval()


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The libraries warn of each retry and default. What matters of it is raised."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    # Its bar would fill a log, so it is for a terminal only, as the hub's bar for downloads is.
    hook = transformers.logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": None, "leave": False})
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
    in_use: int = psutil.Process().memory_info().rss
    return min(available, int(limit) - in_use) if limit.isdigit() else available


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"this machine, or this build of torch, has no device '{name}'") from None
