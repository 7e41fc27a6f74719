"""THEMIS minute files to a grid in memory, beside the University of Calgary's own reader."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.arrays import Array
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.instruments import themis
from aurora_pipeline.instruments.themis_files import read_minute
from aurora_pipeline.simulate.allsky import write_minute

from .timing import Comparison, seconds

START = datetime(2012, 1, 20, 5)  # ten dark hours at Gakona follow


def write_hours(samples: Path, folder: Path, hours: int) -> list[Array]:
    """Real frames of Gillam, repeated under new times as Gakona's, beside Gakona's real skymap. Returns the frames."""
    minutes = [read_minute(path) for path in sorted((samples / "archive/themis").glob("*_gill_*"))]
    pictures = [[minute.picture(index) for index in range(len(minute.times))] for minute in minutes]
    for number in range(60 * hours):
        write_minute(folder, pictures[number % len(pictures)], START + timedelta(minutes=number), "gako")
    skymap = next((samples / "archive/themis").glob("*.sav"))
    (folder / skymap.name).symlink_to(skymap)
    return [picture for minute in pictures for picture in minute]


def _compare(what: str, paths: list[Path], skymap: Path, cache: Path, repeats: int) -> Comparison:
    import pyucalgarysrs

    entry = load_catalog().instrument("themis")
    files = [identify(path, entry) for path in paths]
    (batch,) = themis.batches([*files, replace(identify(skymap, entry), platform=files[0].platform)], entry)
    peer = pyucalgarysrs.PyUCalgarySRS(download_output_root_path=str(cache)).data.readers
    frames = len(themis.georegister(batch, entry, cache).streams["white"].counts)
    if peer.read_themis(paths).data.shape[-1] != frames:
        raise RuntimeError("the two readers found different numbers of frames")
    ours = seconds(lambda: themis.georegister(batch, entry, cache), repeats) / frames
    baseline = seconds(lambda: peer.read_themis(paths), repeats) / frames
    path = f"THEMIS files to grid, in memory: {what}"
    return Comparison(path, "pyucalgarysrs only reading them", "real frame", ours, baseline, target=2)


def comparisons(samples: Path) -> Iterator[Comparison]:
    """Real gzipped frames from Gillam, mapped with the real skymap of Gakona, since the samples have none of theirs."""
    folder = samples / "archive" / "themis"
    skymap = next(folder.glob("*.sav"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield _compare("two minutes", sorted(folder.glob("*_gill_*.pgm.gz")), skymap, scratch, 15)
        write_hours(samples, scratch, 1)
        yield _compare("an hour", sorted(scratch.rglob("*.pgm.gz")), skymap, scratch, 3)
