"""The rules of docs/architecture.md that a compiler does not check."""

import json
import re
from collections import Counter

from tools.scripting.command import BIN, ROOT

FOLDERS = "support ir requests frontend schedules cost_model codegen rpc db tuner backends driver tools"
SOURCES = {
    file.relative_to(ROOT): file.read_text()
    for folder in FOLDERS.split()
    for file in (ROOT / folder).rglob("*")
    if file.suffix in (".h", ".cpp")
}


def test_the_command_line_is_built_without_sight_of_what_lies_below_the_driver():
    commands = json.loads((BIN.parent / "compile_commands.json").read_text())
    roots = {
        root
        for each in commands
        if re.search("/tools/(cli|report)/", each["file"])
        for root in re.findall(rf"-I{re.escape(str(BIN.parent))}/include/(\w+)", each["command"])
    }
    assert roots == {"tools", "driver", "requests", "frontend", "ir", "support"}


def test_only_back_ends_the_table_and_schedule_rules_ask_whether_a_target_is_a_gpu():
    asking = [str(file) for file, text in SOURCES.items() if re.search(r"launches_grids|\bis_gpu\b", text)]
    # The runner is the back ends' other end, on the device.
    allowed = ("backends/cpu/", "backends/opencl/", "ir/targets/", "schedules/", "rpc/runner/")
    assert asking
    assert [file for file in asking if not file.startswith(allowed)] == []


def test_no_two_headers_define_the_same_type():
    """The linker would take the members of one for both."""
    definition = re.compile(r"^(?:struct|class|enum class) (\w+)[^;\n]*{", re.MULTILINE)
    names = Counter(
        (re.search(r"^namespace (\S+)", text, re.MULTILINE)[1], name)
        for file, text in SOURCES.items()
        if file.suffix == ".h" and "api" not in file.parts
        for name in definition.findall(text)
    )
    assert names["hone", "Task"] == 1
    assert [name for name, count in names.items() if count > 1] == []
