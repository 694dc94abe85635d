"""The commands on task lists, as a user runs them."""

import os
import pty
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.arrays import TOLERANCE, relative_error
from tools.scripting.command import BIN, ROOT, hone

LIST = """
task dense weight 3 {
  input x: f32[5, 19]
  const w: f32[19, 33]
  output y[i: 5, j: 33] = sum(k: 19) x[i, k] * w[k, j]
}
task "a \\ */ name" { input x: f32[40] output y[i: 40] = fast_tanh(x[i]) output big[i: 40] = x[i] > 0.5 }
task rows { input x: f32[7, 64] output y[i: 7] = max(k: 64) x[i, k] }
"""


@pytest.fixture(autouse=True)
def task_list(in_own_folder):
    Path("ops.hone").write_text(LIST)


def start_tuner(*flags, **options):
    return subprocess.Popen([BIN / "hone", "tune", "ops.hone", "--log", "t.db", *flags], **options)


def wait_for_trials(count):
    deadline = time.monotonic() + 120
    while not Path("t.db").exists() or hone("log", "show", "t.db")["trials"] < count:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_tasks_gives_the_fields_of_the_contract():
    first, second = hone("tasks", "ops.hone", "--task", "1-2")["tasks"]
    assert (first["index"], first["name"], first["weight"], first["flops"]) == (
        1,
        "dense",
        3,
        2 * 5 * 19 * 33,
    )
    assert [(each["name"], each["shape"], each["dtype"]) for each in second["outputs"]] == [
        ("y", [40], "float32"),
        ("big", [40], "bool"),
    ]
    assert "registers[" in first["loop_nest"]
    assert len(hone("tasks", ROOT / "examples/layers.hone")["tasks"]) == 3


def test_tune_compile_run_and_bench():
    tuned = hone("tune", "ops.hone", "--log", "t.db", "--trials", 9)
    assert tuned["trials"] == hone("log", "show", "t.db")["trials"] == 9
    listed = hone("tasks", "ops.hone", "--log", "t.db")["tasks"]
    assert [task["best_ms"] for task in listed] == [task["best_ms"] for task in tuned["tasks"]]
    weighted = np.array([3, 1, 1]) * [task["best_ms"] for task in listed]
    assert [task["share"] for task in listed] == pytest.approx(weighted / weighted.sum())

    Path("renamed.hone").write_text(LIST.replace("x", "data").replace("madata", "max"))
    compiled = hone("compile", "renamed.hone", "--log", "t.db", "--require-tuned", "-o", "out")
    assert (compiled["tuned"], compiled["untuned"]) == (3, 0)

    random = np.random.default_rng(0)
    x, w = random.random((5, 19), np.float32), random.random((19, 33), np.float32)
    np.save("x.npy", np.asfortranarray(x))
    np.save("w.npy", w.astype(">f4"))
    hone("run", "out", "--task", 1, "w=w.npy", "x.npy", "-o", "results")
    assert relative_error(np.load("results/0.npy"), x @ w) < TOLERANCE

    timed = hone("bench", "out")
    assert timed["basis"] == "measured"
    assert timed["min_ms"] == pytest.approx(sum(task["weight"] * task["min_ms"] for task in timed["tasks"]))


@pytest.mark.parametrize("trials", [0, 1, 2])
def test_a_budget_of_fewer_trials_than_tasks_starves_none(trials):
    tuned = hone("tune", "ops.hone", "--log", "t.db", "--trials", trials)
    assert sorted(task["trials"] for task in tuned["tasks"]) == [0] * (3 - trials) + [1] * trials
    assert hone("compile", "ops.hone", "--log", "t.db", "--require-tuned", "-o", "out")["tuned"] == 3
    np.save("x.npy", x := np.random.default_rng(0).random((7, 64), np.float32))
    hone("run", "out", "--task", 3, "x.npy", "-o", "results")
    assert np.array_equal(np.load("results/0.npy"), x.max(axis=1))


def test_the_records_of_other_thread_counts_are_not_taken(refused):
    hone("tune", "ops.hone", "--task", 3, "--log", "t.db", "--trials", 0, "--threads", 1)
    flags = ["compile", "ops.hone", "--task", 3, "--log", "t.db", "--require-tuned", "-o", "out"]
    assert hone(*flags)["threads"] == 1
    assert "no record for task 3" in refused(*flags, "--threads", 2, status=1)


def test_require_tuned_writes_nothing_if_a_task_lacks_a_record(refused):
    hone("tune", "ops.hone", "--task", 3, "--log", "t.db", "--trials", 0)
    assert "task 1, 2" in refused(
        "compile", "ops.hone", "--log", "t.db", "--require-tuned", "-o", "out", status=1
    )
    assert not Path("out").exists()


