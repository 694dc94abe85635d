"""A stand-in for a board that we lack: this machine's runner, as another machine, slower or faulty."""

import argparse
import io
import json
import random
import struct
import subprocess
import sys
import time
import uuid
from pathlib import Path

# See rpc/protocol.h for the calls, and for the numbers of the fields.
HELLO, ADD_CODE, ADD_KERNEL, SET_REFERENCE, CHECK, TIME = 1, 5, 6, 8, 9, 10


def varint(value):
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value >= 0x80 else bytes([value])


def read_varint(read):
    """None at the end."""
    if not (byte := read(1)):
        return None
    return byte[0] & 0x7F | (read_varint(read) << 7 if byte[0] & 0x80 else 0)


def read_frame(stream):
    length = read_varint(stream.read)
    return None if length is None else stream.read(length)


def write_frame(stream, message):
    stream.write(varint(len(message)) + message)
    stream.flush()


def decode(message):
    """Each field's values, by its number."""
    fields, read = {}, io.BytesIO(message).read
    while tag := read_varint(read):
        value = struct.unpack("<d", read(8))[0] if tag & 7 == 1 else read_varint(read)
        fields.setdefault(tag >> 3, []).append(read(value) if tag & 7 == 2 else value)
    return fields


def encode(fields):
    def one(number, value):
        if isinstance(value, float):
            return varint(number << 3 | 1) + struct.pack("<d", value)
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(one(number, value) for number, values in fields.items() for value in values)


def as_another_device(report, options):
    report |= {1: [options.protocol], 7: [str(uuid.uuid4())]}
    described = json.loads(options.device)
    if described:
        cluster = {1: [described["cpu_model"]], 2: described["cores"], 6: described.get("siblings", [])}
        report |= {2: described["features"], 3: [encode(cluster)], 4: [""]}
    return report


def changed(call, reply, options):
    if call == HELLO:
        return as_another_device(reply, options)
    if call == SET_REFERENCE and options.fault == "wrong":
        output = decode(reply[3][0])
        reply[3][0] = encode(output | {1: [output[1][0][::-1]]})
    if call == TIME and options.fault in ("stopped-clock", "busy"):
        factors = [0.0] if options.fault == "stopped-clock" else [1, 2, 3, 5, 8]
        reply[1] = [encode({1: [ms * random.choice(factors) for ms in decode(each)[1]]}) for each in reply[1]]
    return reply


class Simulation:
    """Gives each kernel the time that follows its code, within 1%; see simulated_device.h."""

    def __init__(self):
        self.ms_by_id = {}

    def changed(self, call, request, reply):
        if call == ADD_CODE:
            self.ms_by_id[request[1][0]] = float(request[2][0].rpartition(b"\n")[2])
        if call == ADD_KERNEL:
            self.ms_by_id[request[1][0]] = self.ms_by_id[request[3][0]]
        if call == TIME:
            rounds = range(request[2][0])
            times = [[self.ms_by_id[k] * random.uniform(0.99, 1.01) for _ in rounds] for k in request[1]]
            reply[1] = [encode({1: each}) for each in times]
        return reply


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner")
    parser.add_argument("--delay", type=float, default=0, help="seconds added to each check of a kernel")
    parser.add_argument("--journal", type=Path, help="gets a line as each check begins and ends")
    parser.add_argument("--protocol", type=int, default=1)
    parser.add_argument("--device", default="{}", help="JSON, with cpu_model, features, cores and siblings")
    parser.add_argument("--fault", choices=["no-loading", "wrong", "stopped-clock", "busy"])
    parser.add_argument("--simulates", action="store_true")
    options = parser.parse_args()
    simulation = Simulation()
    random.seed(1)
    runner = subprocess.Popen([options.runner], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def note(line):
        if options.journal:
            with options.journal.open("a") as journal:
                print(line, file=journal)

    while request := read_frame(sys.stdin.buffer):
        fields = decode(request)
        (call,) = fields[1]
        if call == CHECK:
            note("begin")
            time.sleep(options.delay)
        if call == ADD_CODE and options.fault == "no-loading":
            request = encode(fields | {2: [encode(decode(fields[2][0]) | {2: [b"no ELF file"]})]})
        write_frame(runner.stdin, request)
        if (response := read_frame(runner.stdout)) is None:
            return
        if call == CHECK:
            note("end")
        answer = decode(response)
        reply = decode(answer[2][0])
        if options.simulates:
            reply = simulation.changed(call, decode(fields[2][0]), reply)
        if reply:
            answer[2] = [encode(changed(call, reply, options))]
        write_frame(sys.stdout.buffer, encode(answer))


if __name__ == "__main__":
    main()
