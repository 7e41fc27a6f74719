"""OMNI at given times, and its history before them. Nothing is interpolated, and no further delay is added."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Array, FloatArray
from ..data_catalog import Omni
from ..workspace import Workspace
from . import store

Window = tuple[int, int]  # minutes before the event: near, far
AVERAGED = ("bx", "by_gsm", "bz_gsm", "speed", "density", "ae")
IN_WINDOW = (*AVERAGED, "clock_angle", "newell", "imf_valid", "plasma_valid", "ae_valid")
RISE_MIN = 10  # either side of the event
MARGIN = np.timedelta64(1, "D")  # the longest window that the data catalog allows
SCALE = 10_000


def window_column(name: str, window: Sequence[int]) -> str:
    """The column that holds a quantity for a window, such as `bz_gsm_20_80min`."""
    return f"{name}_{window[0]}_{window[1]}min"


def clock_angle(by: ArrayLike, bz: ArrayLike) -> FloatArray:
    """Degrees from north, positive towards dusk; NaN for a field with no direction."""
    return np.where(np.hypot(by, bz) > 0, np.degrees(np.arctan2(by, bz)), np.nan)


def newell(speed: FloatArray, by: FloatArray, bz: FloatArray) -> FloatArray:
    """The coupling function of Newell et al. (2007), from km/s and nT."""
    # v^(4/3) B^(2/3) sin^(8/3)(angle/2) is (v sin^2(angle/2) sqrt(B))^(4/3), and 2 sin^2(angle/2) is 1 - Bz/B.
    field = np.sqrt(by * by + bz * bz)
    base = speed * (field - bz) / (2 * np.sqrt(np.maximum(field, 1e-30)))
    return base * np.cbrt(base)


def months_read(times: ArrayLike) -> list[str]:
    """The cache's months on which the answers for these times depend."""
    days = np.unique(np.asarray(times, dtype="datetime64[ms]").astype("datetime64[D]"))
    near = np.concatenate([days - MARGIN, days, days + MARGIN]).astype("datetime64[M]")
    return [store.month_name(month) for month in np.unique(near[~np.isnat(near)])]


def _by_month(workspace: Workspace, dataset: str, times: Array) -> Iterator[tuple[Array, pd.DataFrame, Array]]:
    """For each month: which of the times lie in it, the minutes around those, and each one's row among them."""
    cached = store.stamps(workspace, dataset)
    months = times.astype("datetime64[M]")
    for month in np.unique(months[~np.isnat(months)]):
        chosen = np.flatnonzero(months == month)
        stamps = times[chosen].astype("datetime64[m]")
        start, end = stamps.min() - MARGIN, stamps.max() + RISE_MIN + 1
        if any(store.month_name(each) in cached for each in (start, month, end)):
            yield chosen, store.minutes(workspace, dataset, start, end), (stamps - start).astype(int)


def _join(
    workspace: Workspace,
    settings: Omni,
    times: ArrayLike,
    names: Sequence[str],
    answer: Callable[[pd.DataFrame, Array], dict[str, FloatArray]],
) -> pd.DataFrame:
    stamps = pd.DatetimeIndex(times)
    zoneless = (stamps if stamps.tz is None else stamps.tz_convert(None)).to_numpy("datetime64[ms]")
    columns = {name: np.full(len(zoneless), np.nan) for name in names}
    for chosen, table, rows in _by_month(workspace, settings.dataset, zoneless):
        for name, values in answer(table, rows).items():
            columns[name][chosen] = values
    return pd.DataFrame(columns, index=times.index if isinstance(times, pd.Series) else None, copy=False)


def _at(table: pd.DataFrame, rows: Array) -> dict[str, FloatArray]:
    return {name: table[name].to_numpy()[rows] for name in store.VARIABLES}


def at_times(workspace: Workspace, settings: Omni, times: ArrayLike) -> pd.DataFrame:
    """The values of the minute that holds each time, in the order given, with NaN where OMNI has none."""
    return _join(workspace, settings, times, store.VARIABLES, _at)


def _windows(table: pd.DataFrame, rows: Array, windows: Sequence[Window], min_share: float) -> dict[str, FloatArray]:
    near, far = np.array(windows).T[:, :, None]
    firsts, stops = rows - far, rows - near  # for each window and row

    def total(values: Array) -> Array:
        running = np.concatenate([[0], np.cumsum(values, dtype=np.int64)])
        return running[stops] - running[firsts]

    def mean_and_share(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        valid = ~np.isnan(values)
        # Whole numbers add up exactly, so a mean does not depend on which other times were asked for.
        summed, count = total(np.rint(np.where(valid, values, 0) * SCALE)), total(valid)
        share = count / (far - near)
        return np.where(share >= min_share, summed / np.maximum(count, 1) / SCALE, np.nan), share

    series = {name: table[name].to_numpy() for name in AVERAGED}
    # Adding zero times the other component keeps only the minutes that have both.
    by, bz = series["by_gsm"] + 0 * series["bz_gsm"], series["bz_gsm"] + 0 * series["by_gsm"]
    averages = {
        name: mean_and_share(each) for name, each in (series | {"newell": newell(series["speed"], by, bz)}).items()
    }
    (mean_by, imf_valid), (mean_bz, _) = mean_and_share(by), mean_and_share(bz)
    found = {name: mean for name, (mean, _) in averages.items()} | {"clock_angle": clock_angle(mean_by, mean_bz)}
    found |= {"imf_valid": imf_valid, "plasma_valid": averages["speed"][1], "ae_valid": averages["ae"][1]}
    return {
        window_column(name, window): values.round(3)
        for name, each in found.items()
        for window, values in zip(windows, each, strict=True)
    }


def _ae_rise(ae: FloatArray, rows: Array, min_share: float) -> FloatArray:
    """The largest climb from one minute to a later one, among the minutes around each row."""
    lowest, rise, valid = np.full(len(rows), np.nan), np.full(len(rows), np.nan), np.zeros(len(rows))
    for step in range(-RISE_MIN, RISE_MIN + 1):
        value = ae[rows + step]
        lowest = np.fmin(lowest, value)
        rise = np.fmax(rise, value - lowest)
        valid += ~np.isnan(value)
    return np.where(valid / (2 * RISE_MIN + 1) >= min_share, rise, np.nan)


def with_history(workspace: Workspace, settings: Omni, times: ArrayLike, windows: Sequence[Window]) -> pd.DataFrame:
    """What `at_times` gives, with each window's means and shares of valid minutes, and `ae_rise`.

    A window holds the whole minutes from `far` to `near` before the minute of the time.
    """

    def answer(table: pd.DataFrame, rows: Array) -> dict[str, FloatArray]:
        rise = _ae_rise(table["ae"].to_numpy(), rows, settings.min_valid_share)
        return _at(table, rows) | _windows(table, rows, windows, settings.min_valid_share) | {"ae_rise": rise}

    names = [*store.VARIABLES, "ae_rise", *(window_column(name, each) for each in windows for name in IN_WINDOW)]
    joined = _join(workspace, settings, times, names, answer)
    return joined.fillna({name: 0.0 for name in names if "_valid_" in name})
