"""SmolLM2 on NumPy alone, so that the first demo needs no torch. It decodes greedily."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"  # as in its chat template


class SmallModel:
    def __init__(self) -> None:
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        folder = Path(snapshot_download(MODEL, allow_patterns=files))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._config = json.loads((folder / "config.json").read_bytes())
        # NumPy has no bfloat16, which is the upper half of a float32.
        self._weights = {
            name.removeprefix("model.").removesuffix(".weight"): (
                (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16)
                .view("<f4")
                .reshape(tensor["shape"])
            )
            for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes())
        }

    def encode(self, messages: list[dict[str, str]]) -> list[int]:
        messages = [{"role": "system", "content": _SYSTEM}, *messages]
        turns = "".join(f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in messages)
        return self.tokenizer.encode(f"{turns}<|im_start|>assistant\n").ids

    def continuation(self, tokens: list[int]) -> Iterator[int]:
        """Each next token, until the model ends its turn."""
        weights, seen, start = self._weights, {}, 0
        while True:
            state = weights["embed_tokens"][tokens]
            for layer in (f"layers.{n}" for n in range(self._config["num_hidden_layers"])):
                state = state + self._attend(
                    layer, self._norm(state, f"{layer}.input_layernorm"), start, seen
                )
                normed = self._norm(state, f"{layer}.post_attention_layernorm")
                gate, up = (normed @ weights[f"{layer}.mlp.{name}_proj"].T for name in ("gate", "up"))
                state = (
                    state + (gate * (1 + np.tanh(gate / 2)) / 2 * up) @ weights[f"{layer}.mlp.down_proj"].T
                )
            start += len(tokens)
            tokens = [int((weights["embed_tokens"] @ self._norm(state[-1], "norm")).argmax())]
            if tokens[0] == self._config["eos_token_id"]:
                return
            yield tokens[0]

    def _norm(self, state: np.ndarray, name: str) -> np.ndarray:
        size = np.sqrt((state * state).mean(-1, keepdims=True) + self._config["rms_norm_eps"])
        return state / size * self._weights[name]

    def _attend(self, layer: str, state: np.ndarray, start: int, seen: dict[str, np.ndarray]) -> np.ndarray:
        """`seen` keeps each layer's keys and values from step to step."""
        length, width = len(state), self._config["hidden_size"] // self._config["num_attention_heads"]
        queries, keys, values = (
            (state @ self._weights[f"{layer}.self_attn.{name}_proj"].T)
            .reshape(length, -1, width)
            .swapaxes(0, 1)
            for name in "qkv"
        )
        places = np.arange(start, start + length)
        angles = np.outer(places, self._config["rope_theta"] ** (-np.arange(0, width, 2) / width)).astype(
            "f4"
        )
        past = np.stack([_rotated(keys, angles), values])
        past = seen[layer] = np.concatenate([seen[layer], past], 2) if layer in seen else past
        keys, values = past.repeat(len(queries) // len(keys), 1)
        scores = _rotated(queries, angles) @ keys.swapaxes(1, 2) / width**0.5
        scores[:, places[:, None] < np.arange(start + length)] = -np.inf
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True)) @ values
        return mixed.swapaxes(0, 1).reshape(length, -1) @ self._weights[f"{layer}.self_attn.o_proj"].T


def _rotated(heads: np.ndarray, angles: np.ndarray) -> np.ndarray:
    first, second = np.split(heads, 2, -1)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
