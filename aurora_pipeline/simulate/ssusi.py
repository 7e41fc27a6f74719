"""Simulated SSUSI orbits, written as the archive's EDR-AURORA files."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd

from ..arrays import FloatArray
from ..dial import from_xy
from ..geometry.magnetic import to_mlon
from ..grids import NETCDF
from ..times import TimeLike, utc
from ..workspace import atomic
from .arcs.scenes import Scene, inject, simulated_background
from .arcs.swath import DIAL, Swath

AXIS = -40 + 0.220776 * np.arange(363)  # of the product's grid
PERIOD = timedelta(minutes=101, seconds=56)
PASS_AFTER = {"N": timedelta(minutes=13), "S": timedelta(minutes=64)}
SECONDS_PER_DEGREE = 17.0
GRID = ("N_GEOMAGNETIC_LONGITUDE", "N_GEOMAGNETIC_LATITUDE")


@dataclass(frozen=True)
class Pass:
    """A dial of radiance, and the swath that scanned it."""

    radiance: FloatArray
    swath: Swath


def _variables(start: datetime, passes: dict[str, Pass], mlt_shift_h: float) -> dict[str, FloatArray]:
    mlat, file_mlt = from_xy(AXIS, -AXIS[:, None])
    mlt = file_mlt + mlt_shift_h
    rows, columns = (np.clip(np.rint(each), 0, DIAL.size - 1).astype(int) for each in DIAL.cell(mlat, mlt))
    variables = {"LATITUDE_GEOMAGNETIC_GRID_MAP": mlat, "MLT_GRID_MAP": file_mlt}
    for hemisphere, word in (("N", "NORTH"), ("S", "SOUTH")):
        radiance, ut, longitude = np.zeros((5, *mlat.shape)), np.zeros_like(mlat), np.zeros_like(mlat)
        if each := passes.get(hemisphere):
            seen = np.isfinite(each.radiance[rows, columns]) & (mlat >= 50)
            along = each.swath.track(DIAL.axis[columns[seen]], DIAL.axis[rows[seen]])[0]
            times = np.datetime64(start + PASS_AFTER[hemisphere]) + (along * SECONDS_PER_DEGREE).astype("m8[s]")
            radiance[4, seen] = each.radiance[rows, columns][seen]
            ut[seen] = (times - times.astype("datetime64[D]")) / np.timedelta64(1, "h")
            longitude[seen] = to_mlon(mlt[seen], times) % 360
        variables |= {
            f"DISK_RADIANCEDATA_INTENSITY_{word}": radiance,
            f"DISK_DQI_{word}": np.zeros_like(radiance),
            f"UT_{hemisphere}": ut,
            f"LONGITUDE_GEOMAGNETIC_{word}_GRID_MAP": longitude,
        }
    return variables


def write_orbit(
    folder: Path,
    start: datetime,
    passes: dict[str, Pass],
    satellite: str = "f17",
    orbit: int = 1000,
    revision: int = 0,
    mlt_shift_h: float = 0.2,
) -> Path:
    """Write one orbit where the archive would keep it. As in real files, its MLT is off, here by `mlt_shift_h`."""
    stop = start + PERIOD - timedelta(seconds=5)
    times = f"{start:%Y%jT%H%M%S}-{stop:%Y%jT%H%M%S}"
    name = f"dmsp{satellite}_ssusi_edr-aurora_{times}-REV{orbit:05d}_vA8.2.0r{revision:03d}.nc"
    path = folder / f"dmsp{satellite}/ssusi/data/edr-aurora/{start:%Y/%j}" / name
    with NETCDF, atomic(path) as partial, netCDF4.Dataset(partial, "w") as file:
        file.setncatts(
            {
                "MISSION": satellite.upper(),
                "DATA_PRODUCT_TYPE": "EDR AURORA",
                "COMMENT": "Simulated",
                "STARTING_TIME": f"{start:%Y%j%H%M%S}",
                "STOPPING_TIME": f"{stop:%Y%j%H%M%S}",
                "STARTING_ORBIT_NUMBER": f"{orbit:05d}",
                "NO_DATA_IN_BIN_VALUE": np.float32(0),
            }
        )
        dimensions = {"nImColors": 5} | dict.fromkeys(GRID, len(AXIS))
        for dimension, size in dimensions.items():
            file.createDimension(dimension, size)
        for key, values in _variables(start, passes, mlt_shift_h).items():
            axes = tuple(dimensions)[-values.ndim :]
            file.createVariable(key, "f4", axes, "zlib", complevel=1, shuffle=False, chunksizes=values.shape)[:] = (
                values
            )
    return path


def plain_scene(rng: np.random.Generator, swath: Swath, sunlit: bool, arc: bool) -> Scene:
    """A pass without artefacts, whose cap is empty or holds one long bright arc near the pole."""
    while True:
        scene = inject(rng, simulated_background(rng, sunlit, swath, artefacts=False), int(arc), peak_r=2000)
        if not arc or any(low - top > 15 and max(-left, right) < 9 for left, top, right, low in scene.boxes):
            return scene


def write_campaign(folder: Path, start: TimeLike, seed: int = 0) -> pd.DataFrame:
    """Two orbits of F17: an arc in each hemisphere, then empty caps. Returns the arcs."""
    rng, first, truth = np.random.default_rng(seed), utc(start), []
    for count in range(2):
        begins, passes = first + count * PERIOD, {}
        for hemisphere, after in PASS_AFTER.items():
            swath = Swath(heading=rng.uniform(-0.4, 0.4), offset=rng.uniform(-2, 2), width=28)
            scene = plain_scene(rng, swath, sunlit=(hemisphere == "N") == (4 <= first.month <= 9), arc=count == 0)
            passes[hemisphere] = Pass(scene.radiance, swath)
            for left, top, right, bottom in scene.boxes:
                x, y = (left + right) / 2, (top + bottom) / 2
                time = begins + after + timedelta(seconds=round(float(swath.track(x, y)[0]) * SECONDS_PER_DEGREE))
                half = timedelta(seconds=round((right - left) / 2 * SECONDS_PER_DEGREE))
                mlat, mlt = map(float, from_xy(x, y, hemisphere))
                truth.append(("ssusi", "f17", hemisphere, "arc", time, time - half, time + half, mlat, mlt))
        write_orbit(folder, begins, passes, orbit=1000 + count)
    return pd.DataFrame(
        truth, columns=["instrument", "platform", "hemisphere", "label", "time", "start", "end", "mlat", "mlt"]
    )
