"""Downloads a small chat model and writes it as GGUF for llama-server: `convert.py OUT`.

It runs in an environment of its own, made from requirements/model.txt.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy the weights' type, bfloat16
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def read_json(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config, tokenizer):
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves each head's halves
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = np.float16 if weights.ndim > 1 else np.float32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(kind))


if __name__ == "__main__":
    config, writer = read_json("config.json"), gguf.GGUFWriter(sys.argv[1], "llama")
    add_shape(writer, config)
    add_tokenizer(writer, config, read_json("tokenizer.json"))
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
