"""The ingest step: find a request's files, and grid those that are not cached."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from ..archive.files import Batch, RawFile
from ..archive.listing import Archive
from ..archive.mirror import drop, shared_client
from ..data_catalog import DataCatalog, Instrument
from ..errors import SourceError, UsageError
from ..instruments import reader_for
from ..omni.local import import_files
from ..workspace import Workspace
from .georegister import georegister, summarise
from .plan import archive_batches, archive_spans, batches_of, reconcile
from .records import read_record, recorded_days, records_in
from .request import Request
from .scan import Scan, scan_folder
from .summary import Summary
from .work import Each, Work, one_by_one, remember

GIVE_UP_AFTER = 8  # batches of one instrument that fail in a row
RAW_BYTES_PER_SECOND = 30e6


class Planner:
    """Lists one request's work as it is needed, and notes in `summary` what needs none."""

    def __init__(self, request: Request, workspace: Workspace, catalog: DataCatalog) -> None:
        self.request, self.workspace, self.catalog = request, workspace, catalog
        self.summary = Summary()
        self.omni_files: list[Path] = []
        self.failed_in_a_row: Counter[str] = Counter()

    def works(self) -> Iterator[Work]:
        """The batches that need gridding, instrument by instrument."""
        entries = self.request.sources(self.catalog)
        simulated = self.workspace.simulated
        if simulated.exists() and not (self.request.source and self.request.source.is_relative_to(simulated)):
            raise UsageError(f"{self.workspace.root} holds the demo's simulated events; keep real data in another")
        scan = self._scan(self.request.source, list(self.catalog.instruments.values())) if self.request.source else None
        for entry in entries:
            try:
                _refuse_other_layout(entry, self.workspace)
                for batch, progress in self._batches(entry, scan):
                    if self.failed_in_a_row[entry.name] >= GIVE_UP_AFTER:
                        raise SourceError(f"given up after {GIVE_UP_AFTER} batches failed in a row")
                    yield from self._work(batch, entry, progress)
            except SourceError as error:
                self.summary.failures[entry.name] = str(error)

    def _scan(self, folder: Path, entries: list[Instrument]) -> Scan:
        scan = scan_folder(folder, entries, self.workspace, self.request.instruments)
        self.summary.skip(scan.skipped)
        self.omni_files += scan.omni
        return scan

    def _batches(self, entry: Instrument, scan: Scan | None) -> Iterator[tuple[Batch, float]]:
        if scan := scan or (self._scan(entry.folder, [entry]) if entry.folder else None):
            batches = batches_of(scan.files[entry.name], entry, self.request)
            yield from ((batch, number / len(batches)) for number, batch in enumerate(batches, 1))
            return
        archive = Archive(entry, self.workspace.raw, shared_client())
        listed = False
        for each in archive_batches(archive, self.request):
            listed = True
            yield each
        self.summary.skip(archive.skipped)
        if not listed and (platforms := archive_spans(entry, self.request)):
            archive.check_alive()
            unfit = f", but {min(archive.unfit)} fits no pattern" if archive.unfit else ""
            self.summary.notes.add(f"{entry.name}: no file of {', '.join(platforms)} is listed in this range{unfit}")
        elif not listed:
            self.summary.notes.add(f"{entry.name}: the range lies outside its span in the data catalog")

    def _work(self, batch: Batch, entry: Instrument, progress: float) -> Iterator[Work]:
        record = read_record(self.workspace, batch)
        if todo := reconcile(batch, record, entry):
            do = partial(georegister, batch, entry, self.workspace)
            span = todo.batch.end - todo.batch.start
            size = sum(file.size * min(1, span / (file.end - file.start)) for file in todo.read)
            name, files = f"{batch.platform} {batch.name}", (*todo.read, *todo.batch.support)
            yield Work("grid", entry.name, name, do, 0.1 + size / RAW_BYTES_PER_SECOND, progress, files)
        else:
            self.summary += summarise(record)


def _refuse_other_layout(entry: Instrument, workspace: Workspace) -> None:
    """Settings that move frames to other batches would leave them in the old ones too."""
    records = (
        record for day in recorded_days(workspace, entry.name) for record in records_in(workspace, day, torn=True)
    )
    if record := next(records, None):
        options = reader_for(entry).Options.model_validate(entry.options).model_dump()
        cached = record.settings["timezone"], record.settings["options"].get("batch_hours")
        if cached != (entry.timezone, options.get("batch_hours")):
            raise SourceError(
                "its cached frames were filed under another timezone or batch_hours; "
                f"clear them first with `aurora forget --instrument {entry.name}`"
            )


def ingest(requests: Sequence[Request], workspace: Workspace, catalog: DataCatalog, each: Each = one_by_one) -> Summary:
    """Download or find, georegister and cache the requests' frames, and take in any OMNI files beside them."""
    total = Summary()
    for request in requests:
        planner = Planner(request, workspace, catalog)
        spent: set[RawFile] = set()
        for work, summary in each(planner.works()):
            planner.summary += summary
            planner.failed_in_a_row[work.instrument] += 1
            remember(workspace, work.title, summary)
            if not summary.failures:
                planner.failed_in_a_row[work.instrument] = 0
            # Batches that share a file follow one another, so it is dropped after the last of them.
            drop(spent - set(work.files))
            droppable = not request.keep_raw and not summary.failures
            spent = {file for file in work.files if droppable and file.end != datetime.max}
        drop(spent)
        _finish(planner)
        total += planner.summary
    return total


def _finish(planner: Planner) -> None:
    request, summary = planner.request, planner.summary
    refused = import_files(planner.omni_files, planner.workspace, planner.catalog.omni) if planner.omni_files else []
    summary.skip(refused)
    summary.omni_files = max(len(planner.omni_files) - len(refused), 0)
    for entry in request.sources(planner.catalog):
        remember(planner.workspace, entry.name, summary)
    nothing_read = not (summary.gridded + summary.cached) and not summary.failures
    only_omni = summary.omni_files and not summary.skipped and not (request.start or request.instruments)
    if nothing_read and (request.source or summary.skipped) and not only_omni:
        cause = "no frame could be read" if summary.skipped else "no frame or pass matched"
        summary.failures[f"the files of {request.source or ', '.join(request.instruments) or 'the archives'}"] = cause
