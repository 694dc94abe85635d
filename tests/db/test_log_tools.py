"""Merging, exporting and pruning; and logs of format 1, which every release must open whole."""

import itertools
import json
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tools.scripting.command import BIN, hone
from tools.scripting.namespaces import unshare

FROZEN = Path(__file__).parent / "format1"
TASKS = FROZEN / "tasks.hone"


def export(log, *flags):
    return subprocess.check_output([BIN / "hone", "log", "export", log, *flags], text=True)


def edited(name, *statements):
    shutil.copy(FROZEN / "log.sqlite", name)
    with closing(sqlite3.connect(name)) as database:
        database.executescript(";".join(statements))
    return name


def test_the_frozen_log_and_exports_open_whole():
    whole = (FROZEN / "whole.jsonl").read_text()
    assert export(edited("t.db")) == export(FROZEN / "whole.jsonl") == whole
    assert export("t.db", "--best-only") == (FROZEN / "best.jsonl").read_text()
    assert hone("log", "show", "t.db")["trials"] == whole.count('{"type":"trial"') > 0
    libraries = set()
    for log in ("t.db", FROZEN / "whole.jsonl", FROZEN / "best.jsonl"):
        assert hone("compile", TASKS, "--log", log, "--require-tuned", "-o", "out")["tuned"] == 2
        libraries.add(Path("out/libkernels.so").read_bytes())
    assert len(libraries) == 1


def test_merging_gives_the_same_in_any_order_and_when_repeated():
    rename = [f"UPDATE {table} SET run = run || 'x'" for table in ("trials", "final_rounds")]
    logs = [
        FROZEN / "best.jsonl",
        edited("a.db"),
        # The same times, but other runs, winners, names and peaks.
        edited(
            "b.db",
            *rename,
            "UPDATE final_rounds SET winner_ms = 7",
            "UPDATE subjects SET name = 'a' || name",
            "UPDATE devices SET name = 'other'",
            "UPDATE settings SET peak_flops_per_second = 1e15",
        ),
    ]
    results = set()
    for number, order in enumerate(itertools.permutations(logs)):
        out = f"merged{number}.db"
        hone("log", "merge", out, *order[:2])
        trials = hone("log", "merge", out, order[2])["trials"]
        assert hone("log", "merge", out, out, *order)["added_trials"] == 0
        results.add((export(out), json.dumps(hone("log", "show", out)), trials))
    assert len(results) == 1
    assert results.pop()[2] == 2 * hone("log", "show", "a.db")["trials"]


def test_two_devices_of_one_name_stay_apart(refused):
    hone("tune", TASKS, "--log", "here.db", "--trials", 0, "--device-name", "board")
    hone("log", "merge", "all.db", "here.db", edited("there.db"))
    names = {
        each["device"]
        for each in hone("log", "show", "all.db")["settings"]
        if each["device"].startswith("board-")
    }
    assert len(names) == 2
    assert "choose one" in refused("compile", TASKS, "--log", "all.db", "-o", "out")
    name = names.pop()
    assert [each["device"] for each in hone("log", "show", "all.db", "--device", name)["settings"]] == [name]
    hone("log", "prune", "all.db", "--drop-device", name)
    assert hone("compile", TASKS, "--log", "all.db", "-o", "out")["tuned"] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it_is_the_same(encoding):
    whole = (FROZEN / "whole.jsonl").read_text()
    copies = 2**21 // len(whole)  # More than is read at once.
    edited_elsewhere = "\x1b[1m" + whole.replace('"threads":1,', '"threads":1.0,') + "\x1b[0m\n"
    Path("saved.jsonl").write_bytes(
        (edited_elsewhere * copies).rstrip().replace("\n", "\r\n").encode(encoding)
    )
    hone("log", "import", "t.db", "saved.jsonl")
    assert export("t.db") == whole


def test_standard_input_may_be_a_socket_as_some_job_runners_give():
    best = (FROZEN / "best.jsonl").read_text()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(best.encode())
        ours.shutdown(socket.SHUT_WR)
        subprocess.run([BIN / "hone", "log", "import", "t.db", "-"], stdin=theirs, check=True)
    assert export("t.db") == best


def test_a_bad_or_newer_input_changes_nothing(refused):
    lines = (FROZEN / "whole.jsonl").read_text().splitlines(keepends=True)
    before = Path(edited("t.db")).read_bytes()
    for text, cause in [
        ('{"hone_log":2}\n', "upgrade Hone"),
        ("some notes\n", "not a Hone log"),
        ("", "not a Hone log"),
        ("".join(lines)[:-20], f"bad.jsonl:{len(lines)}: it is no JSON object"),
        (lines[0] + lines[-1], "bad.jsonl:2: no line above"),
        ("".join(lines).replace('"status":"ok"', '"status":"fine"'), "unknown status 'fine'"),
        (
            "".join(lines).replace('"winner_ms":', '"winner_ms":-'),
            '"winner_ms" is missing or of the wrong kind',
        ),
    ]:
        Path("bad.jsonl").write_text(text)
        assert cause in refused("log", "import", "t.db", FROZEN / "whole.jsonl", "bad.jsonl")
    assert "would be overwritten" in refused("log", "export", "t.db", "-o", "./t.db")
    assert Path("t.db").read_bytes() == before

    newer = Path(edited("newer.db", "PRAGMA user_version = 2")).read_bytes()
    for command in (["merge", "newer.db", "t.db"], ["merge", "t.db", "newer.db"], ["prune", "newer.db"]):
        assert "upgrade Hone" in refused("log", *command)
    assert Path("newer.db").read_bytes() == newer


