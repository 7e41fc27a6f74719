"""OMNI from the user's own files: HAPI CSV, SPDF's .asc and OMNIWeb listings."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..data_catalog import Omni
from ..errors import InputError, Skipped
from ..tables import parse_numbers, parse_times, read_table
from ..workspace import Workspace, cache_key, file_stamp
from . import formats, store

MAX_BYTES = 400_000_000  # SPDF's yearly file is 160 MB
SUFFIXES = {".csv", ".asc", ".lst", ".fmt", ".txt", ".dat", ".html", ".htm"}
HEAD_BYTES = 32_000
PAGE = "Selected parameters"
HAPI_NAME = "|".join(formats.HAPI_NAMES)
SIGNS = re.compile(
    rf'^#.*"({HAPI_NAME})"|FORMAT OF THE SUBSETTED FILE|YYYY\s+DOY\s+HR|\A\s*\d{{4}}([ \t]+-?[\d.]+){{45}}',
    re.MULTILINE,
)
# Any table may have a column called bz_gsm, so one with named columns counts only if its file is called omni.
NAMED_COLUMNS = re.compile(rf"^(?=.*\b(time|epoch)\b).*\b({HAPI_NAME.replace('_', '.')})\b", re.MULTILINE | re.I)


def _description(path: Path) -> Path | None:
    """The .fmt file that names a listing's columns. Browsers may add .txt to both."""
    stem = re.sub(r"(\.(lst|dat|asc))?(\.txt)?$", "", path.name, flags=re.IGNORECASE)
    beside = (path.with_name(stem + suffix) for suffix in (".fmt", ".FMT", ".fmt.txt"))
    return next((each for each in beside if each.is_file()), None)


def is_omni_file(path: Path) -> bool:
    """Whether a file is meant as OMNI, judged by its name and first bytes."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        return False
    if path.name.lower().startswith("omni") and suffix in (".csv", ".asc", ".lst", ".fmt"):
        return True
    try:
        with (_description(path) or path).open(encoding="utf-8-sig", errors="replace") as file:
            return bool(SIGNS.search(file.read(HEAD_BYTES)))
    except OSError:
        return False


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES:,} bytes; give one file for each year or month")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _read_named_columns(path: Path) -> pd.DataFrame:
    """A HAPI reply that was saved again with a row of column names in place of its header."""
    cells = read_table(path, ["time"], {"epoch": "time"})
    if "omni_dataset" in cells:
        raise ValueError("it is an export of a catalogue, not OMNI itself")
    names = {name.lower(): ours for name, ours in formats.HAPI_NAMES.items() if name.lower() in cells}
    values = {ours: parse_numbers(cells[name], path) for name, ours in names.items()}
    return formats.one_minute_table(parse_times(cells["time"], path), values)


def _read(path: Path) -> tuple[pd.DataFrame, str | None, str]:
    """A file's values, its dataset if it says, and whatever names its columns."""
    text = _text(path)
    head = text[:HEAD_BYTES]
    named = re.search(r"hro2?(?![a-z0-9])", path.name, re.IGNORECASE)
    dataset = f"OMNI_{named[0].upper()}_1MIN" if named else None
    description = _description(path)
    if description or PAGE in head:
        labels = formats.listing_labels(_text(description) if description else head)
        return formats.read_listing(text, labels), dataset, "\n".join(labels)
    if NAMED_COLUMNS.search(head) and '"HAPI"' not in head:
        return _read_named_columns(path), dataset, head
    if path.suffix.lower() == ".csv" or '"HAPI"' in head:
        return formats.read_hapi(text), dataset, head
    return *formats.read_asc(text), ""


def _import(path: Path, workspace: Workspace, settings: Omni) -> tuple[list[str], str]:
    """Store one file. Returns the cache's files that it filled, and what of it goes unused."""
    table, dataset, names = _read(path)
    if table.dropna(how="all").empty:
        raise ValueError("it holds no values")
    dataset = dataset or settings.dataset
    store.add(workspace, dataset, table)
    months = np.unique(table.dropna(how="all").index.to_numpy().astype("datetime64[M]"))
    filled = [f"{dataset}/{store.month_name(month)}.parquet" for month in months]
    if dataset != settings.dataset:
        return filled, f"it is {dataset}, which is kept apart; set omni.dataset to that in the catalog to use it"
    if any(f"b{axis}_gsm" not in table and re.search(rf"\bb{axis}.*gse", names, re.IGNORECASE) for axis in "yz"):
        return filled, "its By or Bz is in GSE only, and is left out; get the GSM components"
    return filled, ""


def import_files(paths: Iterable[Path], workspace: Workspace, settings: Omni) -> list[Skipped]:
    """Read files into the cache, unless they are there already. Where two disagree, the one saved later wins."""
    log = store.read_log(workspace, settings.dataset, "imported")
    log = {key: done for key, done in log.items() if all((workspace.omni / each).exists() for each in done["filled"])}
    skipped, stamps = [], {}
    for path in paths:
        try:
            if not path.name.lower().endswith((".fmt", ".fmt.txt")):
                stamp = cache_key([file_stamp(each) for each in (path, _description(path)) if each])
                stamps[path] = (path.stat().st_mtime_ns, stamp)
        except OSError as error:
            skipped.append(Skipped(str(path), str(error)))
    for path in sorted(stamps, key=lambda path: (stamps[path][0], path)):
        key, stamp = str(path.resolve()), stamps[path][1]
        done = log.get(key)
        if not done or done["stamp"] != stamp:
            try:
                filled, unused = _import(path, workspace, settings)
            except InputError as error:
                skipped.append(Skipped(error.file, error.cause))
                continue
            except OSError as error:
                skipped.append(Skipped(str(path), str(error)))
                continue
            except ValueError as error:
                filled, unused = [], str(error)
            done = {"stamp": stamp, "filled": filled, "unused": unused}
            store.extend_log(workspace, settings.dataset, "imported", {key: done})
        if done["unused"]:
            skipped.append(Skipped(str(path), done["unused"]))
    return skipped
