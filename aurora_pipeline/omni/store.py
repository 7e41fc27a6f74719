"""The cache of one-minute values: `omni/<dataset>/<YYYYMM>.parquet`, with a row for every minute and nulls for gaps."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from ..times import TimeLike, utc
from ..workspace import Workspace, atomic, file_stamp, write_json

FORMAT = 1
UNITS = {
    "bx": "nT",
    "by_gsm": "nT",
    "bz_gsm": "nT",
    "speed": "km/s",
    "density": "cm-3",
    "ae": "nT",
    "al": "nT",
    "au": "nT",
    "sym_h": "nT",
}
VARIABLES = list(UNITS)
SCHEMA = pa.schema(
    [
        pa.field("time", pa.timestamp("ms", "UTC")),
        *(pa.field(name, pa.float64(), metadata={"unit": unit}) for name, unit in UNITS.items()),
    ],
    metadata={"format": str(FORMAT)},
)


def month_name(month: np.datetime64) -> str:
    """The month of a time, as its file is called."""
    return str(month.astype("datetime64[M]")).replace("-", "")


def _path(workspace: Workspace, dataset: str, month: np.datetime64) -> Path:
    return workspace.omni / dataset / f"{month_name(month)}.parquet"


def stamps(workspace: Workspace, dataset: str) -> dict[str, str]:
    """For each cached month, text that changes when its values do."""
    return {path.stem: file_stamp(path) for path in (workspace.omni / dataset).glob("[0-9]*.parquet")}


def _every_minute(start: np.datetime64, end: np.datetime64) -> pd.DatetimeIndex:
    each = np.arange(start.astype("datetime64[m]"), end.astype("datetime64[m]"))
    return pd.DatetimeIndex(each.astype("datetime64[ms]"), name="time")


@lru_cache(maxsize=4)
def _read_file(path: Path, _stamp: str) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        index = pd.DatetimeIndex(table["time"].to_numpy(), name="time")
        return pd.DataFrame(np.stack([table[name].to_numpy() for name in VARIABLES]).T, index, VARIABLES, copy=False)
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise InputError(path, f"damaged; delete it, and the next run reads its month again ({error})") from None


def _read_month(workspace: Workspace, dataset: str, month: np.datetime64) -> pd.DataFrame:
    path = _path(workspace, dataset, month)
    if path.exists():
        return _read_file(path, f"{path.stat().st_ino}:{file_stamp(path)}")
    return pd.DataFrame(np.nan, index=_every_minute(month, month + 1), columns=VARIABLES)


def minutes(workspace: Workspace, dataset: str, start: TimeLike, end: TimeLike) -> pd.DataFrame:
    """Every minute from the one that holds `start` to the last that ends by `end`, with NaN where OMNI has none."""
    first, stop = np.datetime64(utc(start), "m"), np.datetime64(utc(end), "m")
    months = np.arange(first.astype("datetime64[M]"), max(stop - 1, first).astype("datetime64[M]") + 1)
    tables = (_read_month(workspace, dataset, month) for month in months)
    return pd.concat(
        [each.iloc[each.index.searchsorted(first) : each.index.searchsorted(stop)] for each in tables]
    ).copy()


def add(workspace: Workspace, dataset: str, table: pd.DataFrame, *, revises: bool = False) -> None:
    """Lay values over the cache. A null erases nothing, and a month whose values stay the same is not rewritten.

    The archive also withdraws bad minutes, so with `revises` a variable that has any value on a day replaces that day.
    """
    table = table[~table.index.duplicated(keep="last")].reindex(columns=VARIABLES)
    months = table.index.to_numpy().astype("datetime64[M]")
    with workspace.lock("omni"):
        for month in np.unique(months):
            old = _read_month(workspace, dataset, month)
            part = table[months == month]
            new = part.reindex(old.index)
            replaced = new.notna()
            if revises:
                replaced = replaced.groupby(new.index.normalize()).transform("any")
                replaced[~old.index.isin(part.index)] = False
            new = new.where(replaced, old)
            if not new.equals(old):
                with atomic(_path(workspace, dataset, month)) as partial:
                    rows = pa.Table.from_pandas(new.reset_index(), SCHEMA).replace_schema_metadata(SCHEMA.metadata)
                    pq.write_table(rows, partial, compression="zstd")


def _log_path(workspace: Workspace, dataset: str, name: str) -> Path:
    # Parquet readers pass over names that start with an underscore, so the folder still opens as one table.
    return workspace.omni / dataset / f"_{name}.json"


def read_log(workspace: Workspace, dataset: str, name: str) -> dict[str, Any]:
    """A record of what has been read into the cache. Losing it only costs reading that again."""
    try:
        content = json.loads(_log_path(workspace, dataset, name).read_bytes())
    except (OSError, ValueError):
        return {}
    return content["entries"] if content["format"] == FORMAT else {}


def extend_log(workspace: Workspace, dataset: str, name: str, entries: dict[str, Any]) -> None:
    """Add to that record."""
    with workspace.lock("omni"):
        entries = read_log(workspace, dataset, name) | entries
        write_json(_log_path(workspace, dataset, name), {"format": FORMAT, "entries": entries})
