"""The commands of the stand-ins for hardware that we lack."""

import sys
from pathlib import Path

from tools.scripting.command import BIN

HERE = Path(__file__).parent
OLD_ADBD = [sys.executable, HERE / "stand_in_adbd.py"]
STAND_IN = [sys.executable, HERE / "stand_in_runner.py", BIN / "hone-runner"]


def runners_of(agent):
    return [
        int(pid)
        for file in Path(f"/proc/{agent.process.pid}/task").glob("*/children")
        for pid in file.read_text().split()
    ]
