"""Runs Vela by hand, and reads its files with none of Hone's code."""

import csv
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

VELA = Path(sys.executable).with_name("vela")


@dataclass
class ByHand:
    deployable: bytes
    cycles: int
    sram_bytes: int
    cpu_outputs: list[str]  # Of the operators that the deployable model leaves to the CPU.


def run_vela(model: Path, flags: list[str]) -> ByHand:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([VELA, model, *flags, "--output-dir", folder], check=True, capture_output=True)
        deployable = next(Path(folder).glob("*_vela.tflite")).read_bytes()
        summary = next(csv.DictReader(next(Path(folder).glob("*_summary_*.csv")).read_text().splitlines()))
    compiled = schema.ModelT.InitFromPackedBuf(deployable, 0)
    graph = compiled.subgraphs[0]
    return ByHand(
        deployable,
        int(float(summary["cycles_total"])),
        round(1024 * (float(summary["sram_memory_used"]) + float(summary["on_chip_flash_memory_used"]))),
        [
            graph.tensors[op.outputs[0]].name.decode()
            for op in graph.operators
            if compiled.operatorCodes[op.opcodeIndex].customCode != b"ethos-u"
        ],
    )


def differences(model: Path, compiled: dict[str, Any]) -> list[str]:
    """Between what `hone compile` said and wrote, and Vela with the same flags."""
    theirs = run_vela(model, compiled["vela_flags"])
    on_cpu = [each["name"] for each in compiled["offloads"]["operators"] if each["target"] == "cpu"]
    checks = {
        "cycles": compiled["cycles"] == theirs.cycles,
        "SRAM": compiled["sram_bytes"] == theirs.sram_bytes,
        "placement": sorted(on_cpu) == sorted(theirs.cpu_outputs),
        "file": Path(compiled["file"]).read_bytes() == theirs.deployable,
    }
    return [what for what, agrees in checks.items() if not agrees]
