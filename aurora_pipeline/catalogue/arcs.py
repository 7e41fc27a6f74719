"""The catalogue of polar cap arcs: one row an arc, and one row of coverage a pass."""

import numpy as np
import pandas as pd

from .columns import COVERAGE, EVENT, PLACE, PROVENANCE, Column

EPISODE_GAP = np.timedelta64(2, "h")
SAME_PASS = np.timedelta64(30, "m")  # a hemisphere is crossed every 102 minutes
SUNLIT_SZA_DEG = 90.0
TABLES = ("frames", "arcs")


def _box(name: str, whose: str) -> tuple[Column, ...]:
    edges = {"left": "Duskward x", "top": "Sunward y", "right": "Dawnward x", "bottom": "Nightward y"}
    return tuple(
        Column(f"{name}_{edge}", "float", "deg", f"{what} of {whose} on the dial") for edge, what in edges.items()
    )


_PASS = (
    Column("orbit", "int", "", "Orbit number"),
    Column("cap_coverage", "float", "", "Share of the cap above 80 degrees that the pass saw"),
    Column("noise_r", "float", "R", "Noise in a cell of the cap"),
    Column("sza", "float", "deg", "Solar zenith angle at the seen cell nearest the pole"),
    Column("sunlit", "bool", "", f"Whether `sza` is under {SUNLIT_SZA_DEG:g} degrees"),
    Column("mlt_shift", "float", "h", "What was added to the file's MLT to give AACGM-v2's"),
)
COLUMNS = (
    Column("pass_time", "time", "UTC", "When the pass came nearest the pole"),
    Column("episode_id", "text", "", "Shared by passes with arcs under two hours apart; names the first"),
    Column("side", "text", "", "dawn or dusk: where the arc's centre lies"),
    Column("day_end_mlat", "float", "deg", "MLAT of the sunward end, as far as it was seen"),
    Column("day_end_mlt", "float", "h", "MLT of the sunward end"),
    Column("night_end_mlat", "float", "deg", "MLAT of the nightward end, as far as it was seen"),
    Column("night_end_mlt", "float", "h", "MLT of the nightward end"),
    Column("length_km", "float", "km", "Length of the part seen, on the sphere of magnetic coordinates"),
    Column("peak_radiance_r", "float", "R", "Highest smoothed LBHL radiance along it, above the cap's median"),
    *_box("box", "its box"),
    Column("global_score", "float", "", "The global detector's score"),
    *_box("global", "the global detector's box"),
    Column("cap_score", "float", "", "The polar cap detector's score"),
    *_box("cap", "the polar cap detector's box"),
    *_PASS,
)
COVERAGE_COLUMNS = (
    *_PASS,
    Column("artefact_share", "float", "", "Share of the seen cap that dark blotches spoil"),
    Column("faintest_arc_r", "float", "R", "Radiance at which the model finds half of simulated arcs in this noise"),
    Column("arcs", "int", "", "How many arcs the model found in the pass"),
)


def _repeated(frames: pd.DataFrame) -> pd.DataFrame:
    """Passes of which another file, such as the full copy of a partial orbit, saw at least as much."""
    stream = frames.groupby(["platform", "hemisphere"], observed=True).ngroup().to_numpy()
    times = frames["time"].to_numpy("datetime64[ms]")
    order = np.lexsort((times, stream))
    starts = np.r_[True, (np.diff(times[order]) > SAME_PASS) | (np.diff(stream[order]) != 0)]
    crossing = pd.Series(np.cumsum(starts), frames.index[order])
    copies = frames.loc[crossing.index[crossing.duplicated(keep=False)]]
    copies = copies.sort_values(["observed", "cap_coverage", "source_file", "time"], ascending=False)
    return copies[crossing[copies.index].duplicated().to_numpy()]


def episodes(pass_times: pd.Series) -> pd.Series:
    """The episode of each arc, from the times of their passes."""
    times, which = np.unique(pass_times.to_numpy("datetime64[ms]"), return_inverse=True)
    starts = np.r_[True, np.diff(times) >= EPISODE_GAP]
    names = pd.DatetimeIndex(times[starts]).strftime("episode-%Y%m%dT%H%M")
    return pd.Series(names.take((np.cumsum(starts) - 1)[which]), pass_times.index)


def derive(tables: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Arcs and passes, each pass counted once however many files held it."""
    frames, arcs = tables["frames"].reset_index(drop=True), tables["arcs"]
    if len(frames) and len(copies := _repeated(frames)):
        frames = frames.drop(copies.index)
        if len(arcs):
            dropped = pd.MultiIndex.from_frame(copies[["grid_file", "time"]])
            arcs = arcs[~pd.MultiIndex.from_frame(arcs[["grid_file", "pass_time"]]).isin(dropped)]
    if len(arcs):
        arcs = arcs.assign(label="arc", episode_id=episodes(arcs["pass_time"]))

    def ordered(table: pd.DataFrame, columns: tuple[Column, ...]) -> pd.DataFrame:
        table = table.reindex(columns=[each.name for each in columns])
        times = {each.name: "datetime64[ms]" for each in columns if each.type == "time"}
        return table.astype(times).sort_values(["time", "platform", "mlt"], ignore_index=True)

    return (
        ordered(arcs, PLACE + EVENT + PROVENANCE + COLUMNS),
        ordered(frames, PLACE + COVERAGE + PROVENANCE + COVERAGE_COLUMNS),
    )
