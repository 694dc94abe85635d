"""Times one frame of Silero VAD against ONNX Runtime, on one thread and in interleaved rounds.

What an empty call from Python costs is taken off both.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from tools.bench.models import empty_call_ms
from tools.bench.rounds import time_in_turns
from tools.bench.runtimes import RUNTIMES
from tools.scripting.arrays import random_inputs
from tools.scripting.command import hone, tuned_log
from tools.scripting.library import Library

FLAGS = ["--shape", "input=1x576", "--shape", "state=2x1x128", "--state", "stateN=state", "--threads", "1"]
PEER = "ONNX Runtime"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="silero_vad.onnx")
    parser.add_argument("--tune", metavar="TIME", default="1m", help="unless the log is there")
    parser.add_argument("--logs", type=Path, default=Path(), help="the folder that keeps the log")
    parser.set_defaults(peers=["onnxruntime"], threads=1)
    options = parser.parse_args()
    log = tuned_log(options.logs / f"silero-{options.tune}.db", options.model, *FLAGS, "--time", options.tune)
    (frame,) = random_inputs([{"shape": [1, 576], "dtype": "float32"}])
    rate, state = np.array(16000), np.zeros((2, 1, 128), np.float32)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        calls: dict[str, Callable[[], object]] = {}
        for build, flags in {"untuned": [], "tuned": ["--log", log]}.items():
            hone("compile", options.model, *FLAGS, *flags, "-o", scratch / build)
            calls[build] = Library(scratch / build).bind_model([frame, rate])
        calls[PEER] = RUNTIMES["onnxruntime"](options.model, [frame, state, rate], 1, scratch)[PEER][0]
        empty_ms = empty_call_ms(options, scratch)
        times = {
            key: [ms - empty_ms[key] for ms in each] for key, each in time_in_turns(calls, 21, 1, 30).items()
        }
    for key, each in times.items():
        share = median(a / b for a, b in zip(each, times[PEER], strict=True))
        print(f"{key:<14}{1e3 * median(each):>7.1f} us, measured; {share:.2f} of {PEER}'s")


if __name__ == "__main__":
    main()
