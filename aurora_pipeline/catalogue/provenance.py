"""What a list of events needs beside it to be cited: where was searched, with which models, and whose data it was."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..times import now
from ..workspace import SOFTWARE_VERSION, Workspace
from .ids import STREAM
from .read import FORMAT, omni_settings, opened, pieces
from .schema import TYPES
from .selection import Selection

MADE_BY = ["model_id", "model_trained_on", "settings_id"]
SEARCHED = pa.schema(
    [*((name, pa.string()) for name in ("kind", *STREAM)), ("start", TYPES["time"]), ("end", TYPES["time"])]
)


def settings_path(workspace: Workspace, settings_id: str) -> Path:
    """Where the settings that a row names are kept."""
    return workspace.catalogue / "settings" / f"{settings_id}.json"


def _merged(rows: pd.DataFrame) -> pd.DataFrame:
    """Each imager's intervals, with those that touch made one."""
    keys = ["kind", *STREAM]
    rows = rows.assign(stream=rows.groupby(keys, dropna=False).ngroup()).sort_values(
        ["stream", "start"], ignore_index=True
    )
    reach = rows.groupby("stream")["end"].cummax()
    heads = np.flatnonzero((rows["stream"].diff() != 0) | (rows["start"] > reach.shift()))
    return rows.iloc[heads][SEARCHED.names].assign(end=reach.array[np.roll(heads, -1) - 1])


def searched(workspace: Workspace, kind: str, selection: Selection) -> pa.Table:
    """The intervals of the selection in which an event could have been seen, cut at its ends."""
    start, end = (bound and pd.Timestamp(bound, tz="UTC") for bound in selection.span)
    # A stretch whose middle lies outside the range may still reach into it.
    wider = replace(selection, start=start and start - pd.Timedelta(hours=1), end=end and end + pd.Timedelta(hours=1))
    parts = []
    with opened(workspace, "coverage") as file:
        names = [name for name in (*SEARCHED.names, "observed") if name in file.schema_arrow.names]
        for part in pieces(file, wider if kind == "coverage" else replace(wider, kinds=(kind,)), names):
            rows = part.filter(pc.field("observed")).to_pandas().reindex(columns=SEARCHED.names)
            rows = rows[
                (rows["end"] > start if start else rows["end"].notna()) & (rows["start"] < end if end else True)
            ]
            if len(rows):
                parts.append(
                    _merged(rows.assign(start=rows["start"].clip(lower=start), end=rows["end"].clip(upper=end)))
                )
    if not parts:
        return SEARCHED.empty_table()
    return pa.Table.from_pandas(_merged(pd.concat(parts)), SEARCHED).replace_schema_metadata(None)


@dataclass(frozen=True)
class Makers:
    """The models and settings behind some rows."""

    models: dict[str, str]  # what each was trained on
    settings_ids: list[str]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Makers":
        """From any table with the provenance columns."""
        rows = rows.reindex(columns=MADE_BY).dropna(subset="model_id").drop_duplicates().sort_values("model_id")
        models = dict(zip(rows["model_id"], rows["model_trained_on"].fillna("unrecorded data"), strict=True))
        return cls(models, sorted(set(rows["settings_id"].dropna())))

    @classmethod
    def read(cls, workspace: Workspace, kind: str, selection: Selection) -> "Makers":
        """From a selection's events and its coverage, since finding nothing is also a model's work."""
        parts = []
        for name in dict.fromkeys((kind, "coverage")):
            with opened(workspace, name) as file:
                wanted = selection if kind == "coverage" else replace(selection, kinds=(kind,))
                parts += [part.group_by(MADE_BY).aggregate([]).to_pandas() for part in pieces(file, wanted, MADE_BY)]
        return cls.of(pd.concat(parts) if parts else pd.DataFrame())

    def credits(self, workspace: Workspace) -> list[str]:
        """Those of the instruments, then OMNI's."""
        paths = (settings_path(workspace, each) for each in self.settings_ids)
        named = {json.loads(path.read_bytes()).get("credit") for path in paths if path.exists()}
        return [*sorted(filter(None, named)), omni_settings(workspace).credit]


def _iso(time: pd.Timestamp | None) -> str | None:
    return time and time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def notes_on(
    workspace: Workspace, title: str, selection: Selection, makers: Makers, intervals: pa.Table
) -> dict[str, Any]:
    """All of it as plain JSON values."""
    omni = omni_settings(workspace)
    return {
        "format": FORMAT,
        "title": title,
        "created": _iso(now()),
        "software_version": SOFTWARE_VERSION,
        "selection": selection.in_words(),
        "searched_from": _iso(pc.min(intervals["start"]).as_py()),
        "searched_to": _iso(pc.max(intervals["end"]).as_py()),
        "models": makers.models,
        "settings_ids": makers.settings_ids,
        "omni": omni.model_dump(mode="json", exclude={"credit"}),
        "credits": makers.credits(workspace),
    }
