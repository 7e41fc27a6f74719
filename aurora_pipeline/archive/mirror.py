"""The workspace's copies of archive files."""

import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from ..workspace import Workspace, atomic
from .client import CONNECTIONS, Client, NotFound
from .files import RawFile

shared_client = cache(Client)


def _receipt(file: RawFile) -> Path:
    """Marks a file as our own download, and says of which version."""
    return file.path.with_name(f".{file.name}.receipt")


def is_fetched(file: RawFile) -> bool:
    """Whether the file needs no download."""
    return not file.url or (file.path.exists() and _receipt(file).exists() and _receipt(file).read_text() == file.stamp)


def _fetch(file: RawFile, workspace: Workspace) -> bool:
    url = str(file.url)
    # A few locks for each host keep all workers together within the polite limit. A file always takes the same
    # one, so two batches that share it download it once.
    with workspace.lock(f"{urlsplit(url).hostname}-{zlib.crc32(url.encode()) % CONNECTIONS}"):
        if is_fetched(file):
            return True
        try:
            shared_client().download(url, file.path, file.sha1 and f"sha1:{file.sha1}")
        except NotFound:
            return False
        with atomic(_receipt(file)) as partial:
            partial.write_text(file.stamp)
    return True


def fetch(files: Sequence[RawFile], workspace: Workspace) -> list[RawFile]:
    """Download what is not here yet, and return the files that the archive lists but does not have."""
    wanted = [file for file in files if not is_fetched(file)]
    with ThreadPoolExecutor(3 * CONNECTIONS) as pool:
        arrived = list(pool.map(lambda file: _fetch(file, workspace), wanted))
    return [file for file, here in zip(wanted, arrived, strict=True) if not here]


def drop(files: Iterable[RawFile]) -> None:
    """Delete those of the files that the pipeline itself downloaded."""
    for file in files:
        if file.url and _receipt(file).exists():
            file.path.unlink(missing_ok=True)
            _receipt(file).unlink(missing_ok=True)
