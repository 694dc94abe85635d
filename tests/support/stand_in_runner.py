"""A stand-in for a board that we lack: this machine's runner, as another machine and slower."""

import argparse
import subprocess
import sys
import time
import uuid
from pathlib import Path

CHECK = 9  # See Call in rpc/protocol.h.


def read_frame(stream):
    """Its length as written, and its message; both are empty at the end."""
    head = stream.read(1)
    while head and head[-1] & 0x80:
        head += stream.read(1)
    return head, stream.read(sum((byte & 0x7F) << 7 * k for k, byte in enumerate(head)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner")
    parser.add_argument("--delay", type=float, default=0, help="seconds added to each check of a kernel")
    parser.add_argument("--journal", type=Path, help="gets a line as each check begins and ends")
    parser.add_argument("--protocol", type=int, default=1)
    options = parser.parse_args()
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    runner = subprocess.Popen([options.runner], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def note(line):
        if options.journal:
            with options.journal.open("a") as journal:
                print(line, file=journal)

    while (request := read_frame(sys.stdin.buffer))[0]:
        is_check = request[1][1] == CHECK
        if is_check:
            note("begin")
            time.sleep(options.delay)
        runner.stdin.write(b"".join(request))
        runner.stdin.flush()
        head, response = read_frame(runner.stdout)
        if is_check:
            note("end")
        if boot in response:
            response = response.replace(boot, str(uuid.uuid4()).encode()).replace(
                b"\x08\x01", bytes([8, options.protocol]), 1
            )
        sys.stdout.buffer.write(head + response)
        sys.stdout.buffer.flush()
        if not head:
            return


if __name__ == "__main__":
    main()
