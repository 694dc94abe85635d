"""A stand-in for a Buildroot board: the adbd of Android 4.2.2, for the real adb to talk to.

Like that one, it has no shell_v2 and no exec service, takes 4096 bytes a message, and runs each command on a
terminal in its default modes, without an exit status. It is a shell without a password: start it only through
running_adbd().
"""

import contextlib
import os
import pty
import queue
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

MOST_BYTES = 4096


class Stream:
    """One service. Each side waits for an OKAY before it writes again."""

    def __init__(self, link, number):
        self.link, self.number = link, number
        self.received = queue.Queue()
        self.may_write = threading.Semaphore(0)
        self.pending = b""

    def write(self, data):
        self.link.send(b"WRTE", self.number, self.number, data)
        self.may_write.acquire()

    def next(self):
        """Empty once the host has closed the stream."""
        data = self.received.get()
        self.link.send(b"OKAY", self.number, self.number)
        return data

    def read(self, count):
        while len(self.pending) < count:
            self.pending += self.next() or b"QUIT\0\0\0\0"
        data, self.pending = self.pending[:count], self.pending[count:]
        return data


def shell(stream, command):
    master, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(["setsid", "--ctty", "/bin/sh", "-c", command], **streams)
    os.close(terminal)

    def feed():
        with contextlib.suppress(OSError):
            while data := stream.next():
                os.write(master, data)
        process.kill()

    threading.Thread(target=feed, daemon=True).start()
    with contextlib.suppress(OSError):
        while data := os.read(master, MOST_BYTES):
            stream.write(data)
    process.wait()


def sync(stream):
    while (request := struct.unpack("<4sI", stream.read(8)))[0] != b"QUIT":
        name = stream.read(request[1]).decode()
        if request[0] == b"STAT":
            stream.write(struct.pack("<4s3I", b"STAT", Path(name).stat().st_mode, 0, 0))
            continue
        with Path(name.rpartition(",")[0]).open("wb") as file:
            while (piece := struct.unpack("<4sI", stream.read(8)))[0] == b"DATA":
                file.write(stream.read(piece[1]))
        stream.write(b"OKAY\0\0\0\0")


class Link:
    def __init__(self, connection):
        self.connection = connection
        self.lock = threading.Lock()

    def send(self, command, first, second, data=b""):
        magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        with self.lock:
            self.connection.sendall(
                struct.pack("<4s5I", command, first, second, len(data), sum(data), magic) + data
            )

    def run_service(self, stream, name):
        if name == "sync:":
            sync(stream)
        elif name.startswith("shell:"):
            shell(stream, name.removeprefix("shell:"))
        self.send(b"CLSE", stream.number, stream.number)

    def serve(self, is_locked):
        streams = {}
        incoming = self.connection.makefile("rb")
        while head := incoming.read(24):
            command, number, _, length, _, _ = struct.unpack("<4s5I", head)
            data = incoming.read(length)
            if is_locked:
                if (command, number) != (b"AUTH", 3):  # After the host's public key, a user would be asked.
                    self.send(b"AUTH", 1, 0, os.urandom(20))
            elif command == b"CNXN":
                self.send(b"CNXN", 0x01000000, MOST_BYTES, b"device::\0")
            elif command == b"OPEN":
                assert length <= MOST_BYTES
                streams[number] = Stream(self, number)
                self.send(b"OKAY", number, number)
                service = (streams[number], data.rstrip(b"\0").decode())
                threading.Thread(target=self.run_service, args=service, daemon=True).start()
            elif command == b"OKAY":
                streams[number].may_write.release()
            elif number in streams:
                streams[number].received.put(data)


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 6555)) as server:
        while True:
            accepted = server.accept()[0]
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=Link(accepted).serve, args=["--locked" in sys.argv], daemon=True).start()
