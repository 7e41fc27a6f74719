"""THEMIS minute files to a grid in memory, beside the University of Calgary's own reader."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.instruments import themis

from .timing import Comparison, seconds


def comparisons(samples: Path) -> Iterator[Comparison]:
    """Real gzipped frames from Gillam, mapped with the real skymap of Gakona, since the samples have none of theirs."""
    import pyucalgarysrs

    folder, entry = samples / "archive" / "themis", load_catalog().instrument("themis")
    paths = sorted(folder.glob("*_gill_*.pgm.gz"))
    skymap = replace(identify(next(folder.glob("*.sav")), entry), platform="gill")
    (batch,) = themis.batches([*(identify(path, entry) for path in paths), skymap], entry)
    with tempfile.TemporaryDirectory() as cache:
        peer = pyucalgarysrs.PyUCalgarySRS(download_output_root_path=cache).data.readers
        frames = len(themis.georegister(batch, entry, Path(cache)).streams["white"].counts)
        if peer.read_themis(paths).data.shape[-1] != frames:
            raise RuntimeError("the two readers found different numbers of frames")
        ours = seconds(lambda: themis.georegister(batch, entry, Path(cache)), repeats=15)
        baseline = seconds(lambda: peer.read_themis(paths), repeats=15)
    yield Comparison(
        "THEMIS file to grid, in memory",
        "pyucalgarysrs only reading it",
        "real frame",
        ours / frames,
        baseline / frames,
        target=2,
    )
