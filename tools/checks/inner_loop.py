"""Counts the spills in the hottest loop of an Arm64 library, and has llvm-mca estimate its rate."""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ITERATIONS = 200
MULTIPLY_ADD = r"^(fmla|[su]dot)\s+v\d+\.(4s|8h)"


@dataclass
class InnerLoop:
    multiply_adds: int
    by_lane: int
    stack_accesses: int
    multiply_adds_per_cycle: float


def inner_loops(library: Path) -> list[list[str]]:
    """Each stretch of code from a target to the branch back to it, with no other branch inside."""
    listing = subprocess.check_output(["llvm-objdump-22", "-d", "--no-show-raw-insn", library], text=True)
    code = [(int(place, 16), text) for place, text in re.findall(r"(?m)^ *([0-9a-f]+):\s+([^/\n]*)", listing)]
    loops, start = [], 0
    for end, (place, text) in enumerate(code):
        if branch := re.match(r"(?:b(?:\.\w+)?|[ct]bn?z)\s.*?0x([0-9a-f]+) <", text):
            target = int(branch[1], 16)
            if code[start][0] <= target < place:
                loops.append([each for where, each in code[start:end] if where >= target] + ["b.ne ."])
            start = end + 1
    return loops


def hottest_loop(library: Path, cpu: str = "neoverse-n1") -> InnerLoop:
    def count(pattern: str, loop: list[str]) -> int:
        return sum(re.search(pattern, line) is not None for line in loop)

    loop = max(inner_loops(library), key=lambda each: count(MULTIPLY_ADD, each))
    flags = ["-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(["llvm-mca-22", *flags], input="\n".join(loop), text=True)
    cycles = int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS
    multiply_adds = count(MULTIPLY_ADD, loop)
    return InnerLoop(
        multiply_adds, count(r"^(fmla|[su]dot).*\[", loop), count(r"\bsp\b", loop), multiply_adds / cycles
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--cpu", default="neoverse-n1")
    options = parser.parse_args()
    print(hottest_loop(options.library, options.cpu), "(estimated)")
