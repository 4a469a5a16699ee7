"""llama.cpp's server on loopback, running SmolLM2. The program and the converted model are cached."""

import json
import os
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import gguf
import numpy
import safetensors
from huggingface_hub import hf_hub_download

from tests.support.captured import eventually
from tests.support.programs import free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 256
_VERSION = "9222"
CACHE = Path(os.environ.get("WHYSTOP_CACHE", Path.home() / ".cache" / "whystop"))


@contextmanager
def llama_server(context=CONTEXT):
    """Yields the base URL, once the model is loaded."""
    port = free_port()
    command = [
        server_program(),
        "--model",
        model_file(),
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--offline",
        "--no-webui",
    ]
    command += ["--ctx-size", context, "--parallel", 1, "--threads", 1, "--log-disable"]
    with subprocess.Popen([str(part) for part in command]) as server:
        try:
            eventually(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"), 120)
            assert server.poll() is None, "llama-server did not start"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def server_program():
    return conda_program("llama.cpp", _VERSION, "llama-server")


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=10):
            return True
    except OSError:
        return False


def conda_program(package, version, name):
    prefix = CACHE / f"{package}-{version}"
    if not (prefix / "bin" / name).exists():
        options = ["--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, f"{package}={version}=cpu*"], check=True)
    return prefix / "bin" / name


def model_file():
    path = CACHE / "SmolLM2-135M-Instruct.gguf"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        writer = gguf.GGUFWriter(partial, "llama")
        config = _json("config.json")
        _add_shape(writer, config)
        _add_tokenizer(writer, config)
        _add_weights(writer, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(path)
    return path


def _bytes(name):
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def _json(name):
    return json.loads(_bytes(name))


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, config):
    tokenizer = _json("tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in safetensors.deserialize(_bytes("model.safetensors")):
        # bfloat16 is the upper half of a float32.
        bits = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16
        weights = bits.view(numpy.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, and Transformers the two halves of each head.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype(numpy.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
