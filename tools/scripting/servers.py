"""A real sshd on loopback, and a real adbd in a network namespace of its own.

Each gives its --device, and writes into `tools` the wrapper with which the client program reaches it.
"""

import os
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tools.scripting.command import BIN, ROOT
from tools.scripting.namespaces import unshare

UNPACKED = ROOT / "build/unpacked"


def wait_until(condition: Callable[[], Any], seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def running(command: Sequence[object], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write_wrapper(file: Path, command: Sequence[object]) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    file.chmod(0o700)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running_sshd(
    folder: Path, tools: Path, within: Sequence[object] = (), prologue: str = "true"
) -> Iterator[str]:
    """Each command runs as an argument of `within`, and after `prologue`."""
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
    start = shlex.join(map(str, within))
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "PidFile": folder / "pid",
        "SetEnv": f'"XDG_CACHE_HOME={folder}/a cache"',
        # As many login scripts do, this prints something first.
        "ForceCommand": f'printf welcome; {prologue}; exec {start} sh -c "$SSH_ORIGINAL_COMMAND"',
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
    with running([UNPACKED / "sshd/usr/sbin/sshd", "-D", "-q", "-f/dev/null", *options], env=accounts):
        wait_until((folder / "pid").exists)
        yield f"ssh://tester@127.0.0.1:{port}"


ADBD = [
    "/usr/bin/env",
    f"LD_LIBRARY_PATH={UNPACKED / 'adbd/usr/lib/x86_64-linux-gnu/android'}",
    "ADBD_PORT=6555",
    BIN / "without-vsock",
    UNPACKED / "adbd/usr/lib/android-sdk/platform-tools/adbd",
]


@contextmanager
def running_adbd(folder: Path, tools: Path, adbd: Sequence[object] = ADBD) -> Iterator[str]:
    """adbd is a shell without a password, so it never runs where anything but loopback exists.

    The command `adbd` listens on port 6555.
    """
    home = ["env", f"HOME={folder}", f"XDG_CACHE_HOME={folder}", f"TMPDIR={folder}"]
    with ExitStack() as stack:
        start = "ip link set lo up && echo up && exec sleep 36000"
        isolated = unshare("--net")
        holder = stack.enter_context(running([*isolated, "sh", "-c", start], stdout=subprocess.PIPE))
        assert holder.stdout is not None and holder.stdout.readline() == b"up\n"
        user = ["--user", "--preserve-credentials"] if "--map-root-user" in isolated else []
        inside = ["nsenter", f"--target={holder.pid}", "--net", *user, *home]
        for server in (adbd, [shutil.which("adb"), "nodaemon", "server"]):
            stack.enter_context(running([*inside, *server], stderr=subprocess.DEVNULL))
        tables = [Path(f"/proc/{holder.pid}/net/{name}") for name in ("tcp", "tcp6")]
        for port in (f":{5037:04X} ", f":{6555:04X} "):
            wait_until(partial(is_listed, port, tables))
        write_wrapper(tools / "adb", [*inside, shutil.which("adb")])
        yield "adb://127.0.0.1:6555"


def is_listed(port: str, tables: list[Path]) -> bool:
    return any(port in table.read_text() for table in tables)
