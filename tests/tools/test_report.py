import json
from html.parser import HTMLParser
from pathlib import Path

from tools.scripting.command import ROOT, hone

NAME = '</pre><script>alert("x")</script> & é'


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path(file).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_report_stands_alone_and_names_stay_text():
    lines = [json.loads(line) for line in (ROOT / "tests/db/format1/whole.jsonl").read_text().splitlines()]
    for line in lines:
        if "name" in line:
            line["name"] = NAME
    lines[-1].update(status="crashed", message=NAME)
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    hone("report", "log.jsonl", "-o", "report.html")

    page = Page("report.html")
    assert "script" not in page.tags
    assert all(link.startswith("#") for link in page.links)
    assert {NAME, "Latency against tuning time", "Roofline", "Predicted against measured", "crashed"} <= set(
        page.texts
    )
    assert {line["text"] for line in lines if "text" in line} <= set(page.texts)
    tasks = hone("tasks", ROOT / "tests/db/format1/tasks.hone", "--log", "log.jsonl")["tasks"]
    assert {f"{100 * task['share']:.1f}%" for task in tasks} <= set(page.texts)


def test_an_empty_log_has_a_report():
    Path("t.db").touch()
    hone("report", "t.db", "-o", "report.html")
    assert "The log has no records yet." in Page("report.html").texts
