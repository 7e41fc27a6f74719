"""The two formats of THEMIS frames: Calgary's minute files (PGM) and Berkeley's hourly CDFs.

Both give frames as the minute files store them, which is how the skymaps lie, and times in whole seconds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from isal import isal_zlib

from ..arrays import Array
from ..errors import InputError
from ..pictures import check_size

MAX_MINUTE_BYTES = 64_000_000  # inflated; a THEMIS minute has 2.6 million
MAX_CDF_BYTES = 1_000_000_000  # inflated; an hour has 157 million
MAX_FRAME_PIXELS = 2048 * 2048
CDF_BLOCK_BYTES = 16_000_000
GZIP = b"\x1f\x8b"
FRAME_START = b"P5\n#"
HEADER = re.compile(rb"P5\n((?:#.*\n)+)(\d{1,9}) (\d{1,9})\n65535\n")
COMMENT = re.compile(r'^#"(.+?)" *(.*?)\s*$', re.MULTILINE)
REQUEST = re.compile(rb'#"Image request start" (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?)')
# Exposures are asked for on whole seconds and start some 50 ms later. The CDFs keep only the second, so the minute
# files do the same here: otherwise one frame would count as two.
EARLY = timedelta(milliseconds=250)


@dataclass
class Exposures:
    """Frames of one file."""

    times: list[datetime] = field(default_factory=list)
    pictures: list[Array] = field(default_factory=list)
    header: dict[str, str] = field(default_factory=dict)  # the first frame's, with keys in lower case
    damage: str = ""  # what was lost, if anything


def _inflated(path: Path) -> tuple[bytes, bool]:
    """The file's content, and whether its end is missing."""
    with path.open("rb") as file:
        rest = file.read(min(path.stat().st_size, MAX_MINUTE_BYTES + 1))
    # The name is no guide: browsers inflate a download and leave it called .gz.
    content, cut = (b"" if rest.startswith(GZIP) else rest), False
    while rest.startswith(GZIP) and len(content) <= MAX_MINUTE_BYTES:
        member = isal_zlib.decompressobj(wbits=31)
        content += member.decompress(rest, MAX_MINUTE_BYTES + 1 - len(content))
        rest, cut = member.unused_data, not member.eof
    if len(content) > MAX_MINUTE_BYTES:
        raise InputError(path, f"it holds more than the limit of {MAX_MINUTE_BYTES:,} bytes")
    return content, cut


def _frame(path: Path, content: bytes, start: int) -> tuple[datetime, Array, int]:
    """The time and picture of the frame that starts here, and where it ends. ValueError if it is damaged."""
    header = HEADER.match(content, start)
    request = header and REQUEST.search(header[1])
    if not header or not request:
        raise ValueError("no header")
    columns, rows = int(header[2]), int(header[3])
    check_size(path, rows, columns, MAX_FRAME_PIXELS)
    end = header.end() + 2 * rows * columns
    # A short frame would borrow its last pixels from the next one's header.
    if not FRAME_START.startswith(content[end : end + 4]) and 0 <= content.find(FRAME_START, header.end()) < end:
        raise ValueError("short")
    picture = np.frombuffer(content, ">u2", rows * columns, header.end()).reshape(rows, columns).astype(np.uint16)
    return (datetime.fromisoformat(request[1].decode()) + EARLY).replace(microsecond=0), picture, end


def read_minute(path: Path) -> Exposures:
    """The whole frames of a minute file, gzipped or not. A damaged frame is dropped together with its time."""
    try:
        content, cut = _inflated(path)
    except (OSError, isal_zlib.error) as error:
        # After a failed checksum, no frame can be trusted.
        raise InputError(path, f"it cannot be read: {error}") from None
    read, lost, start = Exposures(), 0, 0
    if first := HEADER.match(content):
        read.header = {key.lower(): value for key, value in COMMENT.findall(first[1].decode("latin-1"))}
    while 0 <= start < len(content):
        try:
            time, picture, start = _frame(path, content, start)
        except (ValueError, OverflowError):
            lost += 1
            start = content.find(FRAME_START, start + 1)
            continue
        read.times.append(time)
        read.pictures.append(picture)
    if not read.times:
        raise InputError(path, "it holds no whole PGM frame with a time" if content else "it is empty")
    if lost or cut:
        fault = "it is cut short" if cut else f"it is damaged in {lost} place{'s' * (lost > 1)}"
        read.damage = f"{fault}; {len(read.times)} whole frames were read"
    return read


def _cdf_blocks(path: Path, platform: str) -> Iterator[Exposures]:
    import cdflib  # slow to import, and the archive's own format does not need it

    with path.open("rb") as file:
        head = file.read(36)
    # A CDF that is compressed as a whole is inflated on opening, and states its size here.
    if head[4:8] == b"\xcc\xcc\x00\x01" and int.from_bytes(head[28:36]) > MAX_CDF_BYTES:
        raise InputError(path, f"it holds more than the limit of {MAX_CDF_BYTES:,} bytes")
    cdf, name = cdflib.CDF(path), f"thg_asf_{platform}"
    if name not in cdf.cdf_info().zVariables:
        raise InputError(path, f"it has no variable {name}")
    variable = cdf.varinq(name)
    rows, columns = variable.Dim_Sizes
    check_size(path, rows, columns, MAX_FRAME_PIXELS)
    count = min(variable.Last_Rec, cdf.varinq(f"{name}_time").Last_Rec) + 1
    if 2 * rows * columns * count > MAX_CDF_BYTES:
        raise InputError(path, f"it holds more than the limit of {MAX_CDF_BYTES:,} bytes")
    if count == 0:
        raise InputError(path, "it holds no frame")
    # `_epoch` is virtual, and empty in real files.
    seconds = np.atleast_1d(cdf.varget(f"{name}_time", endrec=count - 1))
    step = CDF_BLOCK_BYTES // (2 * rows * columns)
    for first in range(0, count, step):
        last = min(first + step, count)
        pictures = np.asarray(cdf.varget(name, startrec=first, endrec=last - 1), np.uint16).reshape(-1, rows, columns)
        timed = np.flatnonzero((seconds[first:last] > 0) & (seconds[first:last] < 1e10))
        times = (seconds[first:last][timed] + EARLY.total_seconds()).astype(np.int64).astype("datetime64[s]")
        damage = "some frames have no time" if len(timed) < len(pictures) else ""
        yield Exposures(times.tolist(), [pictures[index, ::-1, ::-1].copy() for index in timed], damage=damage)


def read_cdf(path: Path, platform: str) -> Iterator[Exposures]:
    """The frames of an hourly CDF, a block at a time, turned by 180 degrees to lie as in the minute files."""
    try:
        yield from _cdf_blocks(path, platform)
    except InputError:
        raise
    except Exception as error:  # cdflib meets a damaged file with errors of every kind
        raise InputError(path, f"it cannot be read as a CDF: {error}") from None
