import json
import subprocess

import pytest

from tools.scripting.command import BIN


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
