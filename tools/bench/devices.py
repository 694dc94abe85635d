"""Measures what gRPC adds to a trial, what crosses the wire, and how trials scale with slow devices."""

import argparse
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, ROOT, hone
from tools.scripting.link import Link


def trials_on(count: int, options: argparse.Namespace, folder: Path) -> int:
    """The slow devices are simulated, by the tests' stand-in."""
    slow = [
        sys.executable,
        ROOT / "tests/support/stand_in_runner.py",
        BIN / "hone-runner",
        "--delay",
        options.delay,
    ]
    with ExitStack() as stack:
        devices = [
            f"--device={stack.enter_context(running_agent(folder, '--', *slow)).address}"
            for _ in range(count)
        ]
        flags = ["--log", folder / f"{count}.db", "--threads", 1, "--no-cache", "--time", options.time]
        return int(hone("tune", ROOT / "examples/layers.hone", *devices, *flags)["trials"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="a task list or model with large tensors")
    parser.add_argument(
        "--delay", type=float, default=1, help="the seconds that a slow device takes for a trial"
    )
    parser.add_argument("--time", default="60s", help="of each run on slow devices")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with running_agent(folder) as agent:
            added_ms = float(subprocess.check_output([BIN / "trial-overhead", BIN, agent.address]))
            print(f"gRPC on loopback adds {added_ms:.2f} ms to a trial, measured")
            link = Link(agent.port)
            hone("tune", options.tasks, "--device", link.address, "--log", folder / "wire.db", "--trials", 50)
        largest = max(task.get("bytes", 0) for task in hone("tasks", options.tasks)["tasks"])
        print(f"50 trials and their set-up put {link.bytes_carried / 1e6:.2f} MB on the wire")
        print(f"the largest task's tensors take {largest / 1e6:.0f} MB")
        one, four = (trials_on(count, options, folder) for count in (1, 4))
        print(f"simulated slow devices: {one} trials on one, {four} on four, {four / one:.2f}x")


if __name__ == "__main__":
    main()
