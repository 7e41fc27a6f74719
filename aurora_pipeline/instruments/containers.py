"""CDF and IDL save files, opened only after a look for what their libraries would not notice.

cdflib reads the missing end of a cut file as zeros, and both it and readsav unpack whatever they are given.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import cdflib
import numpy as np
from scipy.io import readsav

from ..arrays import Array, TimeArray
from ..errors import InputError

CDF_VERSIONS = {"cdf30001": ">q", "cdf26002": ">i", "0000ffff": ">i"}  # and the form of each one's offsets
COMPRESSED_FILE, COMPRESSED_BLOCK = 10, 13
MAX_DEFLATE_RATIO = 1032
PIECE = 1 << 14
IDL_END = 6
UNIX_EPOCH_MS = 62_167_219_200_000  # CDF counts from the year 0


@contextmanager
def _named(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on damaged files both libraries raise anything, bare Exceptions too
        raise InputError(path, f"not a readable {kind}: {error or type(error).__name__}") from None


def _limit(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(f"it holds more than the limit of {max_bytes / 1e6:g} MB")


def _unpacked_size(file: BinaryIO, length: int, max_bytes: int) -> int:
    """The size of the deflated stream that follows, counted no further than the limit."""
    stream, size = zlib.decompressobj(zlib.MAX_WBITS | 32), 0
    while length > 0 and size <= max_bytes and not stream.eof and (piece := file.read(min(PIECE, length))):
        size += len(stream.decompress(piece))
        length -= len(piece)
    return size


def _inspect_cdf(path: Path, max_bytes: int) -> None:
    size = path.stat().st_size
    _limit(size, max_bytes)
    with path.open("rb") as file:
        form = CDF_VERSIONS.get(file.read(4).hex())
        if form is None:
            raise ValueError("it does not begin like one" if size else "it is empty")
        word = struct.calcsize(form)

        def number(at: int, form: str = form) -> int:
            if not 0 <= at <= size - struct.calcsize(form):
                raise ValueError("it is cut short")
            file.seek(at)
            return int(struct.unpack(form, file.read(struct.calcsize(form)))[0])

        whole = number(8 + word, ">i") == COMPRESSED_FILE
        end = 8 + number(8) if whole else number(number(12 + word) + 4 + 4 * word)
        if end > size:
            raise ValueError(f"it is cut short, at {size:,} of {end:,} bytes")
        at = 8
        while at + word + 4 <= end and (length := number(at)) >= word + 4:
            head = {COMPRESSED_FILE: 8 + 3 * word, COMPRESSED_BLOCK: 8 + 2 * word}.get(number(at + word, ">i"))
            if head and length * MAX_DEFLATE_RATIO > max_bytes and number(at + head, ">H") == 0x1F8B:
                file.seek(at + head)
                _limit(_unpacked_size(file, length - head, max_bytes), max_bytes)
            at += length


class _Reader(cdflib.CDF):
    def vdr_info(self, variable: str | int) -> Any:
        # For the rVariables of a version 3 file, cdflib drops the sizes of unvarying dimensions but keeps their
        # flags. It then pairs the two lists wrongly, and returns a part of each record as if it were the whole.
        about = super().vdr_info(variable)
        if len(about.dim_vary) > len(about.dim_sizes):
            about.dim_vary = [varies for varies in about.dim_vary if varies]
        return about


class Cdf:
    """A CDF whose variables are found whatever their case and padding, and whose faults raise InputError."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path, self.max_bytes = path, max_bytes
        with _named(path, "CDF"):
            _inspect_cdf(path, max_bytes)
            self._file = _Reader(path, string_encoding="latin-1")
            info = self._file.cdf_info()
        self._names = {name.strip().lower() for name in info.rVariables + info.zVariables}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def shape(self, name: str) -> tuple[int, ...]:
        """The number of records, then the dimensions that vary within one. Nothing is read."""
        if name not in self:
            raise InputError(self.path, f"it has no variable {name}")
        with _named(self.path, "CDF"):
            about = self._file.varinq(name)
        sizes = (size for size, varies in zip(about.Dim_Sizes, about.Dim_Vary, strict=True) if varies and size != 1)
        return (about.Last_Rec + 1, *sizes)

    def read(self, name: str, records: range | None = None) -> Array:
        """All the records of a variable, or a run of them; records come first, even if there is only one."""
        count, *sizes = self.shape(name)
        records = range(count) if records is None else records
        if not records:
            return np.empty((0, *sizes))
        with _named(self.path, "CDF"):
            # A small file can claim any number of records, and cdflib would make room for them all.
            _limit(len(records) * prod(sizes) * 2, self.max_bytes)
            values = self._file.varget(name, startrec=records[0], endrec=records[-1])
            return np.reshape(values, (len(records), *sizes))

    def times(self, name: str) -> TimeArray:
        """A CDF_EPOCH variable, with NaT for fill."""
        milliseconds = self.read(name).astype(float).ravel() - UNIX_EPOCH_MS
        known = np.abs(milliseconds) < 4e12
        return np.where(known, np.round(milliseconds), np.nan).astype("datetime64[ms]")


def read_idl(path: Path, max_bytes: int) -> dict[str, Any]:
    """The variables of an IDL save file, by lower-case name."""
    with _named(path, "IDL save file"), path.open("rb") as file:
        size, mark = path.stat().st_size, file.read(4)
        _limit(size, max_bytes)
        if mark not in (b"SR\0\4", b"SR\0\6"):
            raise ValueError("it does not begin like one" if size else "it is empty")
        unpacked = 0
        while len(head := file.read(16)) == 16 and (record := struct.unpack(">iI8x", head))[0] != IDL_END:
            if not file.tell() <= record[1] <= size:
                raise ValueError("it is cut short or its records are out of order")
            if mark == b"SR\0\6":
                unpacked += _unpacked_size(file, record[1] - file.tell(), max_bytes)
                _limit(unpacked, max_bytes)
            file.seek(record[1])
        return dict(readsav(str(path)))
