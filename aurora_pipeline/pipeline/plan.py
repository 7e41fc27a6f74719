"""Turn a request into batches, and find what each still needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any

from ..archive.files import Batch, RawFile
from ..archive.listing import Archive
from ..data_catalog import Instrument
from ..instruments import reader_for
from ..times import now
from ..workspace import file_stamp
from .records import Record
from .request import Request


def _identity(file: RawFile) -> tuple[object, ...]:
    return file.role, file.platform, file.start, file.name.lower(), *sorted(file.fields.items())


def versions(files: Iterable[RawFile]) -> set[tuple[object, ...]]:
    """The files by name and content, wherever they lie."""
    return {(*_identity(file), file.stamp) for file in files}


def _grouped(files: Iterable[RawFile], entry: Instrument) -> list[Batch]:
    """The reader's batches. Of two copies of a file, the later in `files` counts."""
    batches = reader_for(entry).batches(list({_identity(file): file for file in files}.values()), entry)
    return sorted(batches, key=lambda batch: (batch.platform, batch.start, batch.name))


def batches_of(files: Iterable[RawFile], entry: Instrument, request: Request) -> list[Batch]:
    """The batches that the request touches, narrowed to its range."""
    start, end = request.span
    wanted = [
        file
        for file in sorted(files, key=lambda file: file.size)  # a cut-off copy loses to a whole one
        if (entry.files[file.role].support or (file.start < end and file.end > start))
        and (not request.platforms or file.platform in request.platforms)
    ]
    batches = _grouped(wanted, entry)
    taken = {file.path for batch in batches for file in (*batch.files, *batch.support)}
    spare: dict[tuple[str, str], list[RawFile]] = defaultdict(list)
    for file in wanted:
        if file.path not in taken and not entry.files[file.role].support:
            spare[file.platform, f"{file.start:%Y%m%d}"].append(file)
    return [
        _narrowed(replace(batch, spare=_overlapping(spare[batch.platform, batch.name[:8]], batch)), request)
        for batch in batches
        if batch.start < end and batch.end > start
    ]


def _overlapping(files: list[RawFile], batch: Batch) -> tuple[RawFile, ...]:
    return tuple(file for file in files if file.start < batch.end and file.end > batch.start)


def _narrowed(batch: Batch, request: Request) -> Batch:
    # A file that lies wholly in the range is read whole. Its first exposure may precede the time in its name, and
    # would otherwise fall between two ranges that meet there.
    start, end = request.span
    if any(file.start < start for file in batch.files):
        batch = replace(batch, start=max(batch.start, start))
    if any(file.end > end for file in batch.files):
        batch = replace(batch, end=min(batch.end, end))
    return replace(batch, cadence_s=request.cadence_s)


def _midnight(day: date | None, otherwise: datetime) -> datetime:
    return datetime.combine(day, time()) if day else otherwise


def archive_spans(entry: Instrument, request: Request) -> dict[str, tuple[datetime, datetime]]:
    """For each platform to download, the part of the range in which it can have data."""
    start, end = request.span
    chosen = request.platforms or (entry.platforms if entry.selected is None else entry.selected)
    spans = {
        name: (
            max(start, _midnight(entry.start, start), _midnight(platform.start, start)),
            min(end, _midnight(entry.end, end), _midnight(platform.end, end), now()),
        )
        for name, platform in entry.platforms.items()
        if name in chosen
    }
    return {name: span for name, span in spans.items() if span[0] < span[1]}


def archive_batches(archive: Archive, request: Request) -> Iterator[tuple[Batch, float]]:
    """The archive's batches, each with the share of the plan behind it. One day is listed at a time."""
    spans = archive_spans(archive.entry, request)
    for number, (platform, (start, end)) in enumerate(spans.items()):
        first = start
        handed_out: set[str] = set()
        while first < end:
            last = min(datetime.combine(first.date() + timedelta(days=1), time()), end)
            batches = batches_of(archive.files(platform, first, last), archive.entry, request)
            for batch in batches:
                if batch.name not in handed_out:  # an orbit over midnight is listed for both days
                    yield batch, (number + (min(batch.end, end) - start) / (end - start)) / len(spans)
            first, handed_out = last, {batch.name for batch in batches}


