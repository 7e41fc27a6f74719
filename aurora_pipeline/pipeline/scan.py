"""Sort the files under a local folder by instrument, from their names."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..archive.files import RawFile
from ..archive.patterns import identify
from ..data_catalog import Instrument
from ..errors import InputError, Skipped, SourceError
from ..omni.local import is_omni_file
from ..workspace import Workspace, file_stamp


@dataclass
class Scan:
    """What a folder holds."""

    files: dict[str, list[RawFile]] = field(default_factory=lambda: defaultdict(list))
    omni: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def _walk(root: Path, workspace: Workspace, skipped: list[Skipped]) -> Iterator[Path]:
    if root.is_file():
        yield root
        return
    # Links are followed, each folder once; a workspace inside the source is not input.
    seen = {root.resolve(), workspace.root}
    walk = os.walk(
        root, onerror=lambda error: skipped.append(Skipped(error.filename, str(error.strerror))), followlinks=True
    )
    for folder, children, names in walk:
        places = {Path(folder, child).resolve(): child for child in sorted(children) if not child.startswith(".")}
        children[:] = [child for place, child in places.items() if place not in seen]
        seen.update(places)
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _owner(path: Path, entries: Sequence[Instrument], named: Sequence[str]) -> tuple[str, RawFile] | None:
    claims, faults = [], []
    for entry in entries:
        try:
            if file := identify(path, entry):
                at_home = bool(entry.folder and path.is_relative_to(entry.folder))
                claims.append(((entry.name in named, at_home, entry.enabled), entry.name, file))
        except InputError as error:
            faults.append(error)
    if not claims:
        if faults:
            raise faults[0]
        return None
    best = [(name, file) for rank, name, file in claims if rank == max(claim[0] for claim in claims)]
    if len(best) > 1:
        raise InputError(path, f"its name fits {' and '.join(name for name, _ in best)}; choose with --instrument")
    return best[0]


def scan_folder(root: Path, entries: Sequence[Instrument], workspace: Workspace, named: Sequence[str] = ()) -> Scan:
    """Every file under `root`, in any arrangement. Where patterns overlap, an instrument in `named` comes first."""
    if not root.exists():
        raise SourceError(f"the folder {root} does not exist")
    scan = Scan()
    for path in _walk(root.absolute(), workspace, scan.skipped):
        try:
            owner = _owner(path, entries, named)
            if not path.is_file() or not os.access(path, os.R_OK):
                raise InputError(path, "it cannot be opened")
            if owner:
                scan.files[owner[0]].append(replace(owner[1], stamp=file_stamp(path), size=path.stat().st_size))
            elif is_omni_file(path):
                scan.omni.append(path)
            else:
                raise InputError(path, "its name fits no pattern of the data catalog")
        except InputError as error:
            scan.skipped.append(Skipped(str(path), error.cause))
        except OSError as error:
            scan.skipped.append(Skipped(str(path), str(error.strerror)))
    return scan
