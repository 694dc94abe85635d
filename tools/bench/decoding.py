"""Times a language model's tokens against ONNX Runtime and llama.cpp, in interleaved rounds.

Each makes 128 tokens from an empty cache, and nothing is sampled.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from onnxruntime import OrtValue

from tools.bench.rounds import SECONDS_FOR_THREADS_TO_SLEEP
from tools.scripting.command import hone, tuned_log
from tools.scripting.language_model import CONTEXT, HEAD_SIZE, PROMPT, decoder_flags
from tools.scripting.library import Library
from tools.scripting.peers import onnx_session

TOKENS = 128
# Gives the ms of one token.
Contender = Callable[[], float]


def timed(step: Callable[[int], object], reset: Callable[[], None] = lambda: None) -> Contender:
    def run() -> float:
        reset()
        step(1)  # As llama-bench warms up.
        reset()
        start = time.perf_counter()
        for length in range(1, TOKENS + 1):
            step(length)
        return 1e3 * (time.perf_counter() - start) / TOKENS

    return run


def with_hone(folder: Path) -> Contender:
    library = Library(folder)
    inputs = [np.array([[PROMPT[0]]]), np.ones((1, CONTEXT), np.int64)]
    run = library.bind_model(inputs)

    def step(length: int) -> None:
        library.set_size("total_sequence_length", length)
        run()

    return timed(step, library.reset)


def with_onnx_runtime(model: Path, threads: int) -> Contender:
    """As its GenAI library runs it: the past and the present are one bound buffer."""
    session = onnx_session(model, threads)
    binding = session.io_binding()
    for each in session.get_inputs():
        if each.name.startswith("past"):
            cache = OrtValue.ortvalue_from_numpy(np.zeros((1, each.shape[1], CONTEXT, HEAD_SIZE), np.float32))
            binding.bind_ortvalue_input(each.name, cache)
            binding.bind_ortvalue_output(each.name.replace("past_key_values", "present"), cache)
    binding.bind_cpu_input("input_ids", token := np.array([[PROMPT[0]]]))
    logits = np.zeros((*token.shape, session.get_outputs()[0].shape[-1]), np.float32)
    binding.bind_ortvalue_output("logits", OrtValue.ortvalue_from_numpy(logits))
    mask = np.ones((1, CONTEXT), np.int64)

    def step(length: int) -> object:
        binding.bind_cpu_input("attention_mask", mask[:, :length])
        session.run_with_iobinding(binding)
        return token, logits  # They must outlive the binding.

    return timed(step)


def with_llama(program: Path, model: Path, threads: int, flash_attention: int) -> Contender:
    flags = ["-m", model, "-p", 0, "-n", TOKENS, "-t", threads, "-r", 1, "-fa", flash_attention, "-o", "json"]

    def run() -> float:
        printed = subprocess.check_output([program, *map(str, flags)], stderr=subprocess.DEVNULL)
        return 1e3 / float(json.loads(printed)[0]["avg_ts"])

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="as ONNX Runtime GenAI's builder writes it")
    parser.add_argument("--gguf", nargs="*", type=Path, default=[], help="the same model for llama.cpp")
    parser.add_argument("--llama-bench", type=Path, default=Path("llama-bench"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tune", metavar="TIME", help="unless the log is there")
    parser.add_argument("--logs", type=Path, default=Path(), help="the folder that keeps the log")
    options = parser.parse_args()
    flags = [options.model, *decoder_flags(options.model, "1"), "--threads", options.threads]
    with tempfile.TemporaryDirectory() as scratch:
        logs: dict[str, list[object]] = {"Hone, untuned": []}
        if options.tune:
            log = options.logs / f"{options.model.parent.name}-{options.threads}-{options.tune}.db"
            logs["Hone, tuned"] = ["--log", tuned_log(log, *flags, "--time", options.tune)]
        contenders = {}
        for name, log_flags in logs.items():
            hone("compile", *flags, *log_flags, "--weights-file", "-o", Path(scratch) / name)
            contenders[name] = with_hone(Path(scratch) / name)
        contenders["ONNX Runtime"] = with_onnx_runtime(options.model, options.threads)
        for gguf in options.gguf:
            for fa in (0, 1):
                contenders[f"llama.cpp {gguf.stem} -fa {fa}"] = with_llama(
                    options.llama_bench, gguf, options.threads, fa
                )
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(options.rounds):
            for name, contender in contenders.items():
                time.sleep(SECONDS_FOR_THREADS_TO_SLEEP)
                times[name].append(contender())
    own = times[list(logs)[-1]]
    print(f"{'measured':<40}ms a token  against {list(logs)[-1]}")
    for name, each in times.items():
        print(
            f"{name:<40}{median(each):>10.2f}{median(a / b for a, b in zip(each, own, strict=True)):>8.2f}x"
        )


if __name__ == "__main__":
    main()
