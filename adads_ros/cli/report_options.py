"""Options for what becomes of an evaluation: a page, JSON and an exit status."""

import argparse
import sys
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from adads_ros.cli.outputs import add_overwrite_argument
from adads_ros.errors import AdadsError
from adads_ros.files import OutputFiles
from adads_ros.report.measures import MEASURES, METHODS, RUN
from adads_ros.report.page import write_json, write_page
from adads_ros.report.report import Report
from adads_ros.report.thresholds import Threshold

THRESHOLD_FAILED = 3


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the report")
    group.add_argument("--report", type=Path, metavar="FILE.html", help="write one page that opens offline")
    group.add_argument("--json", type=Path, metavar="FILE.json", help="write the same figures, and every frame's")
    group.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="LIMIT",
        help=f"exit with {THRESHOLD_FAILED} unless this holds, such as 'rmse_m<=0.05' or 'valid_fraction>0.9'",
    )
    add_overwrite_argument(parser)


def check_report_arguments(args: argparse.Namespace, files: OutputFiles) -> None:
    """Call before the run. The suffixes keep a slip of the hand from overwriting a bag or an image."""
    for text in args.require:
        Threshold.parse(text)
    for flag, path, suffixes in (("--report", args.report, (".html", ".htm")), ("--json", args.json, (".json",))):
        if path is None:
            continue
        if path.is_dir() or path.suffix.lower() not in suffixes:
            raise AdadsError(f"{flag} {path} must name a {suffixes[0]} file")
        files.claim(path)


def print_figures(report: Report) -> None:
    scores = report.scores
    rows = [["", *(METHODS.get(method, method) for method in scores)]]
    for name in dict.fromkeys(name for each in scores.values() for name in each):
        rows.append([name, *(MEASURES[name].text(each[name]) if name in each else "" for each in scores.values())])
    rows += [[name, MEASURES[name].text(report.figures[name])] for name in RUN if name in report.figures]
    first, *widths = (max(map(len, column)) for column in zip_longest(*rows, fillvalue=""))
    for name, *cells in rows:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
    for note in report.notes:
        print(f"note: {note}", file=sys.stderr)


def deliver(reports: Report | Sequence[Report], args: argparse.Namespace, files: OutputFiles) -> int:
    """Write the files that were asked for, print the figures, verdicts and checks, and return the exit status."""

    reports = reports if isinstance(reports, Sequence) else [reports]
    checked = [(report, [Threshold.parse(text).check(report.figures) for text in args.require]) for report in reports]
    for path, write in ((args.json, write_json), (args.report, write_page)):
        if path is not None:
            with files.writing(path) as partial:
                write(partial, checked)
    for report in reports:  # after the files, since a reader that closes the pipe ends the command
        print(report.title)
        print_figures(report)
        print(flush=True)
    for report, checks in checked:
        if report.rig:
            print(report.rig.message)
        print(f"{report.title}: {report.verdict.headline} {report.verdict.reason}")
        for check in checks:
            print(f"  {check}")
    if written := [str(path) for path in (args.report, args.json) if path is not None]:
        print(f"Wrote {' and '.join(written)}")
    return 0 if all(check.passed for _, checks in checked for check in checks) else THRESHOLD_FAILED
