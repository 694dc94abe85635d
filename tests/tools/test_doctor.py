"""Each step of `hone doctor` is made to fail."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.stand_ins import OLD_ADBD, STAND_IN
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, hone
from tools.scripting.servers import free_port, running_adbd, running_sshd, write_wrapper
from tools.scripting.systems import SYSTEMS, entering, running_system

STEPS = ["connect", "copy", "start", "load", "verify", "time", "opencl"]


def failure(step, *flags):
    """Checks that this step fails and no other, and gives what is said of it."""
    done = subprocess.run([BIN / "hone", "doctor", *flags, "--json"], capture_output=True, text=True)
    result = json.loads(done.stdout)
    statuses = {each["step"]: each["status"] for each in result["steps"]}
    assert (done.returncode, result["failed_step"], list(statuses)) == (1, step, STEPS), result["text"]
    assert {statuses[later] for later in STEPS[STEPS.index(step) + 1 :]} <= {"skipped"}
    detail = result["steps"][STEPS.index(step)]["detail"]
    assert detail.splitlines()[-1] in result["text"]
    return detail


def test_a_sound_device_passes(device):
    result = hone("doctor", "--device", device)
    assert [each["step"] for each in result["steps"] if each["status"] in ("ok", "warning")][-5:] == STEPS[2:]
    assert all(fact in result["text"] for fact in ("hone 0.", device, "glibc", "free memory", "pthread"))


def test_connecting_by_ssh(tmp_path, tools):
    with running_sshd(tmp_path, tools) as address:
        assert "start sshd" in failure("connect", "--device", f"ssh://tester@127.0.0.1:{free_port()}")
        (tmp_path / "user.pub").write_text("")
        assert "ssh-copy-id" in failure("connect", "--device", address)
        (tmp_path / "known").write_text("")
        assert "accept the host's key" in failure("connect", "--device", address)


def test_connecting_by_adb(tmp_path, tools, refused):
    with running_adbd(tmp_path, tools, [*OLD_ADBD, "--locked"]) as address:
        assert "adb devices" in failure("connect", "--device", "adb://R58M")
        assert "adb tcpip" in failure("connect", "--device", "adb://127.0.0.1:6556")
        first = refused("devices", "--device", address, status=1)
        assert "failed to authenticate" in first
        assert "accept its prompt" in first
        assert "accept its prompt" in failure("connect", "--device", address)


def test_connecting_to_an_agent():
    assert "hone-agent" in failure("connect", "--device", f"grpc://127.0.0.1:{free_port()}")


def test_copying_for_an_unknown_machine(tmp_path, tools):
    write_wrapper(tmp_path / "board/uname", ["echo", "mips", "#"])
    with running_sshd(tmp_path, tools, prologue=f"PATH={tmp_path}/board:$PATH") as address:
        assert "no runner for mips" in failure("copy", "--device", address)


def test_copying_to_a_full_disk(tmp_path, tools):
    write_wrapper(tmp_path / "board/cat", ["sh", "-c", "exec /bin/cat >/dev/full"])
    with running_sshd(tmp_path, tools, prologue=f"PATH={tmp_path}/board:$PATH") as address:
        assert "make room" in failure("copy", "--device", address)


def test_copying_without_a_folder(tmp_path, tools):
    with running_system(SYSTEMS / "musl-arm64", tmp_path, tools) as address:
        (tmp_path / "tmp/hone-tester").write_text("in the way")
        assert "no folder there is writable" in failure("copy", "--device", address)


def test_starting_with_a_broken_c_library(tmp_path, tools):
    entering(SYSTEMS / "debian11-armv7", tmp_path)
    shutil.copytree(SYSTEMS / "debian11-armv7/lib", "broken/lib", symlinks=True)
    Path("broken/lib/arm-linux-gnueabihf/libdl.so.2").unlink()
    with running_system(Path("broken"), tmp_path, tools) as address:
        assert "libdl.so.2" in failure("start", "--device", address)


@pytest.mark.parametrize(
    ("fault", "step", "words"),
    [
        ("no-loading", "load", "cannot load the code"),
        ("wrong", "verify", "the evaluator gives"),
        ("stopped-clock", "time", "clock does not advance"),
    ],
)
def test_a_faulty_device(fault, step, words, tmp_path):
    with running_agent(tmp_path, "--", *STAND_IN, "--fault", fault) as agent:
        assert words in failure(step, "--device", agent.address)


def test_a_busy_device_gets_a_warning(tmp_path):
    with running_agent(tmp_path, "--", *STAND_IN, "--fault", "busy") as agent:
        timing = hone("doctor", "--device", agent.address)["steps"][STEPS.index("time")]
    assert (timing["status"], "stop other programs" in timing["detail"]) == ("warning", True)


def test_opencl_fails_only_where_it_is_wanted(monkeypatch):
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", "libmissing.so")
    assert hone("doctor")["steps"][-1]["status"] == "skipped"
    assert "install the GPU's driver" in failure("opencl", "--target", "opencl")
