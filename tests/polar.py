"""Simulated Polar files for tests, and the reader run on them."""

from datetime import datetime
from functools import cache

import numpy as np

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.dial import to_xy
from aurora_pipeline.grids import join_grids
from aurora_pipeline.instruments import Gridded, uvi
from aurora_pipeline.simulate.uvi import Campaign, Observation

START = datetime(1997, 3, 10, 4)
ENTRY = load_catalog().instrument("uvi")


@cache
def observe(**settings):
    """Thirteen frames, of which ten are LBHL, with an onset halfway."""
    return Observation(Campaign(**{"start": START, "minutes": 8.2, "onset_minutes": (2.5,)} | settings))


def file_of(folder, product):
    (path,) = folder.rglob(f"po_{product}*.cdf")
    return path


def batches_in(folder):
    return uvi.batches([identify(path, ENTRY) for path in sorted(folder.rglob("*.cdf"))], ENTRY)


def grid_folder(folder, start=START, **options):
    """Every batch of the six hours around `start`, joined."""
    entry = ENTRY.model_copy(update={"options": options})
    near = [each for each in batches_in(folder) if abs((each.start - start).total_seconds()) <= 3 * 3600]
    parts = [uvi.georegister(each, entry, folder / "cache") for each in near]
    names = {name for part in parts for name in part.streams}
    return Gridded(
        {name: join_grids([part.streams[name] for part in parts if name in part.streams]) for name in names},
        list(dict.fromkeys(each for part in parts for each in part.skipped)),
        [note for part in parts for note in part.notes],
    )


def onset_errors(events, truth):
    """Seconds late and degrees of arc astray of the one event that each true onset must have within five minutes."""
    errors = []
    for onset in truth.itertuples():
        late = (events.time.dt.tz_localize(None) - onset.time).dt.total_seconds()
        (event,) = events[late.abs() < 300].itertuples()
        assert (event.label, event.hemisphere) == ("onset", onset.hemisphere)
        astray = np.hypot(*np.subtract(to_xy(event.mlat, event.mlt), to_xy(onset.mlat, onset.mlt)))
        errors.append((late[event.Index], astray))
    return np.array(errors)
