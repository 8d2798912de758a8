"""Real architectures with random weights, small enough to build in a test."""

import copy
from functools import cache

import torch
import transformers
from small_model import SMALL_MODEL

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
}


@cache
def _tokenizer():
    return transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)


def save_tiny(folder, architecture="qwen2", template=..., **config):
    """Save a model with SmolLM2's tokenizer, and its chat template unless another is given."""
    tokenizer = copy.copy(_tokenizer())
    if template is not ...:
        tokenizer.chat_template = template
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    settings = transformers.AutoConfig.for_model(architecture, **(SIZES | ids | config))
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(settings, attn_implementation="eager")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval()


def save_tiny_judge(folder, architecture="qwen2", **config):
    """One that gives Yes, No, True and False enough probability for a choice to be usable."""
    model = save_tiny(folder, architecture, **config)
    labels = _tokenizer().convert_tokens_to_ids(["Yes", "No", "True", "False"])
    model.get_input_embeddings().weight.data[:, 0] = 100  # It outlasts the layers.
    model.get_output_embeddings().weight.data[labels, 0] += 3
    model.save_pretrained(folder)
    return model
