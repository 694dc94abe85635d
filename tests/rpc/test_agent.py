"""What hone-agent refuses, and how it shares a device."""

import signal
import subprocess
from pathlib import Path

import grpc
import pytest

from tests.support.stand_ins import STAND_IN, runners_of
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, hone
from tools.scripting.servers import running, wait_until

HASH = b"0123456789abcdef" * 2


@pytest.fixture(autouse=True)
def task_list(in_own_folder):
    Path("ops.hone").write_text(
        "task t { input x: f32[9, 40] const w: f32[40, 24] "
        "output y[i: 9, j: 24] = sum(k: 40) x[i, k] * w[k, j] }"
    )


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def to_agent(version=1, data=b"", name=b"", size=0):
    """See ToAgent in agent.proto."""
    return (
        b"\x08"
        + varint(version)
        + b"\x12"
        + varint(len(data))
        + data
        + b"\x1a"
        + varint(len(name))
        + name
        + b"\x20"
        + varint(size)
    )


def channel_to(agent):
    return grpc.insecure_channel(f"127.0.0.1:{agent.port}", [("grpc.enable_http_proxy", 0)])


def test_any_address_but_loopback_needs_credentials():
    # No machine has this address, so the agent could not listen on it even if the check failed.
    done = subprocess.run(
        [BIN / "hone-agent", "--listen", "192.0.2.1:0", "--folder", "uploads"],
        capture_output=True,
        text=True,
        timeout=20,
    )
    assert done.returncode == 2
    assert "--make-credentials" in done.stderr


def test_tls_takes_the_right_token_only(tmp_path, refused):
    for folder in ("ours", "theirs"):
        subprocess.check_call([BIN / "hone-agent", "--make-credentials", folder])
    assert subprocess.call([BIN / "hone-agent", "--make-credentials", "ours"]) == 2
    assert Path("ours/agent.pem").stat().st_mode & 0o077 == 0
    client = Path("ours/client.pem").read_text()
    assert "KEY" not in client
    Path("pasted.pem").write_text("\ufeff" + client.replace("\n", " \r\n  "))
    Path("wrong.pem").write_text(client.replace("Token: ", "Token: 0"))

    with running_agent(tmp_path, "--credentials", "ours/agent.pem") as agent:
        devices = ["devices", "--device", agent.address]
        for file in ("ours/client.pem", "pasted.pem"):
            assert len(hone(*devices, "--credentials", file)["devices"]) == 1
        assert "refuses the token" in refused(*devices, "--credentials", "wrong.pem", status=1)
        assert "were made for it" in refused(*devices, "--credentials", "theirs/client.pem", status=1)
        assert "--credentials" in refused(*devices, status=1)


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([to_agent(data=bytes(3 << 20))], "larger than max"),
        ([to_agent(name=HASH, size=3 << 20)], "over the agent's limit of 2 MiB"),
        ([to_agent(name=b"../escaped", size=1), to_agent(data=b"x")], "must be its hash"),
        ([to_agent(name=HASH, size=1), to_agent(data=b"x")], "does not match its name"),
        ([to_agent(version=2)], "upgrade hone-agent"),
        ([to_agent(version=0)], "upgrade hone on the client"),
        ([to_agent(data=b"\xff")], "the agent reports"),
    ],
    ids=range(7),
)
def test_bad_messages_are_refused_and_the_agent_goes_on(messages, cause, tmp_path):
    with running_agent(tmp_path / "inner/uploads", "--max-upload", 2) as agent, channel_to(agent) as channel:
        with pytest.raises(grpc.RpcError, match=cause):
            list(channel.stream_stream("/hone.agent.Agent/Attach")(iter(messages), timeout=30))
        assert list(Path("inner").rglob("*")) == [Path("inner/uploads")]
        serving = b"\x08\x01"
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=30) == serving


def test_uploads_are_kept_by_hash_until_the_agent_ends(tmp_path):
    Path("wide.hone").write_text("task t { input x: f32[600000] output y[i: 600000] = x[i] + 1 }")
    hone("compile", "wide.hone", "-o", "out")
    with running_agent(tmp_path / "uploads") as agent:
        for _ in range(2):
            assert hone("validate", "out", "wide.hone", "--device", agent.address)["passed"]
        # The noise, the bright and the flat input, once each.
        assert [len(file.stem) for file in Path("uploads").iterdir()] == 3 * [len(HASH)]
    assert list(Path("uploads").iterdir()) == []


def test_an_older_runner_is_named(tmp_path, refused):
    with running_agent(tmp_path, "--", *STAND_IN, "--protocol", 0) as agent:
        assert "upgrade Hone on the device" in refused("devices", "--device", agent.address, status=1)


def test_clients_take_turns(tmp_path):
    with running_agent(tmp_path, "--", *STAND_IN, "--delay", 0.7, "--journal", tmp_path / "journal") as agent:
        tune = [BIN / "hone", "tune", "ops.hone", "--device", agent.address, "--trials", 1, "--log"]
        with (
            running([*tune, "a.db"]) as first,
            running([*tune, "b.db"]) as second,
            running([*tune, "c.db"]) as third,
        ):
            assert [each.wait(120) for each in (first, second, third)] == [0, 0, 0]
    assert Path("journal").read_text().split() == ["begin", "end"] * 6


def test_a_silent_clients_lease_expires(tmp_path):
    hello = b"\x02\x08\x01"
    with running_agent(tmp_path, "--lease", 2) as agent:
        connect = [BIN / "hone-agent", "--connect", f"127.0.0.1:{agent.port}"]
        with running(connect, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
            client.stdin.write(hello)
            client.stdout.read(1)
            (runner,) = runners_of(agent)
            assert "unlimited" not in next(
                line
                for line in Path(f"/proc/{runner}/limits").read_text().splitlines()
                if "file size" in line
            )
            client.send_signal(signal.SIGSTOP)
            wait_until(lambda: not runners_of(agent))
        assert len(hone("devices", "--device", agent.address)["devices"]) == 1
