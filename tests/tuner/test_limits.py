"""Tuning within a device's memory and a run's time, and on a busy device."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.npu_models import write_with_gather
from tests.support.stand_ins import STAND_IN
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, hone
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.servers import write_wrapper

DENSE = """task dense { input x: f32[40, 48] const w: f32[48, 56]
  output y[i: 40, j: 56] = sum(k: 48) x[i, k] * w[k, j] }"""


def write_chain(side):
    """Its tensors have 64 x side x side bytes each."""
    graph = f"""(float[1,16,{side},{side}] x) => (y) {{
      a = Conv (x, u)
      b = Conv <pads = [1, 1, 1, 1], group = 16> (a, v)
      c = Conv <pads = [1, 1, 1, 1]> (b, w)
      y = Softmax <axis = 1> (c)
    }}"""
    return write_onnx(
        "m.onnx", graph, u=weights(16, 16, 1, 1), v=weights(16, 1, 3, 3), w=weights(16, 16, 3, 3)
    )


def limited_to(mib):
    return ["--", "prlimit", f"--data={mib << 20}", BIN / "hone-runner"]


@pytest.mark.skipif(BIN.parent.name == "build-sanitize", reason="sanitizers reserve terabytes")
def test_a_small_device_is_told_what_it_needs_and_tunes_with_that(tmp_path, refused):
    model = write_chain(300)
    with running_agent(tmp_path, *limited_to(20)) as agent:
        message = refused("tune", model, "--device", agent.address, "--threads", 1, "--log", "t.db")
    assert not Path("t.db").exists()
    needed = float(re.search(r"needs ([\d.]+) MiB", message)[1])
    assert 20 < needed < 50
    with running_agent(tmp_path, *limited_to(int(needed) + 2)) as agent:
        tuned = hone(
            "tune", model, "--device", agent.address, "--threads", 1, "--log", "t.db", "--trials", 30
        )
    assert tuned["model_ms"] > 0
    statuses = {
        each for task in hone("log", "show", "t.db")["settings"][0]["tasks"] for each in task["statuses"]
    }
    assert {"ok"} <= statuses <= {"ok", "refused"}
    hone("compile", model, "--log", "t.db", "--require-tuned", "-o", "out")


def test_progress_has_one_clock_and_the_indices_of_the_task_list():
    model = write_chain(256)
    command = f"{BIN / 'hone'} tune {model} --threads 1 --log t.db --trials 12"
    shown = subprocess.check_output(["script", "-qc", f"stty cols 200; {command}", "/dev/null"], text=True)
    lines = re.findall(r"\] (\d+) s, (\d+) trials.*tasks? ([\d+]+)( fused)?", shown)
    indices = {str(task["index"]) for task in hone("tasks", model)["tasks"]}
    assert {index for line in lines for index in line[2].split("+")} == indices
    assert lines[-1][3] == " fused"
    for column in (0, 1):
        assert [int(line[column]) for line in lines] == sorted(int(line[column]) for line in lines)


def test_time_ends_a_run_whose_device_is_too_slow(tmp_path):
    Path("ops.hone").write_text(DENSE)
    with running_agent(tmp_path, "--", *STAND_IN, "--delay", 3600) as agent:
        tuned = hone("tune", "ops.hone", "--device", agent.address, "--log", "t.db", "--time", "4s")
    assert (tuned["trials"], tuned["lost_devices"]) == (0, [])
    assert "too small a budget" in tuned["warnings"][0]
    assert hone("log", "show", "t.db")["trials"] == 0, "work that is cut off is not the candidate's fault"


@pytest.mark.parametrize(
    "flags", [["--target", "ethos-u55-128", "--vela"], ["--target", "delegate:libnpu.so", "--python"]]
)
def test_time_ends_a_run_whose_npu_tools_are_too_slow(flags, tools, refused):
    write_wrapper(tools / "slow", ["sh", "-c", "exec sleep 3600"])
    flags = [*flags, tools / "slow", "--log", "t.db", "--time", "1s"]
    assert "--time ran out" in refused("tune", write_with_gather(), *flags, status=1)


def test_no_gain_is_claimed_on_a_busy_device(tmp_path):
    Path("ops.hone").write_text(DENSE)
    with running_agent(tmp_path, "--", *STAND_IN, "--fault", "busy") as agent:
        tuned = hone("tune", "ops.hone", "--device", agent.address, "--log", "t.db", "--trials", 16)
    assert (tuned["speed_up"], tuned["tasks"][0]["speed_up"]) == (pytest.approx(1), pytest.approx(1))
    assert "too noisy to trust" in tuned["warnings"][0]
