"""A manifest's cells, from a workbook or from CSV as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ..configs.errors import UserError
from ..configs.reading import read_text

MAX_MANIFEST_BYTES = 50_000_000
_MAX_TITLE_LINES = 100
_START_CHARACTERS = 8192


@dataclass(frozen=True)
class Sheet:
    """The column names, the rows under them, and the text above them."""

    delimiter: str = ","
    title: str = ""
    header: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    """Each row with its line number."""


def column_key(name: str) -> str:
    """A column's name however it was typed: "Speed (RPM) " is `speed_rpm`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?i)mv/g", "mv per g", plain_text(name)))
    return "_".join(words).lower() or name.strip()


def plain_text(text: str) -> str:
    """Text with one spelling of each space, accent and width of letter."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def read_sheet(path: Path) -> Sheet:
    """The table whose column names include path and label, whatever separates its cells."""
    remedy = 'a manifest lists recordings, and is saved as "CSV UTF-8" or .xlsx'
    if is_workbook(path):
        return _read_workbook(path)
    text = read_text(path, "manifest", MAX_MANIFEST_BYTES, remedy)
    try:
        return _parse_sheet(path, io.StringIO(text).readlines())
    except csv.Error as error:
        raise UserError(f"{path} is not valid CSV ({error}): look for a quote that is never closed") from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _read_workbook(path: Path) -> Sheet:
    """The one visible sheet that names the columns."""
    from .readers.formats import explained, load_reader

    with explained(path), path.open("rb") as file:
        sheets = {
            title: list(lines) for title, lines in load_reader("workbook").sheets(file, MAX_MANIFEST_BYTES)
        }
    named = [title for title, lines in sheets.items() if _find_header(lines)]
    if len(named) > 1:
        raise UserError(f"{path} lists recordings on the sheets {', '.join(named)}: hide all but one")
    return _parse_sheet(path, sheets[named[0]] if named else [*chain(*sheets.values())])


def is_sheet(path: Path) -> bool:
    """Whether a file starts as a manifest does, and so holds no signal itself."""
    if is_workbook(path):
        from .readers.formats import explained, load_reader

        with (
            explained(path),
            path.open("rb") as book,
            closing(load_reader("workbook").sheets(book)) as sheets,
        ):
            return any(_find_header(list(islice(lines, _MAX_TITLE_LINES))) for _, lines in sheets)
    if path.suffix.lower() != ".csv":
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _find_header(file.read(_START_CHARACTERS).splitlines()) is not None
    except (OSError, csv.Error):
        return False


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The line that names the columns, its separator, and the names."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in ",;\t| ":
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            is_prose = line.startswith("#") and delimiter == " "
            if {"path", "label"} <= set(map(column_key, names)) and not is_prose:
                return number, delimiter, names
    return None


def _parse_sheet(path: Path, lines: list[str]) -> Sheet:
    if header := _find_header(lines):
        number, delimiter, names = header
        key, count = Counter(filter(None, map(column_key, names))).most_common(1)[0]
        if count > 1:
            raise UserError(
                f"{path}, line {number + 1}: {count} columns are named {key!r}: rename or remove one"
            )
        reader = csv.reader(lines[number + 1 :], delimiter=delimiter, skipinitialspace=True)
        rows = [(number + 1 + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
        if rows and rows[-1][1][-1].endswith("\n"):  # An open quote takes all that follows as one cell.
            raise csv.Error("the file ends inside a quoted cell")
        return Sheet(delimiter, "".join(lines[:number]), names, [row for row in rows if row[1] != names])
    if not "".join(lines).strip():
        raise UserError(
            f"{path} is empty: start it with the line path,label, and add a row for each recording"
        )
    raise UserError(
        f"{path} has no row that names the columns path and label: start it with the line path,label"
    )
