"""Tables as people and spreadsheets save them: labels, onset lists, fixations, verdicts."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError

MAX_BYTES = 200_000_000
HEADER_WITHIN_LINES = 200
SEPARATORS = ",;\t| "
NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
YEAR_LAST = r"^(\d{1,2})([/.-])(\d{1,2})\2(\d{4})\b"
MONTH_NAME = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", cell.strip().lstrip("#").strip().lower()) for cell in cells]
    return [name if aliases.get(name) in names else aliases.get(name, name) for name in names]


def _header(path: Path, lines: list[str], required: Sequence[str], aliases: Mapping[str, str]) -> tuple[int, str]:
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for separator in SEPARATORS:
            names = _names(next(_rows(line, separator), []), aliases)
            # A title that happens to hold the words is no header, so blanks separate only a line of few words.
            if set(required) <= set(names) and (separator != " " or len(names) <= 2 * len(required) + 2):
                return number, separator
    raise InputError(path, f"no header line names the columns {', '.join(required)}")


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] = MappingProxyType({})) -> pd.DataFrame:
    """A table of stripped strings, indexed by line number, with lower-case column names.

    The header is the first line that names every `required` column, under its own name or one of `aliases`.
    Whatever stands above it, empty rows, `#` comments and repeats of the header are left out.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"a table may hold at most {MAX_BYTES:,} bytes")
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        first, separator = _header(path, lines, required, aliases)
        reader = _rows("\n".join(lines[first:]), separator)
        header = [cell.strip() for cell in next(reader)]
        numbered = [(first + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except UnicodeDecodeError:
        raise InputError(path, "it is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, csv.Error) as error:
        raise InputError(path, getattr(error, "strerror", None) or str(error)) from None
    names, width = _names(header, aliases), len(header)
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise InputError(path, f"more than one column is called {', '.join(sorted(twice))}")
    rows = {line: row for line, row in numbered if any(row) and row != header and not row[0].startswith("#")}
    for line, row in rows.items():
        if any(row[width:]):
            raise InputError(path, f"line {line} has {len(row)} values, but the header has {width}")
    cells = [(row + [""] * width)[:width] for row in rows.values()]
    table = pd.DataFrame(cells, index=list(rows), columns=names, dtype=str)
    return table.loc[:, table.columns != ""]


def _refuse(column: pd.Series, bad: pd.Series, path: Path, cause: str) -> None:
    if bad.any():
        line = bad.idxmax()
        raise InputError(path, f"line {line}: {column.name} {column[line]!r} {cause}")


def parse_numbers(column: pd.Series, path: Path) -> pd.Series:
    """Floats, written with a decimal point or comma; an empty cell is NaN."""
    text = column.str.replace("\N{MINUS SIGN}", "-")
    thousands = text.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")
    if not (text.str.contains(",") & ~thousands).any():
        _refuse(column, thousands, path, "could be a decimal or thousands; write it without a comma")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    _refuse(column, ~np.isfinite(numbers) & ~text.str.lower().isin(NO_VALUE), path, "is not a number")
    return numbers


def _year_first(column: pd.Series, path: Path) -> pd.Series:
    """Turn 31/01/2011 or 01/31/2011 round, if the column as a whole shows which it is."""
    parts = column.str.extract(YEAR_LAST).dropna()
    if parts.empty:
        return column
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
    if day_first == month_first:
        _refuse(column, first != second, path, "could have the day or the month first; write dates as YYYY-MM-DD")
    return column.str.replace(YEAR_LAST, r"\4-\3-\1" if day_first else r"\4-\1-\3", regex=True)


def _offset(zone: re.Match[str]) -> str:
    """A zone such as UTC+2 in ISO's spelling; pandas would read it with the opposite sign."""
    return f" {zone[1]}{zone[2]:0>2}:{zone[3] or '00'}"


def parse_times(column: pd.Series, path: Path) -> pd.Series:
    """Zoneless UTC times; an empty cell is NaT, and a time with no zone is taken as UTC."""
    text = _year_first(column, path).str.replace(r"(?i)\s*UTC?$", "", regex=True)
    text = text.str.replace(r"(?i)\s*(?:UTC?|GMT)\s*([+-])(\d\d?):?(\d\d)?$", _offset, regex=True)
    text = text.str.replace(r"^(\d{4}/\d\d/\d\d)-", r"\1 ", regex=True).str.replace(r"(:\d\d),", r"\1.", regex=True)
    # Without a whole date, pandas would fill in the rest from today or from January.
    whole = text.str.match(r"\d{4}([-/.])\d{1,2}\1\d{1,2}|\d{8}") | (
        text.str.contains(MONTH_NAME) & text.str.contains(r"\b\d{4}\b") & text.str.match(r"\D*\d{1,2}[^\d:]")
    )
    whole &= ~text.str.contains(r" \d\d?(?::\d\d)?-\d")  # a span, such as 10:32-10:45, is not a zone
    times = pd.to_datetime(text.where(whole), format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if (rest := whole & times.isna() & ~text.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")).any():
        times[rest] = pd.to_datetime(text[rest], format="mixed", utc=True, errors="coerce").dt.as_unit("us")
    bad = times.isna() & ~text.str.lower().isin(NO_VALUE)
    _refuse(column, bad, path, "is not a time; write it like 2011-08-06 10:32:00")
    return times.dt.tz_localize(None)