def grid_settings(batch: Batch, entry: Instrument) -> dict[str, Any]:
    """All that shapes a grid, besides its own files."""
    reader, platform = reader_for(entry), entry.platforms[batch.platform]
    maps = [platform.maps.azimuth, platform.maps.elevation] if platform.maps else []
    return entry.model_dump(mode="json", include={"reader", "height_km", "wavelengths", "grid", "timezone"}) | {
        "format": reader.FORMAT,
        "options": reader.Options.model_validate(entry.options).model_dump(mode="json"),
        "platform": platform.model_dump(mode="json", include={"lat", "lon", "fisheye"}),
        "cadence_s": batch.cadence_s,
        "support": {path.name: file_stamp(path) for path in maps if path.exists()}
        | {file.name: file.stamp for file in batch.support},
    }


@dataclass(frozen=True)
class Todo:
    """What a batch needs, given its record."""

    batch: Batch  # all that is known of the stretch, from this request and earlier ones
    settings: dict[str, Any]
    read: tuple[RawFile, ...]
    kept: frozenset[str]  # the files whose cached frames stay


def is_at_hand(file: RawFile) -> bool:
    """Whether the file can be read, if need be after a download."""
    return bool(file.url) or file.path.exists()


def reconcile(
    batch: Batch, record: Record | None, entry: Instrument, absent: Iterable[RawFile] = (), afresh: bool = False
) -> Todo | None:
    """What is left to do, or None. Earlier runs' files and ranges are added to, never replaced.

    `absent` are files that turned out not to exist; with `afresh`, no cached frame is kept.
    """
    old = record.batch if record else batch
    # A file that has gone counts only for the frames that it left, so a bad one stops superseding once deleted.
    known = [file for file in (*old.files, *old.support) if is_at_hand(file) or (record and file.name in record.used)]
    # Support that has gone since still counts, as long as nothing has to be read again.
    for files in ([*old.support, *known], known):
        offered = [file for file in (*files, *batch.spare, *batch.files, *batch.support) if file.role in entry.files]
        whole = _merged(batch, old, [file for file in offered if file not in absent], entry)
        settings = grid_settings(whole, entry)
        stale = {file.name for file in whole.files}
        if record and not record.torn and not afresh and record.settings == settings:
            stale = _stale(whole, old)
            if not stale and versions(whole.files) == versions(old.files):
                return None
    read = tuple(file for file in whole.files if file.name in stale)
    return Todo(whole, settings, read, frozenset(file.name for file in whole.files) - stale)


def stand_ins(
    batch: Batch, record: Record | None, entry: Instrument, todo: Todo, absent: list[RawFile]
) -> list[RawFile]:
    """The files that the batch would use, and does not now, if those in `absent` were not there."""
    without = reconcile(batch, record, entry, absent)
    files = without.batch.files if without else record.batch.files if record else ()
    return [file for file in files if not versions([file]) <= versions(todo.batch.files)]


def _merged(batch: Batch, old: Batch, files: list[RawFile], entry: Instrument) -> Batch:
    empty = replace(batch, files=(), support=())
    whole = next((each for each in _grouped(files, entry) if each.name == batch.name), empty)
    # A thinner run does not throw away frames that are cached already.
    cadence = min(batch.cadence_s or 0, old.cadence_s or 0) or None
    return replace(whole, start=min(batch.start, old.start), end=max(batch.end, old.end), cadence_s=cadence)


def _stale(whole: Batch, old: Batch) -> set[str]:
    """The names of the files that are new, have changed, or reach into a part of the range that is new."""
    done = versions(old.files)
    return {
        file.name
        for file in whole.files
        if not versions([file]) <= done
        or (max(file.start, whole.start) < old.start and is_at_hand(file))
        or (min(file.end, whole.end) > old.end and is_at_hand(file))
    }