def test_validate_checks_every_task_of_a_list(refused):
    hone("compile", "ops.hone", "-o", "out")
    assert [each["task"] for each in hone("validate", "out", "ops.hone")["outputs"]] == [1, 2, 2, 3]
    Path("other.hone").write_text(LIST.replace("max(k", "min(k"))
    assert "task 3: y" in refused("validate", "out", "other.hone", status=1)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_keeps_its_trials_and_goes_on(how):
    tuner = start_tuner("--task", "1")
    wait_for_trials(3)
    tuner.send_signal(how)
    assert tuner.wait(60) != 0
    kept = hone("log", "show", "t.db")["trials"]
    assert hone("compile", "ops.hone", "--task", 1, "--log", "t.db", "-o", "out")["tuned"] == 1
    hone("tune", "ops.hone", "--task", 1, "--log", "t.db", "--trials", 3)
    with closing(sqlite3.connect("t.db")) as log:
        assert log.execute("SELECT count(DISTINCT configuration) FROM trials").fetchone() == (kept + 3,)


def test_two_tuners_share_a_log():
    tuners = [start_tuner("--trials", "8", "--seed", seed) for seed in "12"]
    assert [tuner.wait(120) for tuner in tuners] == [0, 0]
    assert hone("log", "show", "t.db")["trials"] == 16


def test_progress_is_redrawn_on_a_terminal_only():
    ours, theirs = pty.openpty()
    tuner = start_tuner("--trials", "1", "--task", "3", stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while True:
            shown += os.read(ours, 4096)
    assert tuner.wait(60) == 0
    assert b"\r\033[K[" in shown
    assert b"\033" not in start_tuner("--trials", "1", "--task", "3", stderr=subprocess.PIPE).communicate()[1]


def test_records_of_an_older_generator_are_marked_and_timed_again_without_a_search():
    hone("tune", "ops.hone", "--task", 1, "--log", "t.db", "--trials", 2)
    with closing(sqlite3.connect("t.db")) as log:
        log.executescript("UPDATE trials SET generator = 0; UPDATE final_rounds SET generator = 0")
    assert "another version" in subprocess.check_output(
        [BIN / "hone", "tasks", "ops.hone", "--log", "t.db"], text=True
    )
    hone("tune", "ops.hone", "--task", 1, "--log", "t.db", "--trials", 0)
    assert hone("log", "show", "t.db")["settings"][0]["tasks"][0]["generator"] > 0


def test_compile_asks_which_setting_is_meant(refused):
    for target in ("cpu", "x86-64-sse4"):
        hone(
            "tune",
            "ops.hone",
            "--task",
            3,
            "--log",
            "t.db",
            "--trials",
            1,
            "--target",
            target,
            "--device-name",
            "desk",
        )
    assert "--device desk --target x86-64-sse4" in refused(
        "compile", "ops.hone", "--log", "t.db", "-o", "out"
    )
    assert hone("compile", "ops.hone", "--log", "t.db", "--target", "x86-64-sse4", "-o", "out")["tuned"] == 1


def test_a_c_program_links_two_static_libraries():
    for name in ("first", "second"):
        hone("compile", "ops.hone", "--name", name, "-o", "out")
    Path("main.c").write_text("""
        #include "first.h"
        #include "second.h"
        int main(void) {
          static float x[7][64], y[7];
          const void* inputs[] = {x};
          void* outputs[] = {y};
          second_instance* kernels = 0;
          x[6][63] = 42;
          if (first_task(4) || second_create(2, &kernels)) return 1;
          if (second_run(kernels, 3, inputs, outputs) != HONE_NOT_PACKED) return 2;
          if (second_pack(kernels, 3, inputs) || second_run(kernels, 3, inputs, outputs)) return 3;
          second_destroy(kernels);
          return (int)y[6];
        }""")
    subprocess.check_call(
        ["gcc", "-Wall", "-Werror", "-Iout", "main.c", "out/libfirst.a", "out/libsecond.a", "-pthread"]
    )
    assert subprocess.call(["./a.out"]) == 42


def test_bad_input_is_named_and_the_log_is_untouched(refused):
    hone("tune", "ops.hone", "--task", 3, "--log", "t.db", "--trials", 1)
    before = Path("t.db").read_bytes()
    Path("bad.hone").write_text(LIST.replace("x[i, k] * w", "x[i, k + 1] * w"))
    Path("huge.hone").write_bytes(b" " * (17 << 20))
    for arguments, cause in [
        (["bad.hone"], "bad.hone:5:3: index out of range"),
        (["huge.hone"], "limit of 16 MiB"),
        (["missing.hone"], "No such file"),
        (["ops.hone", "--task", "4"], "choose from 1 to 3"),
        (["ops.hone", "--time", "soon"], "no duration"),
        (["ops.hone", "--threads", "1000"], "more than the device's"),
        (["ops.hone", "--target", "z80"], "unknown target"),
        (["ops.hone", "--sideways"], "--sideways"),
    ]:
        assert cause in refused("tune", *arguments, "--log", "t.db")
    assert Path("t.db").read_bytes() == before
    assert "not a Hone log" in refused("tune", "ops.hone", "--log", "ops.hone")
    assert Path("ops.hone").read_text() == LIST


def test_run_refuses_arrays_by_name(refused):
    hone("compile", "ops.hone", "--task", 3, "-o", "out")
    np.save("wide.npy", np.zeros((7, 64), complex))
    np.save("flat.npy", np.zeros(7 * 64, np.float32))
    assert "'x' is float32" in refused("run", "out", "wide.npy", "-o", "results")
    assert "'x' has [7, 64]" in refused("run", "out", "flat.npy", "-o", "results")
    assert "not a .npy file" in refused("run", "out", "ops.hone", "-o", "results")
