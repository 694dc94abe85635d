"""A decoder with a key-value cache, a token at a time: the flags that compile it, and its peer."""

from pathlib import Path

import numpy as np
import onnx

from tools.scripting.arrays import Array
from tools.scripting.peers import Tensors, onnx_session

CONTEXT = 256
HEAD_SIZE = 64  # For a file that leaves it open.
PROMPT = (6403, 1980, 253, 655, 28, 665, 436)  # "Once upon a time, there was" for SmolLM2.


def decoder_flags(model: Path, tokens: str, context: int = CONTEXT) -> list[str]:
    sizes = {
        "batch_size": "1",
        "sequence_length": tokens,
        "past_sequence_length": f"0..{context}",
        "total_sequence_length": f"1..{context}",
        "kv_cache_dim": str(HEAD_SIZE),
    }
    inputs = onnx.load(model, load_external_data=False).graph.input
    names = {dim.dim_param for each in inputs for dim in each.type.tensor_type.shape.dim}
    dims = [f"--dim={name}={size}" for name, size in sizes.items() if name in names]
    return [*dims, "--state", "present.*=past_key_values.*"]


class OnnxDecoder:
    def __init__(self, model: Path, threads: int = 1) -> None:
        self.session = onnx_session(model, threads)
        self._cache = {
            each.name: np.zeros((1, each.shape[1], 0, HEAD_SIZE), np.float32)
            for each in self.session.get_inputs()
            if each.name.startswith("past")
        }
        self.length = 0

    def inputs_for(self, token: int) -> Tensors:
        """All but the cache."""
        inputs = {"input_ids": np.array([[token]]), "attention_mask": np.ones((1, self.length + 1), np.int64)}
        has_positions = any(each.name == "position_ids" for each in self.session.get_inputs())
        return inputs | ({"position_ids": np.array([[self.length]])} if has_positions else {})

    def step(self, token: int) -> Array:
        names = [name.replace("past_key_values", "present") for name in self._cache]
        logits, *cache = self.session.run(["logits", *names], self.inputs_for(token) | self._cache)
        self._cache = dict(zip(self._cache, cache, strict=True))
        self.length += 1
        return np.asarray(logits)


def greedy_tokens(model: Path, count: int) -> list[int]:
    """The prompt, and what ONNX Runtime makes of it."""
    decoder, tokens = OnnxDecoder(model), list(PROMPT)
    while len(tokens) < count:
        logits = decoder.step(tokens[decoder.length])
        if decoder.length == len(tokens):
            tokens.append(int(logits.argmax()))
    return tokens
