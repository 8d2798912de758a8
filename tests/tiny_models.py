"""Real architectures with random weights, small enough to build in a test."""

import torch
import transformers

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
}


def save_tiny(folder, architecture="qwen2", template=..., **config):
    """Save a model with SmolLM2's tokenizer, and its chat template unless another is given."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    if template is not ...:
        tokenizer.chat_template = template
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    settings = transformers.AutoConfig.for_model(architecture, **(SIZES | ids | config))
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(settings, attn_implementation="eager")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval()
