"""Compiles the models that tools.bench.export_shipped gets, unedited, and compares them with ONNX Runtime."""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from ai_edge_litert.interpreter import OpResolverType

from tools.scripting.arrays import TOLERANCE, Array, random_inputs, relative_error
from tools.scripting.command import hone
from tools.scripting.language_model import OnnxDecoder, decoder_flags, greedy_tokens
from tools.scripting.library import Library
from tools.scripting.peers import Tensors, litert_interpreter, onnx_session

STEPS = 100
Compile = Callable[..., Library]
# Hone's outputs beside the peer's, for one run after another.
Runs = Iterator[tuple[Tensors, Tensors]]


def peer_of(model: Path) -> Callable[[Tensors], Tensors]:
    session = onnx_session(model)
    names = [each.name for each in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def noise(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def voice(samples: int) -> Array:
    """Bursts of a buzz with a gliding pitch, which a detector takes for speech now and then."""
    seconds = np.arange(samples) / 16000
    buzz = sum(np.sin(2 * np.pi * k * (120 * seconds + np.sin(9 * seconds))) / k for k in range(1, 20))
    return np.asarray(0.2 * buzz * np.maximum(np.sin(7 * seconds), 0) + 0.003 * noise(samples), np.float32)


def silero(compiled: Compile, model: Path) -> Runs:
    library = compiled(model, "--shape", "input=1x576", "--shape", "state=2x1x128", "--state", "stateN=state")
    peer, state = peer_of(model), np.zeros((2, 1, 128), np.float32)
    got, wanted = [], []
    for frame in voice(576 * STEPS).reshape(STEPS, 1, 576):
        inputs = {"input": frame, "sr": np.array(16000)}
        outputs = peer(inputs | {"state": state})
        state = outputs["stateN"]
        got.append(library.run_model(inputs)["output"])
        wanted.append(outputs["output"])
    yield {"output": np.stack(got)}, {"output": np.stack(wanted)}


def silero_sequence(compiled: Compile, model: Path) -> Runs:
    library, peer = compiled(model, "--dim", f"sequence_length=1..{STEPS}"), peer_of(model)
    for steps in (STEPS, 37):
        inputs = {
            "input": voice(576 * steps).reshape(steps, 576),
            "h": noise(1, 1, 128),
            "c": noise(1, 1, 128),
        }
        yield library.run_model(inputs), peer(inputs)


def whisper_encoder(compiled: Compile, model: Path) -> Runs:
    inputs = {"input_features": noise(1, 80, 3000)}
    yield compiled(model, "--shape", "1x80x3000").run_model(inputs), peer_of(model)(inputs)


def whisper_decoder(compiled: Compile, model: Path) -> Runs:
    """The first step makes the encoder's keys and values, which the caller then passes in each later one."""
    sizes = ["batch_size=1", "decoder_sequence_length=1..4", "encoder_sequence_length=1500"]
    sizes.append(f"past_decoder_sequence_length=0..{STEPS + 4}")
    state = "present.*.decoder.*=past_key_values.*.decoder.*"
    library, peer = compiled(model, *[f"--dim={each}" for each in sizes], "--state", state), peer_of(model)
    inputs = {
        "encoder_hidden_states": noise(1, 1500, 384),
        "input_ids": np.array([[50258, 50259, 50359, 50363]]),
    }
    inputs |= {
        f"past_key_values.{layer}.{side}.{kind}": np.zeros((1, 6, length, 64), np.float32)
        for layer in range(4)
        for side, length in (("decoder", 0), ("encoder", 1500))
        for kind in ("key", "value")
    }
    for step in range(STEPS):
        inputs["use_cache_branch"] = np.array([step > 0])
        wanted = peer(inputs)
        yield library.run_model(inputs), wanted
        inputs["input_ids"] = wanted["logits"][:, -1:].argmax(-1)
        kept = {name: x for name, x in wanted.items() if name != "logits" and x.size > 0}
        inputs |= {name.replace("present", "past_key_values"): x for name, x in kept.items()}


def yolo(compiled: Compile, model: Path) -> Runs:
    """Boxes whose scores are all but equal may swap, so they are compared in the order of their corners."""
    inputs = {"images": noise(1, 3, 640, 640) / 2 + 0.5}
    got, wanted = (each["output0"][0] for each in (compiled(model).run_model(inputs), peer_of(model)(inputs)))
    assert (wanted[:, 4] > 0).sum() > 10, "it detects too little to show anything"
    nearest = np.abs(got[None] - wanted[:, None]).sum(-1).argmin(-1)
    yield {"boxes": got[nearest], "scores": got[:, 4]}, {"boxes": wanted, "scores": wanted[:, 4]}


def minilm(compiled: Compile, model: Path) -> Runs:
    library, peer = (
        compiled(model, "--dim", "batch_size=1", "--dim", "sequence_length=1..128"),
        peer_of(model),
    )
    for length in (128, 50, 1):
        tokens = np.random.default_rng(0).integers(1000, 20000, (1, length))
        mask = np.asarray(np.arange(length)[None] <= 0.9 * length, np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
        yield library.run_model(inputs), peer(inputs)


def smollm2(compiled: Compile, model: Path) -> Runs:
    """Both get the tokens that ONNX Runtime picks."""
    library, peer = compiled(model, *decoder_flags(model, "1"), "--weights-file"), OnnxDecoder(model)
    for token in greedy_tokens(model, STEPS):
        yield library.run_model(peer.inputs_for(token)), {"logits": peer.step(token)}


def without_rounding(model: Path, folder: Path) -> Path:
    """A copy whose products of 4 bits do not round their data to bytes."""
    proto = onnx.load(model)
    for attribute in (each for node in proto.graph.node for each in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 0
    onnx.save(proto, folder / "exact.onnx")
    return folder / "exact.onnx"


def smollm2_in_floats(compiled: Compile, model: Path) -> Runs:
    with tempfile.TemporaryDirectory() as scratch:
        yield from smollm2(compiled, without_rounding(model, Path(scratch)))


def rounding_of_peer(model: Path) -> float:
    """Two runtimes that each round on their own differ by the root of 2 times what that does to one."""
    with tempfile.TemporaryDirectory() as scratch:
        rounded, exact = OnnxDecoder(model), OnnxDecoder(without_rounding(model, Path(scratch)))
    return math.sqrt(2) * max(
        relative_error(rounded.step(token), exact.step(token)) for token in greedy_tokens(model, STEPS)
    )


def piper(compiled: Compile, model: Path) -> Runs:
    library = compiled(model, "--dim", "batch_size=1", "--dim", "phonemes=1..48", "--capacity", "/Range=256")
    peer = peer_of(model)
    for length in (48, 21):
        phonemes = np.random.default_rng(0).integers(14, 60, (1, length)) * (np.arange(length) % 2)
        scales = np.array([0, 1, 0], np.float32)
        inputs = {"input": phonemes, "input_lengths": np.array([length]), "scales": scales}
        yield library.run_model(inputs), peer(inputs)


def tflite_lstm(compiled: Compile, model: Path) -> Runs:
    library = compiled(model)
    described = library.manifest["inputs"]
    interpreter = litert_interpreter(model, random_inputs(described), kernels=OpResolverType.BUILTIN_REF)
    for step in range(STEPS):
        (x,) = random_inputs(described, seed=step)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        wanted = {
            each["name"]: interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()
        }
        yield library.run_model({described[0]["name"]: x}), wanted


# With the error that each may have, as a share of an output's largest value. Where a model rounds its
# activations to bytes or halves, a last bit in one layer is a whole step in the next.
CHECKS: dict[str, tuple[Callable[[Compile, Path], Runs], float | Callable[[Path], float]]] = {
    "silero_vad.onnx": (silero, TOLERANCE),
    "silero_vad_sequence.onnx": (silero_sequence, TOLERANCE),
    "whisper/encoder_model.onnx": (whisper_encoder, TOLERANCE),
    "whisper/decoder_model_merged.onnx": (whisper_decoder, TOLERANCE),
    "yolo11n_nms.onnx": (yolo, TOLERANCE),
    "minilm.onnx": (minilm, TOLERANCE),
    "minilm_quantized.onnx": (minilm, 5e-2),
    "minilm_fused.onnx": (minilm, TOLERANCE),
    "minilm_fused_fp16.onnx": (minilm, 1e-2),
    "smollm2_optimum/model.onnx": (smollm2, TOLERANCE),
    "smollm2/model.onnx": (smollm2, TOLERANCE),
    "smollm2_q4/model.onnx": (smollm2, rounding_of_peer),
    "smollm2_q4/model.onnx in floats": (smollm2_in_floats, TOLERANCE),
    "piper.onnx": (piper, TOLERANCE),
    "tflm_lstm.tflite": (tflite_lstm, TOLERANCE),
    "tflm_lstm_int8.tflite": (tflite_lstm, 0),
}


def compile_into(folder: Path, model: Path, *flags: object) -> Library:
    hone("compile", model, *flags, "-o", folder)
    return Library(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="that hold the models")
    parser.add_argument("--only", default="*", help="a pattern for the models' names")
    options = parser.parse_args()
    failures = 0
    for name, (check, bound) in CHECKS.items():
        if not fnmatch(name, options.only):
            continue
        file = name.split()[0]
        model = next((each / file for each in options.folders if (each / file).exists()), Path(file))
        allowed = bound(model) if callable(bound) else bound
        began = time.monotonic()
        try:
            with tempfile.TemporaryDirectory() as scratch:
                runs = check(partial(compile_into, Path(scratch)), model)
                error = max(relative_error(x, wanted[key]) for got, wanted in runs for key, x in got.items())
            verdict = f"{error:.1e} of {allowed:.1e} allowed"
        except RuntimeError as fault:
            error, verdict = np.inf, str(fault)
        failures += error > allowed
        word = "FAILS" if error > allowed else "ok"
        print(f"{name:<36}{word:<7}{time.monotonic() - began:4.0f} s  {verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
