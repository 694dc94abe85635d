"""Interrupts, full disks and limits: nothing is lost, and nothing is left behind."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest

from tools.scripting.command import BIN, ROOT, hone
from tools.scripting.namespaces import unshare
from tools.scripting.onnx_writer import weights, write_onnx

LOG = ROOT / "tests/db/format1/log.sqlite"
RELU = "(float[4] x) => (y) { y = Relu(x) }"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def interrupted(arguments, is_under_way, times=1):
    with subprocess.Popen([BIN / "hone", *arguments], stdout=subprocess.DEVNULL) as process:
        while not is_under_way():
            assert process.poll() is None, "it ended too soon"
            time.sleep(0.002)
        for _ in range(times):
            process.send_signal(signal.SIGINT)
            time.sleep(0.01)
    assert process.returncode == -signal.SIGINT


def with_many_trials(file):
    shutil.copy(LOG, file)
    with closing(sqlite3.connect(file)) as database:
        columns = [row[1] for row in database.execute("PRAGMA table_info(trials)") if row[1] != "id"]
        values = [
            {"run": "'many'", "sequence": "n", "message": "hex(zeroblob(500))"}.get(each, each)
            for each in columns
        ]
        database.executescript(
            f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 60000) "
            f"INSERT INTO trials ({', '.join(columns)}) SELECT {', '.join(values)} "
            f"FROM numbers, (SELECT * FROM trials WHERE status = 'ok' LIMIT 1)"
        )


@pytest.mark.parametrize("command", ["merge", "import", "prune"])
def test_an_interrupted_write_leaves_the_log_as_one_sound_file(command):
    with_many_trials("many.db")
    hone("log", "export", "many.db", "-o", "many.jsonl")
    shutil.copy("many.db" if command == "prune" else LOG, "t.db")
    before, journal = hone("log", "show", "t.db"), Path("t.db-journal")
    stamp = Path("t.db").stat().st_mtime_ns
    others = {"merge": ["many.db"], "import": ["many.jsonl"], "prune": ["--keep", "1"]}[command]
    interrupted(
        ["log", command, "t.db", *others],
        lambda: journal.exists() and Path("t.db").stat().st_mtime_ns != stamp,
    )
    assert not journal.exists()
    with closing(sqlite3.connect("t.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert hone("log", "show", "t.db") == before


def test_an_interrupted_export_leaves_no_draft():
    with_many_trials("t.db")
    interrupted(["log", "export", "t.db", "-o", "t.jsonl"], lambda: any(Path().glob("*.new")))
    assert list(Path().glob("t.jsonl*")) == []


@pytest.mark.parametrize(
    "command", [["compile", "-o", "out"], ["tune", "--log", "t.db"]], ids=lambda each: each[0]
)
def test_an_interrupt_leaves_no_temporary_folder(command, temporary):
    arguments = [*command, ROOT / "examples/layers.hone", "--no-cache"]
    interrupted(arguments, lambda: any(folders for _, folders, _ in list(os.walk(temporary))[1:]), times=2)
    assert list(temporary.iterdir()) == []


def test_a_full_disk_leaves_the_old_folder_and_no_draft(temporary):
    write_onnx("small.onnx", RELU)
    write_onnx("large.onnx", "(float[1,400] x) => (y) { y = MatMul(x, w) }", w=weights(400, 400))
    Path("disk").mkdir()
    script = """mount -t tmpfs -o size=1m none disk && trap 'umount disk' EXIT &&
                "$0" compile small.onnx -o disk >&2 && cksum disk/* > before
                "$0" compile large.onnx -o disk; cksum disk/*"""
    done = subprocess.run(
        [*unshare("--mount", "--propagation=unchanged"), "sh", "-c", script, BIN / "hone"],
        capture_output=True,
        text=True,
    )
    assert "No space left" in done.stderr
    assert done.stdout == Path("before").read_text()
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("text", ['{"name": "my app", "format": 1}', "[]", "not json"])
def test_anothers_manifest_is_not_replaced(text, refused):
    Path("manifest.json").write_text(text)
    assert "not one that Hone wrote" in refused("compile", write_onnx("m.onnx", RELU), "-o", ".")
    assert Path("manifest.json").read_text() == text


def peak_bytes(*arguments):
    """Of the command or of any one program that it runs, and its status."""
    script = """import resource as r, subprocess, sys
print(subprocess.call(sys.argv[1:], stdout=2), r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"""
    status, kib = subprocess.check_output([sys.executable, "-c", script, BIN / "hone", *arguments]).split()
    return int(status), int(kib) << 10


def test_weights_past_the_limit_are_refused_before_they_are_read(refused):
    names = [f"w{k}" for k in range(20)]
    graph = f"(float[30000] x) => (y) {{ y = Sum(x, {', '.join(names)}) }}"
    model = onnx.load(write_onnx("m.onnx", graph))
    for name in names:
        w = model.graph.initializer.add(name=name, dims=[20000, 30000], data_type=onnx.TensorProto.FLOAT)
        w.data_location = onnx.TensorProto.EXTERNAL
        w.external_data.add(key="location", value="w.bin")
    Path("m.onnx").write_bytes(model.SerializeToString())
    with Path("w.bin").open("wb") as file:
        file.truncate(2_400_000_000)
    assert "weights take 45 GiB" in refused("compile", "m.onnx", "-o", "out")
    assert peak_bytes("compile", "m.onnx", "-o", "out")[1] < 500e6


@pytest.mark.skipif("sanitize" in str(BIN), reason="the sanitizer keeps freed memory")
def test_compiling_holds_the_weights_about_twice_at_the_most():
    layers = " ".join(f"x{k + 1} = MatMul(x{k}, w{k})" for k in range(25))
    write_onnx(
        "m.onnx",
        f"(float[1,1000] x0) => (x25) {{ {layers} }}",
        **{f"w{k}": weights(1000, 1000, seed=k) for k in range(25)},
    )
    status, peak = peak_bytes("compile", "m.onnx", "-o", "out")
    assert status == 0
    assert peak < peak_bytes("compile", write_onnx("small.onnx", RELU), "-o", "out")[1] + 2.2 * 100e6


def test_a_budget_too_small_for_a_large_input_is_said_to_be():
    graph = "(float[1,3,1080,1920] x) => (y) { c = Conv(x, w) y = InstanceNormalization(c, scale, scale) }"
    write_onnx("m.onnx", graph, w=weights(8, 3, 9, 9), scale=np.ones(8, np.float32))
    report = hone("tune", "m.onnx", "--log", "t.db", "--time", "1s")
    assert any("--time 1s was too small a budget" in each for each in report["warnings"])


def test_a_sum_of_many_terms_takes_few_kernels():
    terms = " ".join(f"t{k} = Mul(x, c{k})" for k in range(300))
    graph = f"(float[64] x) => (y) {{ {terms} y = Sum({', '.join(f't{k}' for k in range(300))}) }}"
    write_onnx("m.onnx", graph, **{f"c{k}": np.float32(k + 1.5) for k in range(300)})
    assert len(hone("tasks", "m.onnx")["tasks"]) <= 15
    hone("compile", "m.onnx", "-o", "out")
    assert hone("validate", "out", "m.onnx")["passed"]
