"""Starts hone-agent on loopback."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.scripting.command import BIN

EMULATORS = {"arm64": ("qemu-aarch64", "aarch64-linux-gnu"), "armv7": ("qemu-arm", "arm-linux-gnueabihf")}


def emulated_runner(target: str) -> list[object]:
    emulator, triple = EMULATORS[target]
    return [emulator, "-L", f"/usr/{triple}", BIN / "runners" / target / "hone-runner"]


@dataclass
class Agent:
    process: subprocess.Popen[str]
    address: str

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])


@contextmanager
def running_agent(
    folder: Path, *flags: object, port: int = 0, program: Sequence[object] = (BIN / "hone-agent",)
) -> Iterator[Agent]:
    command = [*program, "--listen", f"127.0.0.1:{port}", "--folder", folder, *flags]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            address = process.stdout.readline().strip()
            if not address:
                raise RuntimeError("the agent did not start")
            yield Agent(process, address)
        finally:
            process.terminate()
