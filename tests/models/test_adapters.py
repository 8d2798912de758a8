"""LoRA adapters against peft's own forward pass."""

import peft
import pytest
import torch
from tiny_models import save_tiny
from transformers import AutoModelForCausalLM

from aiag import LM, InputError
from aiag.models.local import int8
from aiag.models.local.checkpoint import Checkpoint
from aiag.models.local.source import locate

pytestmark = pytest.mark.model

TOKENS = list(range(100, 120))
ON_TIED_WEIGHTS = [
    {"target_modules": ["embed_tokens"]},
    {"target_modules": ["lm_head", "q_proj"]},
    {"target_modules": ["embed_tokens", "v_proj"], "ensure_weight_tying": True},
    {"target_modules": ["v_proj"], "modules_to_save": ["embed_tokens"]},
]
IN_FLOAT32_ONLY = [
    {"target_modules": ["embed_tokens", "v_proj"], "use_dora": True},
    {"target_modules": ["v_proj"], "trainable_token_indices": [105, 119]},
    {"target_modules": ["v_proj"], "layer_replication": [(0, 2), (1, 2)]},
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    save_tiny(folder, "llama", tie_word_embeddings=True, initializer_range=0.05)
    return folder


def save_adapter(base, folder, **options):
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="CAUSAL_LM", **options)
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    for weight in filter(lambda weight: weight.requires_grad, model.parameters()):
        weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("options", "dtype"),
    [(options, "float32") for options in ON_TIED_WEIGHTS + IN_FLOAT32_ONLY]
    + [(options, "int8") for options in ON_TIED_WEIGHTS if int8.IS_AVAILABLE],
    ids=str,
)
@torch.no_grad()
def test_an_adapter_gives_the_logits_of_peft(base, tmp_path, options, dtype):
    save_adapter(base, tmp_path, **options)
    plain = AutoModelForCausalLM.from_pretrained(base)
    without = plain(torch.tensor([TOKENS])).logits[0, -1]
    expected = peft.PeftModel.from_pretrained(plain, tmp_path)(torch.tensor([TOKENS])).logits[0, -1]
    settings = LM(tmp_path, device="cpu", dtype=dtype).settings
    found = Checkpoint(settings, locate(str(tmp_path), None)).load().logits([TOKENS])[0]
    tolerance = 1e-4 if dtype == "float32" else 0.1
    assert (found - expected).norm() < tolerance * (without - expected).norm()


def test_an_activated_lora_is_refused_by_name(base, tmp_path):
    save_adapter(base, tmp_path, target_modules=["v_proj"], alora_invocation_tokens=[110])
    with pytest.raises(InputError, match="aLoRA"):
        LM(tmp_path).write("Well?")
