"""The manual says what the code does, and its links lead somewhere."""

import ast
import re
from pathlib import Path
from typing import get_args

import yaml

from adads_ros.pipeline.outputs import TOPICS
from adads_ros.settings import FIELDS, FIXED_ONCE_CONFIGURED, Settings, limits
from adads_ros.settings_files import presets

ROOT = Path(__file__).resolve().parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def rows(name, heading):
    """The cells of the tables' body rows under this heading."""
    text = page(name).partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [
        [cell.strip() for cell in row.split("|")] for row in re.findall(r"^\| (.*) \|\n(?!\|-)", text, re.MULTILINE)
    ]


def quoted(cell):
    return re.findall("`(.+?)`", cell)


def test_every_parameter_is_listed_with_its_default_values_and_meaning():
    table = {quoted(row[0])[0]: row for row in rows("node.md", "Parameters")}
    assert list(table) == list(FIELDS)
    assert Settings().updated({name: yaml.safe_load(quoted(row[1])[0]) for name, row in table.items()}) == Settings()
    for name, (label, _, values, meaning) in table.items():
        assert meaning == FIELDS[name].description
        assert label.endswith("†") == (name in FIXED_ONCE_CONFIGURED)
        if limits(name):
            assert tuple(map(float, values.split(" to "))) == limits(name)
        elif isinstance(FIELDS[name].default, str):
            assert tuple(quoted(values)) == get_args(FIELDS[name].annotation)


def test_every_output_is_listed_with_its_type():
    ours = {f"`~/{topic}`": type_name.rpartition("/")[2] for topic, type_name in TOPICS.items()}
    assert {row[0]: row[1] for row in rows("node.md", "Outputs")} == {**ours, "`/diagnostics`": "DiagnosticArray"}


def test_every_camera_preset_is_listed():
    assert {quoted(row[0])[0] for row in rows("cameras.md", "Presets")} == presets().keys() - {"adads", "demo"}


def test_every_message_in_the_troubleshooting_page_is_one_of_ours():
    trees = [ast.parse(path.read_bytes()) for path in (ROOT / "adads_ros").rglob("*.py")]
    strings = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    for heading in ("No output", "Skipped frames", "Warnings", "At start"):
        messages = [message for row in rows("troubleshooting.md", heading) for message in quoted(row[0])]
        assert messages
        assert [message for message in messages if message not in strings] == []


def anchors(path):
    prose = re.sub("```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall("^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading_and_every_page_and_picture_has_one():
    reached = set()
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), f"{path.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{path.name} links to {name}#{anchor}"
            reached.add(target)
    assert set(ROOT.glob("docs/**/*.*")) <= reached
