"""Tunes and compiles models for Ethos-U, and compares each result with Vela run by hand. All is estimated."""

import argparse
import tempfile
from pathlib import Path

from tools.scripting.command import RefusalError, hone
from tools.scripting.vela import differences, run_vela


def check(model: Path, target: str, sram_bytes: int, scratch: Path) -> bool:
    flags = [model, "--target", target, "--log", scratch / "t.db"]
    by_hand = ["--accelerator-config", target]
    if sram_bytes:
        flags += ["--sram", sram_bytes]
        by_hand += ["--arena-cache-size", str(sram_bytes)]
    try:
        trials = hone("tune", *flags)["trials"]
    except RefusalError as refusal:
        print(f"{model.name} on {target}: {refusal}")
        return True
    ours = hone("compile", *flags, "--require-tuned", "-o", scratch / "out")
    usual = run_vela(model, by_hand)
    limit = sram_bytes or usual.sram_bytes
    faults = differences(model, ours)
    if ours["sram_bytes"] > limit or (usual.sram_bytes <= limit and ours["cycles"] > usual.cycles):
        faults.append("worse than the defaults")
    print(
        f"{model.name:<36}{target:<15}{trials:>3} trials, cycles {usual.cycles:>8} -> {ours['cycles']:>8} "
        f"({usual.cycles / ours['cycles']:.4f}x), SRAM {usual.sram_bytes:>7} -> {ours['sram_bytes']:>7}, "
        f"{ours['memory_mode']}: {', '.join(faults) or 'agrees'}",
        flush=True,
    )
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--targets", nargs="+", default=["ethos-u55-128", "ethos-u65-256"])
    parser.add_argument("--sram", type=int, default=0, metavar="BYTES")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = [
            check(model, target, options.sram, Path(scratch))
            for model in options.models
            for target in options.targets
        ]
    raise SystemExit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
