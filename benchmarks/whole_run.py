"""`aurora run` on hours of 3 s THEMIS frames, from start-up to catalogue. Needs Linux and two cores."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

import aacgmv2
import numpy as np
from scipy.io import readsav

from aurora_pipeline.arrays import Array

from .morphology import literal_scores, paper_network
from .themis import START, write_hours
from .timing import Comparison, seconds

AURORA = str(Path(sys.executable).with_name("aurora"))
LIBRARY = """
import sys
from aurora_pipeline.pipeline.request import Request, checked_catalog
from aurora_pipeline.pipeline.steps import run
from aurora_pipeline.workspace import Workspace
assert not run(Request.of(source=sys.argv[1]), Workspace.at(sys.argv[2]), checked_catalog()).failures
"""


def _usual_way(pictures: list[Array], lat: Array, lon: Array) -> None:
    for number, picture in enumerate(pictures):
        when = START + timedelta(seconds=3 * number)
        mlat, _, mlt = aacgmv2.get_aacgm_coord_arr(lat.ravel(), lon.ravel(), 110, when)
        seen = np.isfinite(mlat)
        np.histogram2d(mlat[seen], mlt[seen], 128, weights=picture.ravel()[seen])
    literal_scores(paper_network(), pictures)


def _wall(cores: int, *command: object) -> float:
    start = time.perf_counter()
    on_cores = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    subprocess.run(list(map(str, command)), check=True, capture_output=True, preexec_fn=on_cores)
    return time.perf_counter() - start


def comparisons(samples: Path) -> Iterator[Comparison]:
    """The hour beside the usual way, and ten hours beside the library and beside one core."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        os.environ.pop("PREFECT_API_URL", None)
        os.environ.update(PREFECT_HOME=scratch, PREFECT_SERVER_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1")

        def command(cores: int, source: str, workspace: str) -> float:
            return _wall(cores, AURORA, "run", "--source", home / source, "--workspace", home / workspace)

        def library(source: str, workspace: str) -> float:
            return _wall(1, sys.executable, "-c", LIBRARY, home / source, home / workspace)

        pictures = write_hours(samples, home / "hour", 1)[:50]
        with warnings.catch_warnings(action="ignore"):
            skymap = readsav(next((home / "hour").glob("*.sav")))["skymap"][0]
        lat, lon = (skymap[f"FULL_MAP_{name}"][1, :-1, :-1].astype(float) for name in ("LATITUDE", "LONGITUDE"))
        usual = seconds(lambda: _usual_way(pictures, lat, lon), 1) / len(pictures) * 1200
        baseline = "aacgmv2 and binning per frame, then literal LRCAISS"
        yield Comparison("`aurora run`, start-up included", baseline, "THEMIS hour", command(2, "hour", "a"), usual, 30)

        write_hours(samples, home / "ten", 10)
        plain, one, two = library("ten", "b"), command(1, "ten", "c"), command(2, "ten", "d")
        # With nothing new to do, what the command takes beyond the library is Prefect's start-up.
        idle = {cores: command(cores, "ten", "c") for cores in (1, 2)}
        idle_library = library("ten", "b")
        start_up = {cores: each - idle_library for cores, each in idle.items()}
        unit, after = "ten THEMIS hours", "`aurora run` on {}, after Prefect's start-up of {:.1f} s"
        one, two = one - start_up[1], two - start_up[2]
        yield Comparison(after.format("one core", start_up[1]), "the library, no Prefect", unit, one, plain, 0.91)
        yield Comparison(after.format("two cores", start_up[2]), "the same on one core", unit, two, one, 1.7)
        first = two + start_up[2]
        yield Comparison("`aurora run` with nothing new", "its first run", unit, idle[2], first, 1)
        yield Comparison("The library with nothing new", "its first run", unit, idle_library, plain, 1)
        for name in ("status", "report"):
            took = _wall(2, AURORA, name, "--workspace", home / "d")
            yield Comparison(f"`aurora {name}`", "the run itself", unit, took, first, 1)
    yield Comparison("`aurora --help`", "half a second", "call", seconds(lambda: _wall(2, AURORA, "--help")), 0.5, 1)
