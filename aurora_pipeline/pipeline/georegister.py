"""Bring one batch's grids up to date."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from ..archive.files import Batch, RawFile
from ..archive.mirror import fetch
from ..data_catalog import Instrument
from ..errors import Skipped, SourceError
from ..grids import join_grids, read_grid, write_grid
from ..instruments import Gridded, reader_for
from ..times import now, utc
from ..workspace import SOFTWARE_VERSION, Workspace
from .detections import forget
from .plan import Todo, is_at_hand, reconcile
from .records import Extent, Record, batch_lock, read_record
from .summary import Summary


def summarise(record: Record | None, new_frames: int = 0) -> Summary:
    """A batch's part of the summary. Its skipped files are named on every run, though not read again."""
    summary = Summary()
    if record:
        platform = f"{record.batch.instrument}/{record.batch.platform}"
        summary.gridded, summary.cached = (
            Counter({platform: new_frames}),
            Counter({platform: record.frames - new_frames}),
        )
        summary.notes = set(record.notes)
        summary.skip(record.skipped)
    return summary


def georegister(batch: Batch, entry: Instrument, workspace: Workspace) -> Summary:
    """Fetch and grid those of the batch's files that its cached grids lack."""
    with batch_lock(workspace, batch):
        record = read_record(workspace, batch)
        absent: list[RawFile] = []
        afresh = False
        while todo := reconcile(batch, record, entry, absent, afresh):
            if missing := fetch(todo.batch.support, workspace) or fetch(todo.read, workspace):
                absent += missing
                continue
            _refuse_to_lose_frames(todo, record, workspace)
            gridded = _read(todo, entry, workspace)
            new_frames = sum(grid.sizes["time"] for grid in gridded.streams.values())
            try:
                streams = _with_cached_frames(gridded.streams, todo, record, workspace)
            except (ValueError, OSError):
                if afresh:
                    raise
                afresh = True  # late frames of another shape, or a damaged grid
                continue
            record = _store(streams, gridded, todo, record, entry, workspace)
            summary = summarise(record, min(new_frames, record.frames))
            break
        else:
            summary = summarise(record)
    summary.skip(Skipped(str(file.url), "the archive lists it, but answers 404") for file in absent)
    return summary


def _refuse_to_lose_frames(todo: Todo, record: Record | None, workspace: Workspace) -> None:
    gone = [file for file in todo.read if not is_at_hand(file)]
    grids = [record.grid(workspace, stream) for stream in record.streams] if record else []
    if gone and (cached := [path for path in grids if path.exists()]):
        raise SourceError(
            f"it must be gridded again, but {gone[0].path} is gone; bring that back, or delete {cached[0]} "
            "to go on without it"
        )


def _read(todo: Todo, entry: Instrument, workspace: Workspace) -> Gridded:
    files = tuple(filter(is_at_hand, todo.read))
    if not files:
        return Gridded()
    gridded = reader_for(entry).georegister(replace(todo.batch, files=files), entry, workspace.cache)
    # Otherwise a file that another run had just dropped would be remembered as damaged.
    if vanished := [file for file in (*files, *todo.batch.support) if not file.path.exists()]:
        raise SourceError(f"{vanished[0].path} vanished while it was read; the next run will try again")
    return gridded


def _with_cached_frames(
    streams: dict[str, xr.Dataset], todo: Todo, record: Record | None, workspace: Workspace
) -> dict[str, xr.Dataset]:
    parts = {name: [grid] for name, grid in streams.items()}
    if record and todo.kept:
        for name in record.streams:
            cached = read_grid(record.grid(workspace, name))
            kept = np.isin(cached["source_file"].values, list(todo.kept))
            if kept.any():
                parts.setdefault(name, []).append(cached.isel(time=kept))
    joined = {name: join_grids(each) for name, each in parts.items()}
    wanted = {name: todo.batch.keep(grid.time.values) for name, grid in joined.items()}
    return {
        name: grid if wanted[name].all() else grid.isel(time=wanted[name])
        for name, grid in joined.items()
        if wanted[name].any()
    }


def _store(
    streams: dict[str, xr.Dataset],
    gridded: Gridded,
    todo: Todo,
    old: Record | None,
    entry: Instrument,
    workspace: Workspace,
) -> Record:
    record = Record(
        batch=replace(todo.batch, files=tuple(f for f in todo.batch.files if f.name in todo.kept or is_at_hand(f))),
        settings=todo.settings,
        streams={name: _extent(grid) for name, grid in streams.items()},
        skipped=gridded.skipped + [each for each in (old.skipped if old else ()) if Path(each.file).name in todo.kept],
        notes=sorted({*gridded.notes, *(old.notes if old and todo.kept else ())}),
    )
    if old and not todo.kept:
        old.model_copy(update={"torn": True}).save(workspace)
    for name, grid in streams.items():
        write_grid(grid.assign_attrs(_provenance(grid, record, entry)), record.grid(workspace, name))
    for name in old.streams.keys() - streams.keys() if old else ():
        forget(workspace, entry.kind, record.grid(workspace, name))
        record.grid(workspace, name).unlink(missing_ok=True)
    record.save(workspace)
    return record


def _extent(grid: xr.Dataset) -> Extent:
    times = grid.time.values.astype("datetime64[ms]")
    return Extent(first=utc(times[0]), last=utc(times[-1]), frames=len(times))


def _provenance(grid: xr.Dataset, record: Record, entry: Instrument) -> dict[str, str]:
    batch, extent = record.batch, _extent(grid)
    return {
        "Conventions": "CF-1.11",
        "title": f"{entry.name} {batch.platform} frames in AACGM-v2 coordinates",
        "history": f"{now():%Y-%m-%dT%H:%M:%SZ} georegistered by aurora-pipeline {SOFTWARE_VERSION}",
        "source": " ".join(file.name for file in (*batch.files, *batch.support)),
        "instrument": entry.name,
        "platform": batch.platform,
        "credit": entry.credit,
        "settings": json.dumps(record.settings),
        "time_coverage_start": f"{extent.first.isoformat()}Z",
        "time_coverage_end": f"{extent.last.isoformat()}Z",
    }
