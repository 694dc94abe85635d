"""A real sshd on loopback, and a real adbd in a network namespace of its own.

Each gives its --device, and writes into `tools` the wrapper with which the client program reaches it.
"""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.namespaces import unshare
from tools.scripting.command import BIN, ROOT

UNPACKED = ROOT / "build/unpacked"
STAND_IN = [sys.executable, ROOT / "tests/support/stand_in_runner.py", BIN / "hone-runner"]


def runners_of(agent):
    return [
        int(pid)
        for file in Path(f"/proc/{agent.process.pid}/task").glob("*/children")
        for pid in file.read_text().split()
    ]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write_wrapper(file, command):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    file.chmod(0o700)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_sshd(folder, tools):
    for key in ("host", "user"):
        subprocess.check_call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key])
    port = free_port()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    write_wrapper(
        tools / "ssh",
        [
            shutil.which("ssh"),
            "-F/dev/null",
            "-i",
            folder / "user",
            "-oIdentitiesOnly=yes",
            "-oIdentityAgent=none",
            f"-oUserKnownHostsFile={folder / 'known'}",
        ],
    )
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "PidFile": folder / "pid",
        "SetEnv": f'"XDG_CACHE_HOME={folder}/a cache"',
        # As many login scripts do, this prints something first.
        "ForceCommand": 'printf welcome; eval "$SSH_ORIGINAL_COMMAND"',
    }
    # It sees accounts of the test's own, among them the one that it separates privileges with.
    (folder / "passwd").write_text(
        f"tester:*:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    )
    accounts = {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_PASSWD": folder / "passwd",
        "NSS_WRAPPER_GROUP": "/etc/group",
    }
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    options = [f"-o{key}={value}" for key, value in settings.items()]
    with running([UNPACKED / "sshd/usr/sbin/sshd", "-D", "-e", "-f/dev/null", *options], env=accounts):
        wait_until((folder / "pid").exists)
        yield f"ssh://tester@127.0.0.1:{port}"


@contextmanager
def running_adbd(folder, tools):
    """adbd is a shell without a password, so it never runs where anything but loopback exists."""
    home = ["env", f"HOME={folder}", f"XDG_CACHE_HOME={folder}", f"TMPDIR={folder}"]
    libraries = f"LD_LIBRARY_PATH={UNPACKED / 'adbd/usr/lib/x86_64-linux-gnu/android'}"
    quiet = {"stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        start = "ip link set lo up && echo up && exec sleep 3600"
        isolated = unshare("--net")
        holder = stack.enter_context(running([*isolated, "sh", "-c", start], stdout=subprocess.PIPE))
        assert holder.stdout.readline() == b"up\n"
        user = ["--user", "--preserve-credentials"] if "--map-root-user" in isolated else []
        inside = ["nsenter", f"--target={holder.pid}", "--net", *user, *home]
        stack.enter_context(
            running(
                [
                    *inside,
                    libraries,
                    "ADBD_PORT=6555",
                    BIN / "without-vsock",
                    UNPACKED / "adbd/usr/lib/android-sdk/platform-tools/adbd",
                ],
                **quiet,
            )
        )
        stack.enter_context(running([*inside, shutil.which("adb"), "nodaemon", "server"], **quiet))
        wait_until(
            lambda: all(
                f":{port:04X} "
                in Path(f"/proc/{holder.pid}/net/tcp").read_text()
                + Path(f"/proc/{holder.pid}/net/tcp6").read_text()
                for port in (5037, 6555)
            )
        )
        write_wrapper(tools / "adb", [*inside, shutil.which("adb")])
        yield "adb://127.0.0.1:6555"
