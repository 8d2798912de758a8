"""Convert a SmolLM2 checkpoint for llama-server: `python tests/gguf_file.py MODEL OUT.gguf`."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize


def convert(model, out):
    def read(name):
        return Path(hf_hub_download(model, name)).read_bytes()

    config = json.loads(read("config.json"))
    writer = gguf.GGUFWriter(out, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, json.loads(read("tokenizer.json")), config)
    writer.add_chat_template(json.loads(read("tokenizer_config.json"))["chat_template"])
    _add_weights(writer, read("model.safetensors"), config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    for add, key in {
        writer.add_block_count: "num_hidden_layers",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }.items():
        add(config[key])


def _add_vocabulary(writer, tokenizer, config):
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    kinds = {added["content"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer, data, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    # The rotation pairs row i of a head with row i + head/2; llama.cpp pairs neighbours.
    paired = np.array([row // 2 + row % 2 * head // 2 for row in range(head)])
    for name, tensor in deserialize(data):
        if tensor["dtype"] != "BF16":
            raise ValueError(f"{name} is {tensor['dtype']}, not BF16")
        # A bfloat16 is the upper half of a float32.
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weight = bits.view(np.float32).reshape(tensor["shape"])
        if ".q_proj." in name or ".k_proj." in name:
            weight = np.vstack([rows[paired] for rows in np.split(weight, len(weight) // head)])
        stored = weight.astype(np.float16) if weight.ndim > 1 else weight
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)


if __name__ == "__main__":
    convert(*sys.argv[1:])
