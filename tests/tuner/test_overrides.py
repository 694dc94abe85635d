"""Schedules that won apart, and are confirmed or overridden within the model."""

import json
import sqlite3
from contextlib import closing

from tools.scripting.command import hone
from tools.scripting.onnx_writer import weights, write_onnx


def write_model():
    graph = "(float[1,32,24,24] x) => (y) { a = Conv (x, w) b = Relu (a) y = Conv (b, v) }"
    return write_onnx("m.onnx", graph, w=weights(32, 32, 3, 3), v=weights(8, 32, 1, 1))


def sql(statement, *values):
    with closing(sqlite3.connect("t.db")) as log, log:
        return log.execute(statement, values).fetchall()


def schedules(*flags):
    return [
        task["schedule"] for task in hone("compile", "m.onnx", "-o", "out", "--threads", 1, *flags)["tasks"]
    ]


def test_the_defaults_take_part_in_the_whole_model_unless_they_are_the_best():
    hone("tune", write_model(), "--log", "t.db", "--threads", 1, "--trials", 16)
    listed = hone("tasks", "m.onnx", "--log", "t.db", "--task", "1-2")["tasks"]
    changed = sum(task["schedule"] != default for task, default in zip(listed, schedules(), strict=True))
    ((entrants,),) = sql("SELECT entrants FROM final_rounds WHERE winner LIKE 'fuse%'")
    first_two = [each["configuration"] for each in json.loads(entrants)][:2]
    assert first_two == (["fuse", f"fuse overrides={changed}"] if changed else ["fuse"])


def test_compiling_follows_an_override_for_as_long_as_its_loser_is_the_best():
    hone("tune", write_model(), "--log", "t.db", "--threads", 1, "--trials", 0)
    key = hone("tasks", "m.onnx")["tasks"][0]["key"]
    best, other = schedules("--log", "t.db"), schedules("--naive")
    for loser, wanted in ((best[0], [other[0], best[1]]), ("an earlier best", best)):
        details = json.dumps({"overrides": {key: {"loser": loser, "schedule": other[0]}}})
        sql("UPDATE final_rounds SET details = ? WHERE winner LIKE 'fuse%'", details)
        hone("log", "export", "t.db", "--best-only", "-o", "best.jsonl")
        assert schedules("--log", "best.jsonl", "--require-tuned") == wanted
        assert hone("validate", "out", "m.onnx")["passed"]
        assert schedules("--log", "t.db", "--task", 1) == best[:1]
