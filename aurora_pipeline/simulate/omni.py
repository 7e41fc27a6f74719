"""A simulated solar wind, written as CDAWeb's HAPI service writes OMNI."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from ..times import TimeLike, utc

# Name, unit, fill and decimals, in the service's order.
PARAMETERS = (
    ("BX_GSE", "nT", "9999.99", 2),
    ("BY_GSM", "nT", "9999.99", 2),
    ("BZ_GSM", "nT", "9999.99", 2),
    ("flow_speed", "km/s", "99999.9", 1),
    ("proton_density", "n/cc", "999.99", 2),
    ("AE_INDEX", "nT", "99999", 0),
    ("AL_INDEX", "nT", "99999", 0),
    ("AU_INDEX", "nT", "99999", 0),
    ("SYM_H", "nT", "99999", 0),
)


def solar_wind(start: TimeLike, end: TimeLike, seed: int = 0) -> pd.DataFrame:
    """One-minute values under HAPI's names, with short gaps (NaN) in field and plasma. AE follows southward IMF."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(pd.Timestamp(utc(start)).floor("min"), utc(end), freq="min", inclusive="left", name="time")

    def wander(minutes: float) -> np.ndarray:
        """Red noise of unit variance."""
        memory = np.exp(-1 / minutes)
        kicks = rng.normal(size=len(times)) * np.sqrt(1 - memory**2)
        return lfilter([1], [1, -memory], kicks, zi=[memory * rng.normal()])[0]

    bx, by, bz = 3 * wander(240), 4 * wander(180), 3 * wander(60)
    driven = lfilter([1 / 30], [1, 1 / 30 - 1], np.maximum(-bz, 0))
    al, au = np.round(-20 - 110 * driven * np.exp(0.3 * wander(10))), np.round(25 + 35 * driven)
    speed, density = 430 * np.exp(0.15 * wander(1500)), 5 * np.exp(0.4 * wander(400))
    values = (bx, by, bz, speed, density, au - al, al, au, -8 - 6 * driven)
    table = pd.DataFrame(
        {name: each.round(digits) for (name, _, _, digits), each in zip(PARAMETERS, values, strict=True)}
    )
    table.loc[wander(3) > 1.6, ["BX_GSE", "BY_GSM", "BZ_GSM"]] = np.nan
    table.loc[wander(2) > 0.9, ["flow_speed", "proton_density"]] = np.nan
    return table.set_axis(times)


def hapi_info() -> dict[str, object]:
    """The description that leads a reply, and that /info gives."""
    parameters = [
        {"name": name, "type": "double" if digits else "integer", "units": unit, "fill": fill}
        for name, unit, fill, digits in PARAMETERS
    ]
    return {
        "HAPI": "2.0",
        "status": {"code": 1200, "message": "OK"},
        "format": "csv",
        "description": "Simulated values, not measurements",
        "parameters": [{"name": "Time", "type": "isotime", "units": "UTC", "length": 24, "fill": None}, *parameters],
    }


def hapi_csv(table: pd.DataFrame) -> str:
    """A table like that of `solar_wind` as a reply with its header, in which NaN is written as the fill."""
    header = "".join(f"#{line}\n" for line in json.dumps(hapi_info(), indent=0).splitlines())
    filled = {
        name: table[name].fillna(float(fill)).astype(float if digits else int) for name, _, fill, digits in PARAMETERS
    }
    return header + pd.DataFrame(filled).to_csv(header=False, date_format="%Y-%m-%dT%H:%M:%S.000Z", lineterminator="\n")


def write_hapi_csv(path: Path, start: TimeLike, end: TimeLike, seed: int = 0) -> None:
    """Write a simulated reply for a range."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(hapi_csv(solar_wind(start, end, seed)), encoding="utf-8")
