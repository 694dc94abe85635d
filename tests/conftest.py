import json
import os
import subprocess
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest

from tests.support.stand_ins import OLD_ADBD
from tools.scripting.agent import running_agent
from tools.scripting.arrays import TOLERANCE, random_inputs, relative_error
from tools.scripting.command import BIN, hone, run_compiled, save_arrays
from tools.scripting.peers import peer_tensors
from tools.scripting.servers import running_adbd, running_sshd


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HONE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def refused():
    """Runs hone, checks that it refuses its input in both forms of output, and gives the message."""

    def run(*arguments, status=2):
        done = subprocess.run([BIN / "hone", *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        message = json.loads(done.stdout)["error"]
        assert message in done.stderr
        return message

    return run


@pytest.fixture
def matches_peer():
    """Compiles a model; compares its outputs with its peer's, and inner tensors with the evaluator's."""

    def check(model, *flags, lo=-1, hi=1):
        hone("compile", model, "-o", "out", *flags)
        inputs = random_inputs(json.loads(Path("out/manifest.json").read_text())["inputs"], lo, hi)
        wanted = peer_tensors(Path(model), inputs, inner=[])
        errors = {
            name: relative_error(got, wanted[name])
            for name, got in run_compiled(Path("out"), inputs)["outputs"]
        }
        assert errors.keys() == wanted.keys()
        assert {name: error for name, error in errors.items() if error > TOLERANCE} == {}
        assert hone("validate", "out", model, "--layers", "--inputs", *save_arrays(inputs, Path(), "x"))[
            "passed"
        ]

    return check


@pytest.fixture
def tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{os.environ['PATH']}")
    return tmp_path / "tools"


@pytest.fixture(params=["local", "grpc", "ssh", "adb", "old-adb"])
def device(request, tmp_path, tools):
    if request.param == "grpc":
        with running_agent(tmp_path / "uploads") as agent:
            yield agent.address
    else:
        start = {
            "local": lambda *_: nullcontext("local"),
            "ssh": running_sshd,
            "adb": running_adbd,
            "old-adb": partial(running_adbd, adbd=OLD_ADBD),
        }[request.param]
        with start(tmp_path, tools) as address:
            yield address
