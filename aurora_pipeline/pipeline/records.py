"""The record of each batch: which files, range and settings its grids were made from."""

import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from ..archive.files import Batch
from ..errors import Skipped
from ..grids import grid_path
from ..workspace import Workspace, atomic, cache_key


class Extent(BaseModel):
    """The frames of one grid."""

    first: datetime
    last: datetime
    frames: int


class Record(BaseModel):
    """Written after the grids, so a batch is either recorded whole or done again."""

    batch: Batch
    settings: dict[str, Any]
    streams: dict[str, Extent]
    used: set[str]  # the names of the files that gave frames
    skipped: list[Skipped]
    notes: list[str]
    torn: bool = False  # set while its grids are being rewritten under other settings

    @property
    def frames(self) -> int:
        """How many frames its grids hold."""
        return sum(extent.frames for extent in self.streams.values())

    @property
    def key(self) -> str:
        """Changes whenever its grids do."""
        files = sorted((file.name, file.stamp) for file in self.batch.files)
        return cache_key(self.settings, files, {name: dict(extent) for name, extent in self.streams.items()})

    def grid(self, workspace: Workspace, stream: str) -> Path:
        """Where a stream lies."""
        return grid_path(workspace, self.batch.instrument, self.batch.platform, self.batch.name, stream)

    def save(self, workspace: Workspace) -> None:
        """Write the record."""
        with atomic(record_path(workspace, self.batch)) as partial:
            partial.write_text(self.model_dump_json(), encoding="utf-8")


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "batches"


def record_path(workspace: Workspace, batch: Batch) -> Path:
    """Where a batch's record lies."""
    return _folder(workspace) / batch.instrument / batch.platform / batch.name[:8] / f"{batch.name}.json"


def _read(workspace: Workspace, path: Path) -> Record | None:
    try:
        record = Record.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    # Deleting a grid is the way to have it made again.
    record.torn |= not all(record.grid(workspace, stream).exists() for stream in record.streams)
    return record


def read_record(workspace: Workspace, batch: Batch) -> Record | None:
    """The record of the batch of that name."""
    return _read(workspace, record_path(workspace, batch))


def recorded_days(workspace: Workspace, instrument: str = "*") -> list[Path]:
    """The folders of records, each `<instrument>/<platform>/<YYYYMMDD>`."""
    return sorted(_folder(workspace).glob(f"{instrument}/*/[0-9]*"))


def day_of(folder: Path) -> datetime:
    """The day of a folder of records."""
    return datetime.strptime(folder.name, "%Y%m%d")


def records_in(workspace: Workspace, folder: Path, days_later: int = 0, torn: bool = False) -> Iterator[Record]:
    """The whole records of that platform and day, or of a day beside it; with `torn`, all of them."""
    folder = folder.with_name(f"{day_of(folder) + timedelta(days=days_later):%Y%m%d}")
    records = (_read(workspace, path) for path in sorted(folder.glob("*.json")))
    return (record for record in records if record and (torn or not record.torn))


def batch_lock(workspace: Workspace, batch: Batch) -> FileLock:
    """Held while a batch's grids or detections are written. Batches share locks, so that their number is bounded."""
    return workspace.lock(f"batch-{zlib.crc32(f'{batch.instrument}/{batch.platform}/{batch.name}'.encode()) % 1024}")
