"""Tuning on several devices, and on devices that fail."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from tests.support.stand_ins import STAND_IN, runners_of
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, hone
from tools.scripting.link import Link
from tools.scripting.servers import running, wait_until

LIST = """
task dense { input x: f32[40, 48] const w: f32[48, 56] output y[i: 40, j: 56] = sum(k: 48) x[i, k] * w[k, j] }
task large { input x: f32[2000, 500] output y[i: 2000, j: 500] = max(x[i, j], 0) }
"""


@pytest.fixture(autouse=True)
def task_list(in_own_folder):
    Path("ops.hone").write_text(LIST)


def tuner(*flags):
    return running(
        [BIN / "hone", "tune", "ops.hone", "--log", "t.db", "--threads", 1, "--json", *flags],
        stdout=subprocess.PIPE,
    )


def result_of(process):
    return json.loads(process.communicate(timeout=240)[0])


def logged_trials():
    if not Path("t.db").exists():
        return []
    with closing(sqlite3.connect("t.db", timeout=60)) as log, suppress(sqlite3.OperationalError):
        return log.execute(
            "SELECT run, sequence, subject, configuration, status FROM trials ORDER BY id"
        ).fetchall()
    return []


def wait_for_more_trials(count=1):
    wanted = len(logged_trials()) + count
    wait_until(lambda: len(logged_trials()) >= wanted, 120)


def test_equal_devices_share_the_trials_and_no_large_tensor_crosses(tmp_path):
    with ExitStack() as stack:
        agents = [
            stack.enter_context(
                running_agent(tmp_path, "--", *STAND_IN, "--delay", 0.1, "--journal", tmp_path / name)
            )
            for name in "ab"
        ]
        links = [Link(agent.port) for agent in agents]
        with tuner("--trials", 40, *(f"--device={link.address}" for link in links)) as process:
            assert result_of(process)["trials"] == 40
    assert min(Path(name).read_text().count("end") for name in "ab") >= 4
    assert len({trial[2:4] for trial in logged_trials()}) == 40
    assert sum(link.bytes_carried for link in links) < 2000 * 500 * 4 / 2


@pytest.mark.parametrize("seed", range(2))
def test_no_trial_is_lost_whatever_is_killed(seed, tmp_path):
    chance = random.Random(seed)
    with ExitStack() as stack:
        agent = stack.enter_context(running_agent(tmp_path))
        link = Link(agent.port)
        flags = ["--device", link.address, "--seed", seed]
        process = stack.enter_context(tuner(*flags))
        for victim in chance.sample(["runner", "agent", "link", "tuner"] * 2, 8):
            wait_for_more_trials()
            time.sleep(chance.uniform(0, 0.3))
            committed = logged_trials()
            if victim == "runner":
                for runner in runners_of(agent):
                    with suppress(ProcessLookupError):
                        os.kill(runner, signal.SIGKILL)
            elif victim == "agent":
                agent.process.kill()
                agent.process.wait()
                time.sleep(chance.uniform(0, 1))
                agent = stack.enter_context(running_agent(tmp_path, port=agent.port))
            elif victim == "link":
                link.cut()
            else:
                process.kill()
                process = stack.enter_context(tuner(*flags))
            wait_for_more_trials(2)
            assert logged_trials()[: len(committed)] == committed
        process.kill()

        with tuner(*flags, "--trials", 6) as last:
            wait_for_more_trials()
            link.cut()
            assert "error" not in result_of(last)
    trials = logged_trials()
    assert {trial[4] for trial in trials} <= {"ok", "device_lost"}
    assert len({trial[2:4] for trial in trials}) == len(trials)
    hone("compile", "ops.hone", "--log", "t.db", "--require-tuned", "-o", "out")
    assert hone("validate", "out", "ops.hone")["passed"]


def test_tuning_goes_on_without_one_device_and_stops_cleanly_without_any(tmp_path):
    with (
        running_agent(tmp_path, "--", *STAND_IN) as first,
        running_agent(tmp_path, "--", *STAND_IN) as second,
    ):
        with tuner("--device", first.address, "--device", second.address, "--patience", "1s") as process:
            wait_for_more_trials(2)
            first.process.kill()
            time.sleep(2)
            wait_for_more_trials(10)
            second.process.kill()
            result = result_of(process)
        assert process.returncode == 1
    assert "no device is left" in result["error"]
    assert len(result["lost_devices"]) == 2
    assert result["trials"] == hone("log", "show", "t.db")["trials"]
    assert hone("compile", "ops.hone", "--log", "t.db", "-o", "out")["tuned"] == 2
