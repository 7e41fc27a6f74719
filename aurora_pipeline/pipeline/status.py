"""What a workspace holds, what waits, and what a run would fetch."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ..archive.files import RawFile
from ..archive.mirror import is_fetched, shared_client
from ..data_catalog import DataCatalog
from ..workspace import Workspace
from .infer import pending
from .ingest import Planner
from .records import recorded_days, records_in
from .request import Request
from .summary import Summary


def bytes_in(folder: Path) -> int:
    """The size of all files below a folder."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # a run may be at work
                total += Path(parent, name).stat().st_size
    return total


@lru_cache(maxsize=4096)
def _asked_size(url: str) -> int:
    return shared_client().size(url)


def download_bytes(files: Iterable[RawFile]) -> int:
    """How much of the files is still to be downloaded; the server is asked where its index gave no size."""
    return sum(file.size or _asked_size(str(file.url)) for file in files if not is_fetched(file))


def preview(request: Request, workspace: Workspace, catalog: DataCatalog) -> tuple[list[dict[str, Any]], Summary]:
    """For each instrument, what a run would grid and download. Only index pages are read, and nothing is written."""
    planner = Planner(request, workspace, catalog)
    batches: Counter[str] = Counter()
    files: dict[str, set[RawFile]] = defaultdict(set)
    for work in planner.works():
        batches[work.instrument] += 1
        files[work.instrument].update(work.files)
    rows = [
        {
            "instrument": name,
            "batches to grid": count,
            "files to read": len(files[name]),
            "files to download": sum(not is_fetched(file) for file in files[name]),
            "MB to download": round(download_bytes(files[name]) / 1e6, 1),
        }
        for name, count in batches.items()
    ]
    return rows, planner.summary


def holdings(workspace: Workspace, catalog: DataCatalog) -> tuple[list[dict[str, Any]], Summary]:
    """For each platform, the frames cached and the grids that wait for the current model; and the files skipped."""
    waiting = Counter((work.instrument, work.name.split()[0]) for work in pending(Request(), workspace, catalog))
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    summary = Summary()
    for day in recorded_days(workspace):
        for record in records_in(workspace, day):
            summary.skip(record.skipped)
            platform = record.batch.instrument, record.batch.platform
            for extent in record.streams.values():
                first = {"platform": "/".join(platform), "from": f"{extent.first:%Y-%m-%d}", "to": "", "frames": 0}
                row = rows.setdefault(platform, first | {"grids": 0, "waiting for a model": waiting[platform]})
                row.update(to=f"{extent.last:%Y-%m-%d}", frames=row["frames"] + extent.frames, grids=row["grids"] + 1)
    return list(rows.values()), summary


def catalogue_rows(workspace: Workspace) -> dict[str, int]:
    """The length of each published catalogue."""
    return {
        path.parent.name: pq.read_metadata(path).num_rows
        for path in sorted(workspace.catalogue.glob("*/[!.]*.parquet"))
    }
