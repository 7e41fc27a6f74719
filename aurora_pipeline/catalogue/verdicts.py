"""Reviewers' verdicts: how they are kept, and what they do to a catalogue.

A verdict is stored as the whole row of its event, as the reviewer left it, so it outlives the model that found the
event. Each import adds a file and none is ever rewritten, so neither a kill nor a second run can lose one.
"""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..times import now
from ..workspace import Workspace, atomic
from .columns import Column

FORMAT = 1
ON_EVENTS = ("accepted", "rejected", "relabelled", "added")
ON_SAMPLES = ("something_there", "nothing_there")
WITHDRAWN = "withdrawn"
STREAM = ["instrument", "platform", "hemisphere", "wavelength"]

COLUMNS = (
    Column("verdict", "text", "", "accepted, rejected, relabelled or added; null until reviewed"),
    Column("note", "text", "", "The reviewer's note"),
    Column("reviewer", "text", "", "Who gave the verdict"),
    Column("reviewed_at", "time", "UTC", "When"),
    Column("model_label", "text", "", "`label` before any correction; null if only a reviewer saw the event"),
    Column("model_time", "time", "UTC", "`time` before any correction"),
    Column("detected", "bool", "", "False where the model no longer finds a reviewed event, or never did"),
)
_SIGNED = ["verdict", "note", "reviewer", "reviewed_at"]
# What a corrected onset brings with it.
TIMING = ["time", "start", "end", "frame_before", "frame_after", "source_file", "grid_file"]


def store(rows: pd.DataFrame, kind: str, workspace: Workspace) -> None:
    """Keep verdicts for good. Each row is an event or a sampled look, named by `event_id`."""
    name = f"{now():%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}.parquet"
    with atomic(workspace.verdicts / kind / name) as partial:
        rows.assign(format=FORMAT).to_parquet(partial, index=False)


def latest(workspace: Workspace, kind: str) -> pd.DataFrame:
    """The last word on each item, withdrawals included."""
    parts = []
    for path in sorted((workspace.verdicts / kind).glob("[!.]*.parquet")):
        try:
            part = pd.read_parquet(path)
            version = part.pop("format").max()
        except (OSError, KeyError, pa.ArrowException) as error:
            raise InputError(path, f"these verdicts cannot be read; restore the file from a backup ({error})") from None
        if version > FORMAT:
            raise InputError(path, f"it has format {version}, and this release reads up to {FORMAT}")
        parts.append(part.dropna(axis="columns", how="all"))
    rows = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    for name in ("event_id", "verdict", "note", "reviewer", "label", "model_label", "model_id", *STREAM[:3]):
        rows[name] = rows[name] if name in rows else pd.Series(index=rows.index, dtype="str")
    for name in ("time", "start", "end", "model_time", "reviewed_at"):
        rows[name] = pd.Series(rows.get(name), index=rows.index, dtype="datetime64[ms]")
    rows = rows.sort_values("reviewed_at", kind="stable").drop_duplicates("event_id", keep="last")
    return rows.reset_index(drop=True)


def _positions(judged: pd.DataFrame, events: pd.DataFrame, kind: str) -> np.ndarray:
    """For each verdict, the row of its event, or -1."""
    ids = events["event_id"]
    hits = np.flatnonzero(ids.isin(judged["event_id"]))
    return pd.Series(hits, index=ids.iloc[hits]).reindex(judged["event_id"], fill_value=-1).to_numpy(copy=True)


def apply(events: pd.DataFrame, kind: str, workspace: Workspace) -> pd.DataFrame:
    """All of a kind's events, with their ids, as the reviewers left them. No reviewed event is ever missing."""
    blank = pd.Series(index=pd.RangeIndex(len(events)), dtype="str")
    events = events.reset_index(drop=True).assign(verdict=blank, note=blank, reviewer=blank, detected=True)
    events["reviewed_at"] = pd.Series(index=events.index, dtype="datetime64[ms]")
    events["model_label"], events["model_time"] = events["label"], events["time"]
    judged = latest(workspace, kind)
    judged = judged[judged["verdict"].isin(ON_EVENTS)]
    if judged.empty:
        return events
    where = _positions(judged, events, kind)
    found = judged[where >= 0].set_axis(where[where >= 0])
    changed = events.loc[found.index].assign(**{name: found[name] for name in _SIGNED})
    changed["label"] = changed["label"].where(found["verdict"] == "rejected", found["label"])
    timed = (found["time"] != found["model_time"]) & (kind == "substorms")
    for name in changed.columns.intersection(TIMING):
        changed[name] = changed[name].where(~timed, found.get(name))
    lost = judged[where < 0].assign(detected=False)
    parts = [events.drop(found.index), changed, lost[lost.columns.intersection(events.columns)]]
    return pd.concat([part for part in parts if len(part)], ignore_index=True).reindex(columns=events.columns)


def within(places: pd.DataFrame, spans: pd.DataFrame) -> np.ndarray:
    """For each row of `places`, the row of `spans` from the same imager that holds its `time`, or -1."""
    keys = [name for name in STREAM if name in places and name in spans]

    def ordered(table: pd.DataFrame, **times: str) -> pd.DataFrame:
        columns = {name: table[name].astype("str").fillna("").array for name in keys}
        columns |= {name: table[source].to_numpy("datetime64[ms]") for name, source in times.items()}
        return pd.DataFrame(columns).sort_values("at").reset_index()

    pairs = pd.merge_asof(ordered(places, at="time"), ordered(spans, at="start", until="end"), on="at", by=keys)
    rows = np.empty(len(places), dtype=int)
    rows[pairs["index_x"]] = pairs["index_y"].where(pairs["at"] <= pairs["until"], -1)
    return rows


def reviewed(workspace: Workspace, kind: str) -> pd.DataFrame:
    """What a model can learn from: every verdict that says where an event is, or where there is none."""
    rows = latest(workspace, kind)
    if kind == "morphology":  # a sampled frame's class is a whole label; an arc or an onset also needs its place
        rows["verdict"] = rows["verdict"].replace("something_there", "added")
    real = rows[rows["verdict"].isin(["accepted", "relabelled", "added"])]
    empty = rows[rows["verdict"] == "nothing_there"]
    # A look at the event itself counts for more than a blind glance at its pass.
    contradicted = within(real, empty)
    empty = empty.drop(empty.index[contradicted[contradicted >= 0]])
    rows = pd.concat([real, rows[rows["verdict"] == "rejected"], empty]).sort_values("time", ignore_index=True)
    return rows.reindex(columns=rows.columns.union(["mlat", "mlt", "grid_file"], sort=False))
