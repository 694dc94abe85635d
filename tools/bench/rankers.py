"""Tunes a task list with each ranker and seed, then times all the winners together."""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import geometric_mean, mean, median

import numpy as np

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import aligned, random_inputs
from tools.scripting.command import BIN, hone
from tools.scripting.library import Library

RANKERS = ("model", "prior", "random")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("folder", type=Path, help="for the logs; runs that finished there are not repeated")
    parser.add_argument("--task", default="", help="as for hone")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    given = [options.tasks, "--task", options.task, "--threads", 1]
    options.folder.mkdir(parents=True, exist_ok=True)

    libraries = {}
    for seed in range(options.seeds):
        for ranker in RANKERS:
            folder = options.folder / f"{ranker}-{seed}"
            if not folder.exists():
                log = folder.with_suffix(".db")
                log.unlink(missing_ok=True)
                run = hone(
                    "tune",
                    *given,
                    "--log",
                    log,
                    "--trials",
                    options.trials,
                    "--seed",
                    seed,
                    "--ranker",
                    ranker,
                )
                print(f"{ranker}, seed {seed}: {run['trials'] / run['seconds']:.1f} trials/s", flush=True)
                hone("compile", *given, "--log", log, "-o", folder)
            libraries[ranker, seed] = Library(folder)

    totals = dict.fromkeys(libraries, 0.0)
    for task in libraries["model", 0].manifest["tasks"]:
        inputs = random_inputs(task["inputs"])
        outputs = [aligned(np.zeros(each["shape"], each["dtype"])) for each in task["outputs"]]
        bound = {key: library.bind_task(task["index"], inputs, outputs) for key, library in libraries.items()}
        for key, samples in time_in_turns(bound, options.rounds, threads=1).items():
            totals[key] += task["weight"] * median(samples)
    means = {}
    for ranker in RANKERS:
        each = [totals[ranker, seed] for seed in range(options.seeds)]
        means[ranker] = geometric_mean(each)
        print(f"{ranker:>6}: {means[ranker]:.1f} ms, measured; by seed {[round(ms, 1) for ms in each]}")
    print(f"prior / model: {means['prior'] / means['model']:.3f}")
    print(f"random / prior: {means['random'] / means['prior']:.3f}")

    for unseen in RANKERS:
        pairs = [
            (f"model-{seed}.db", f"{unseen}-{(seed + 1) % options.seeds}.db") for seed in range(options.seeds)
        ]
        found = [
            json.loads(subprocess.check_output([BIN / "rank-correlation", *pair], cwd=options.folder))
            for pair in pairs
        ]
        figures = ", ".join(f"{name} {mean(each[name] for each in found):.2f}" for name in ("model", "prior"))
        print(f"rank correlation on unseen trials of another seed's '{unseen}' run: {figures}")


if __name__ == "__main__":
    main()
