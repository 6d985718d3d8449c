"""The comma-separated lists that come with data sets."""

import csv
from pathlib import Path

from adads_ros.errors import AdadsError


def read_rows(path: Path) -> list[list[str]]:
    """Cells without the spaces around them, and no empty rows."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file, skipinitialspace=True)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise AdadsError(f"{path} is not comma-separated text in UTF-8: {error}") from error
    return [row for row in rows if any(row)]


def read_columns(path: Path, *names: str) -> list[list[str]]:
    """Each row's cells under these headings."""
    header, *rows = read_rows(path) or [[]]
    header = [name.lower() for name in header]
    if missing := [name for name in names if name.lower() not in header]:
        raise AdadsError(f"{path} has no column `{missing[0]}`: its first line must name them, separated by commas")
    places = [header.index(name.lower()) for name in names]
    return [[row[place] if place < len(row) else "" for place in places] for row in rows]
