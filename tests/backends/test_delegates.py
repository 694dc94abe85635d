"""External delegates, with the real LiteRT interpreter and a stand-in for the NPU."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.npu_models import write_extremes
from tools.scripting.command import BIN, hone
from tools.scripting.servers import write_wrapper

TARGET = f"delegate:{BIN / 'libstand-in-delegate.so'}"
TUNE = ["tune", "extremes.tflite", "--target", TARGET, "--python", sys.executable, "--log", "t.db"]


def statuses():
    return [
        line["status"]
        for line in hone("log", "export", "t.db")["lines"]
        if line.get("target") == TARGET and "status" in line
    ]


def test_a_delegate_is_checked_timed_and_set_beside_hones_code(device, refused):
    model = write_extremes()
    options = [f"--delegate-option=fault={fault}" for fault in ("none", "wrong", "crash")]
    tuned = hone(*TUNE, "--device", device, "--trials", 3, *options, "--delegate-option=delay_ms=2")
    assert statuses() == ["ok", "wrong_output", "crashed"]
    assert (tuned["trials"], tuned["failed_trials"], tuned["basis"]) == (3, 2, "measured")
    assert min(tuned["first_run_ms"], tuned["best_ms"]) > 4
    assert min(tuned["hone_cpu_ms"], tuned["interpreter_cpu_ms"]) > 0
    offloads = tuned["offloads"]
    assert [(each["target"], each["task"]) for each in offloads["operators"]] == [
        ("stand-in", 1),
        ("stand-in", 1),
        ("cpu", None),
        ("stand-in", 2),
    ]
    assert (offloads["crossings"], offloads["crossing_bytes"]) == (5, 5 * 256)

    assert TARGET in refused("compile", model, "--log", "t.db", "-o", "out")
    compiled = hone("compile", model, "--log", "t.db", "--target", TARGET, "-o", "out")
    assert compiled["offloads"] == offloads
    assert compiled["delegate_options"] == {"delay_ms": "2", "fault": "none"}
    assert Path("out/model.tflite").read_bytes() == model.read_bytes()
    assert hone("compile", model, "--log", "t.db", "--target", "cpu", "-o", "out")["untuned"] == 0


@pytest.mark.parametrize(
    ("fault", "exit_status", "cause", "status"),
    [
        ("wrong", 1, "differ from the CPU's", "wrong_output"),
        ("crash", 1, "SIGABRT", "crashed"),
        ("hang", 1, "no answer in time", "timed_out"),
        ("idle", 2, "takes none of the model's 4 operators", "refused"),
        ("refuse", 2, "no NPU was found", "refused"),
    ],
)
def test_a_faulty_delegate_is_named_and_logged(refused, fault, exit_status, cause, status):
    write_extremes()
    timeout = "3s" if fault == "hang" else "5m"
    assert cause in refused(
        *TUNE, f"--delegate-option=fault={fault}", "--delegate-timeout", timeout, status=exit_status
    )
    assert statuses() == [status]
    assert hone("log", "show", "t.db")["settings"][0]["tasks"][0]["best_ms"] is None


def test_what_the_device_lacks_is_named(refused, tmp_path):
    start = ["tune", write_extremes(), "--log", "t.db", "--target"]
    write_wrapper(tmp_path / "bare", [sys.executable, "-S"])
    assert "has no no-python" in refused(*start, TARGET, "--python", "no-python")
    assert "ai-edge-litert" in refused(*start, TARGET, "--python", tmp_path / "bare")
    for path in ("/no/such.so", "libm.so.6"):
        assert "cannot load the delegate" in refused(*start, f"delegate:{path}", "--python", sys.executable)
    assert hone("log", "show", "t.db")["trials"] == 0


def test_a_search_goes_on_and_a_record_that_turns_wrong_is_dropped(refused):
    write_extremes()
    options = [f"--delegate-option=delay_ms={ms}" for ms in (8, 1, 5)]
    hone(*TUNE, "--trials", 2, *options)
    assert hone(*TUNE, "--trials", 3, *options)["delegate_options"] == {"delay_ms": "1"}
    lines = [line for line in hone("log", "export", "t.db")["lines"] if line.get("target") == TARGET]
    assert [line["configuration"] for line in lines if "status" in line][4:] == ['{"delay_ms":"5"}']

    compile_it = [
        "compile",
        "extremes.tflite",
        "--target",
        TARGET,
        "--log",
        "t.db",
        "--require-tuned",
        "-o",
        "out",
    ]
    assert hone(*compile_it)["tuned"] == 1
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute("UPDATE trials SET status = 'wrong_output', created_unix_ms = 2 * created_unix_ms")
    assert "has failed since" in refused(*compile_it, status=1)
