"""Ethos-U, through the real Vela."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.npu_models import write_extremes, write_with_gather
from tools.scripting.command import BIN, hone
from tools.scripting.onnx_writer import write_onnx
from tools.scripting.servers import write_wrapper
from tools.scripting.tflite_writer import TfliteWriter
from tools.scripting.vela import VELA, differences, run_vela

U55 = ["--target", "ethos-u55-128"]


@pytest.mark.parametrize("name", ["picked", 'a "name",1,2\nof two lines'])
def test_a_refused_operator_is_on_the_cpu_with_velas_reason(name, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    model = write_with_gather(name=name)
    compiled = hone("compile", model, *U55, "-o", "out", "--dump-offloads", "report.txt")
    offloads = compiled["offloads"]
    assert [(each["target"], each["task"]) for each in offloads["operators"]] == [
        ("ethos-u", 1),
        ("ethos-u", 1),
        ("cpu", None),
        (None, None),
        ("ethos-u", 2),
    ]
    assert offloads["operators"][2]["reason"] == "Unsupported opType"
    assert (offloads["total"], offloads["by_target"], offloads["folded"]) == (5, {"cpu": 1, "ethos-u": 3}, 1)
    assert (offloads["crossings"], offloads["crossing_bytes"]) == (4, 2 * 48 * 48 * 16 + 2 * 12 * 12 * 16)
    assert sum(each.get("cycles", 0) for each in offloads["operators"]) == compiled["cycles"]
    assert (compiled["basis"], compiled["untuned"]) == ("estimated", 1)
    assert differences(model, compiled) == []
    assert Path("report.txt").read_text().startswith("5 operators: 1 on cpu, 3 on ethos-u, 1 folded")
    assert hone("tasks", model, *U55)["offloads"] == offloads


def test_the_best_within_the_budget_is_reused_also_from_an_export(refused):
    model = write_with_gather()
    least = int(
        re.search(
            r"--sram (\d+)", refused("tune", model, *U55, "--log", "t.db", "--sram", 999, "--trials", 3)
        )[1]
    )
    assert refused("compile", model, *U55, "--sram", least - 1, "-o", "out").endswith(f"--sram {least}")

    budget = 100_000
    tuned = hone("tune", model, *U55, "--log", "t.db", "--sram", budget, "--trials", 5)
    assert (tuned["trials"], tuned["basis"]) == (5, "estimated")
    front = [(each["sram_bytes"], -each["cycles"]) for each in tuned["front"]]
    assert [sorted(set(column)) for column in zip(*front, strict=True)] == list(
        map(list, zip(*front, strict=True))
    )

    assert hone("tune", model, *U55, "--log", "t.db", "--retime")["sram_limit_bytes"] == budget
    hone("log", "export", "t.db", "--best-only", "-o", "best.jsonl")
    compiled = hone("compile", model, "--log", "best.jsonl", "--require-tuned", "-o", "out")
    assert differences(model, compiled) == []
    assert compiled["cycles"] == tuned["best"]["cycles"]
    assert compiled["sram_bytes"] <= budget
    assert (
        compiled["cycles"]
        <= run_vela(model, ["--accelerator-config", U55[1], f"--arena-cache-size={budget}"]).cycles
    )
    assert hone("compile", model, "--log", "t.db", "--sram", least, "-o", "out")["sram_bytes"] == least
    assert "Deep_Embedded" in refused(
        "compile", model, "--log", "t.db", "-o", "out", "--system-config", "Ethos_U55_Deep_Embedded"
    )
    assert "for an NPU" in refused("bench", "out")
    hone("report", "t.db", "-o", "report.html")
    assert "Time against SRAM" in Path("report.html").read_text()


def test_work_pushed_to_the_cpu_is_no_gain(tmp_path):
    """This Vela gives up on convolutions when it is asked for the least memory."""
    script = 'case "$*" in *Size*) exec "$0" "$@" --ignore-ops CONV_2D;; *) exec "$0" "$@";; esac'
    write_wrapper(tmp_path / "vela", ["sh", "-c", script, VELA])
    tuned = hone("tune", write_extremes(), *U55, "--log", "t.db", "--trials", 1, "--vela", "./vela")
    trial = hone("log", "export", "t.db")["lines"][-1]
    assert trial["details"]["cpu_operators"] == 1
    assert trial["details"]["cycles"] < tuned["best"]["cycles"] == tuned["default"]["cycles"]


def test_a_boards_times_replace_the_estimates(refused):
    model = write_extremes(alone=True)
    board = ["--delegate", BIN / "libstand-in-delegate.so", "--python", sys.executable, "--trials", 2]
    tuned = hone("tune", model, *U55, "--log", "t.db", *board, "--delegate-option", "delay_ms=3")
    assert tuned["basis"] == "measured"
    assert tuned["best_ms"] > 2
    times = {each["basis"]: each["tasks"][0]["best_ms"] for each in hone("log", "show", "t.db")["settings"]}
    assert times["estimated"] < 1 < times["measured"]
    assert hone("compile", model, "--log", "t.db", "-o", "out")["tuned"] == 1
    assert "differ from the CPU's" in refused(
        "tune", model, *U55, "--log", "u.db", *board, "--delegate-option", "fault=wrong", status=1
    )


def test_bad_input_is_refused_before_a_log_is_made(refused):
    writer = TfliteWriter()
    Path("float.tflite").write_bytes(writer.finish([writer.operator("NEG", [writer.input([4])], [4])]))
    write_onnx("m.onnx", "(float[4] x) => (y) { y = Neg (x) }")
    model = write_extremes()
    hone("compile", model, *U55, "-o", "out")
    assert json.loads(Path("out/manifest.json").read_text())["model"] == "model_vela.tflite"
    for arguments, cause in [
        (["float.tflite", *U55], "quantize it"),
        (["m.onnx", *U55], "only .tflite"),
        (["m.onnx", "--target", "delegate:x.so"], "only .tflite"),
        (["out/model_vela.tflite", *U55], "give the original"),
        ([model, "--target", "ethos-u99"], "ethos-u55-128"),
        ([model, "--target", "delegate"], "delegate:PATH"),
        ([model, *U55, "--vela", "no-such-vela"], "pip install ethos-u-vela"),
        ([model, *U55, "--memory-mode", "Nowhere"], "Nowhere"),
        ([model, *U55, "--precision", "fp16"], "leave --precision out"),
        ([model, "--memory-mode", "Sram_Only"], "for an NPU"),
    ]:
        assert cause in refused("tune", *arguments, "--log", "t.db")
    assert not Path("t.db").exists()
