"""Reports as one HTML file that needs no network, and as JSON."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

import adads_ros
from adads_ros.report import plots
from adads_ros.report.measures import COMPARED, MEASURES, METHODS, RUN, Measure
from adads_ros.report.pictures import Scales, data_uri
from adads_ros.report.report import Report
from adads_ros.report.thresholds import Check

FORMAT_VERSION = 1
_SLIDE = "this.parentNode.style.setProperty(`--at`,this.value+`%`)"
"""The page's only script. Its policy allows this text and no other."""
Checked = Sequence[tuple[Report, Sequence[Check]]]


class Row(NamedTuple):
    name: str
    measure: Measure
    cells: list[tuple[str, bool]]
    """For each method, the text and whether it is the best."""


def write_page(path: Path, reports: Checked) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        sections=[_section(report, checks) for report, checks in reports],
        slide=_SLIDE,
        slide_hash=base64.b64encode(hashlib.sha256(_SLIDE.encode()).digest()).decode(),
        data_uri=data_uri,
        methods=METHODS,
        measures=MEASURES,
        width=plots.WIDTH,
        height=plots.HEIGHT,
        version=adads_ros.__version__,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def write_json(path: Path, reports: Checked) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "passed": all(check.passed for _, checks in reports for check in checks),
        "reports": [{**report.as_json(), "checks": list(map(vars, checks))} for report, checks in reports],
    }
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _compared_rows(report: Report) -> Iterator[Row]:
    for name, measure in COMPARED.items():
        values = [scores.get(name) for scores in report.scores.values()]
        if known := [value for value in values if value is not None]:
            best = {"lower": min(known), "higher": max(known)}.get(measure.better)
            yield Row(name, measure, [("", False) if v is None else (measure.text(v), v == best) for v in values])


def _run_rows(figures: Mapping[str, float]) -> list[Row]:
    return [Row(name, each, [(each.text(figures[name]), False)]) for name, each in RUN.items() if name in figures]


def _section(report: Report, checks: Sequence[Check]) -> dict[str, Any]:
    examples = [*report.worst, *report.best]
    return {
        "report": report,
        "checks": checks,
        "columns": [METHODS.get(method, method) for method in report.methods],
        "compared": list(_compared_rows(report)),
        "run": _run_rows(report.figures),
        "plots": plots.plots(report.frames),
        "scales": Scales(examples) if examples else None,
    }