def test_pruning_keeps_the_best_and_the_fastest():
    def fastest():
        return hone("log", "show", "t.db", "--task", "blur")["settings"][0]["tasks"][0]["fastest"]

    best, whole, leaders = export(edited("t.db"), "--best-only"), export("t.db"), fastest()
    would = hone("log", "prune", "t.db", "--keep", 2, "--dry-run")["removed_trials"]
    assert export("t.db") == whole
    assert hone("log", "prune", "t.db", "--keep", 2)["removed_trials"] == would > 0
    assert fastest() == leaders[:2] != leaders
    assert export("t.db", "--best-only") == best


def on_own_disk(script):
    """Runs in a mount namespace where disk/ has room for 256 KiB."""
    Path("disk").mkdir()
    # A chroot cannot make its mounts private, so the disk might outlive the namespace.
    isolated = unshare("--mount", "--propagation=unchanged")
    mount = "mount -t tmpfs -o size=256k none disk && trap 'umount disk' EXIT && cp t.db disk/ && "
    command = [*isolated, "sh", "-c", mount + script, BIN / "hone", TASKS]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_full_disk_loses_nothing():
    whole = export(edited("t.db"))
    edited("large.db", "UPDATE trials SET run = 'large', sequence = id, message = hex(zeroblob(20000))")
    done = on_own_disk(
        '"$0" log merge disk/t.db large.db; "$0" log export large.db -o disk/t.jsonl; ls disk; cp disk/t.db .'
    )
    assert "the disk is full" in done.stderr
    assert "No space left" in done.stderr
    assert done.stdout == "t.db\n"
    assert export("t.db") == whole


def test_a_read_only_log_serves_for_compiling():
    edited("t.db")
    done = on_own_disk(
        'mount -o remount,ro disk && "$0" compile "$1" --log disk/t.db --require-tuned -o out '
        '&& "$0" log prune disk/t.db'
    )
    assert "2 tuned" in done.stdout
    assert "read-only" in done.stderr


def test_two_tuners_and_a_reader_lose_nothing():
    hone("tune", TASKS, "--log", "t.db", "--trials", 0)
    command = [BIN / "hone", "tune", TASKS, "--log", "t.db", "--trials", "10", "--json", "--seed"]
    tuners = [subprocess.Popen([*command, seed], stdout=subprocess.PIPE) for seed in "12"]
    seen = []
    while any(tuner.poll() is None for tuner in tuners):
        seen.append(hone("log", "export", "t.db")["trials"])
    results = [json.loads(tuner.communicate()[0]) for tuner in tuners]
    assert [each.get("error") for each in results] == [None, None]
    assert seen == sorted(seen)
    assert hone("log", "show", "t.db")["trials"] == sum(each["trials"] for each in results) == 20


def test_another_devices_records_are_timed_again_without_a_search(refused):
    assert "no such log" in refused("tune", TASKS, "--log", "t.db", "--retime")
    before = hone("log", "import", "t.db", FROZEN / "best.jsonl")["trials"]
    theirs = hone("compile", TASKS, "--log", "t.db", "-o", "out")
    flags = ["--target", theirs["target"], "--threads", 1]
    assert (
        hone("tune", TASKS, "--log", "t.db", "--retime", "--device-name", "here", *flags)["trials"]
        == before
        == 0
    )
    entrants = {
        each["configuration"]
        for line in hone("log", "export", "t.db")["lines"]
        for each in line.get("entrants", [])
    }
    assert entrants > {task["schedule"] for task in theirs["tasks"]}
    assert hone("compile", TASKS, "--log", "t.db", "--device", "here", "-o", "out")["tuned"] == 2


def test_a_given_name_and_an_earlier_winner_survive_a_later_log():
    setting = ["--target", "x86-64-sse4", "--threads", 1]
    hone("tune", TASKS, "--log", "a.db", "--trials", 0, "--device-name", "mine", *setting)
    tuned = hone("compile", TASKS, "--log", FROZEN / "best.jsonl", "-o", "out")["tasks"][0]["schedule"]
    with closing(sqlite3.connect("a.db")) as database, database:
        database.execute("UPDATE final_rounds SET winner = ? WHERE weight = 3", [tuned])
    hone("tune", TASKS, "--log", "b.db", "--trials", 0, *setting)
    hone("log", "merge", "b.db", "a.db")
    assert hone("tune", TASKS, "--log", "b.db", "--retime", *setting)["device"] == "mine"
    latest = [line for line in hone("log", "export", "b.db")["lines"] if line.get("weight") == 3][-1]
    assert tuned in [each["configuration"] for each in latest["entrants"]]
