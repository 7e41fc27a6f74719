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
from .times import AMBIGUOUS, read_times

MAX_BYTES = 200_000_000
HEADER_WITHIN_LINES = 200
SEPARATORS = ",;\t| "
NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")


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


def parse_times(column: pd.Series, path: Path) -> pd.Series:
    """Zoneless UTC times; an empty cell is NaT, and a time with no zone is taken as UTC."""
    times, ambiguous = read_times(column)
    _refuse(column, ambiguous, path, AMBIGUOUS)
    bad = times.isna() & ~column.str.lower().isin(NO_VALUE)
    _refuse(column, bad, path, "is not a time; write it like 2011-08-06 10:32:00")
    return times
