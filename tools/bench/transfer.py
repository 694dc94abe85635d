"""Whether a log from one model halves the trials that a related one needs."""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import random_inputs
from tools.scripting.command import hone, tuned_log
from tools.scripting.library import Library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=Path)
    parser.add_argument("related", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the first model's log")
    parser.add_argument("--first-trials", type=int, default=400)
    parser.add_argument("--trials", type=int, default=160)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    threads = ["--threads", options.threads]
    first_log = tuned_log(
        options.folder / f"{options.first.stem}-{options.threads}-{options.first_trials}.db",
        options.first,
        *threads,
        "--trials",
        options.first_trials,
    )
    keys = [
        {task["key"] for task in hone("tasks", each)["tasks"]} for each in (options.first, options.related)
    ]
    print(f"{len(keys[0] & keys[1])} of the related model's {len(keys[1])} tasks are in the first.")

    half = options.trials // 2
    plans = [("alone", 0), ("alone", half), ("alone", options.trials), ("with the log", half)]
    calls = {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.seeds):
            for number, (start, trials) in enumerate(plans):
                log = Path(scratch, f"{seed}-{number}.db")
                if start != "alone":
                    shutil.copy(first_log, log)
                hone("tune", options.related, *threads, "--log", log, "--trials", trials, "--seed", seed)
                hone("compile", options.related, "--log", log, "-o", log.with_suffix(""))
                library = Library(log.with_suffix(""))
                calls[start, trials, seed] = library.bind_model(random_inputs(library.manifest["inputs"]))
        times = time_in_turns(calls, 101, options.threads)
    for start, trials in plans:
        each = [median(times[start, trials, seed]) for seed in range(options.seeds)]
        print(
            f"{start:<13}{trials:>5} trials: {geometric_mean(each):.4f} ms measured, "
            f"from {min(each):.4f} to {max(each):.4f}"
        )


if __name__ == "__main__":
    main()
