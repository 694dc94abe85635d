from pathlib import Path

from tools.scripting.command import hone

TASK = """task t{0} weight {1} {{
  input x: f32[{2}]
  output y[i: {2}] = x[i] * x[i]
}}
"""


def test_shards_split_by_cost_and_merge_into_a_whole(refused):
    weights_and_sizes = [(30, 1000), (1, 1001), (1, 1002), (1, 1003), (1, 1001)]
    Path("ops.hone").write_text("".join(TASK.format(k, *each) for k, each in enumerate(weights_and_sizes)))

    def indices(shard):
        tuned = hone("tune", "ops.hone", "--shard", shard, "--log", f"{shard[0]}.db", "--trials", 0)
        return [task["index"] for task in tuned["tasks"]]

    assert [indices("1/2"), indices("2/2"), indices("9/9")] == [[1], [2, 3, 4, 5], []]
    hone("log", "merge", "all.db", "1.db", "2.db", "9.db")
    assert hone("compile", "ops.hone", "--log", "all.db", "--require-tuned", "-o", "out")["tuned"] == 5
    for shard in ("0/2", "3/2", "1", "1/2x"):
        assert "K/N" in refused("tune", "ops.hone", "--shard", shard, "--log", "t.db")
