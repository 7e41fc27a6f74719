"""From a Level-1 file to corrected dials, against aacgmv2 converting the same pixels and nothing else."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import aacgmv2

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.instruments import uvi
from aurora_pipeline.simulate.uvi import INDICES, Campaign, Observation

from .timing import Comparison, seconds


def comparisons(samples: Path) -> Iterator[Comparison]:
    """One full batch of three hours. Ours includes reading, background and dayglow, but not the day's checks."""
    entry, start = load_catalog().instrument("uvi"), datetime(1997, 1, 10, 3)
    observation = Observation(Campaign(start, minutes=180, onset_minutes=(40, 120)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        observation.write(folder)
        files = [file for path in folder.rglob("*.cdf") if (file := identify(path, entry))]
        batch = next(each for each in uvi.batches(files, entry) if each.start == start)
        frames = uvi.georegister(batch, entry, folder).streams["N"].sizes["time"]
        ours = seconds(lambda: uvi.georegister(batch, entry, folder)) / frames
    middle = len(observation.centres) // 2
    lat, lon, _ = observation.pose(middle).ground("secondary", "lbhl", *INDICES).reshape(3, -1)
    time = observation.centres[middle].item()
    baseline = seconds(lambda: aacgmv2.get_aacgm_coord_arr(lat, lon, entry.height_km, time))
    what = "UVI frame to dial, with pointing", "`aacgmv2.get_aacgm_coord_arr` alone on its pixels"
    yield Comparison(*what, "simulated frame", ours, baseline, target=40)
