import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.data_catalog import Instrument
from aurora_pipeline.errors import InputError


def camera(pattern, **more):
    platforms = {"roof": {"lat": 68, "lon": 20}}
    return Instrument(name="cam", reader="camera", files={"frames": {"pattern": pattern}}, platforms=platforms, **more)


@pytest.mark.parametrize("pattern", ["SOD%y%m%d_%H%M%S.jpg", "%Y/%j/%H.%M.%S.png", "%Y/%m/(a+b) %d-%m-%YT%H%M%S.tif"])
def test_a_name_gives_back_the_time_that_it_was_made_from(pattern):
    rng = random.Random(0)
    for _ in range(200):
        time = datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(10**9))
        path = Path("anywhere", rng.choice([str.upper, str.lower])(time.strftime(pattern)))
        assert identify(path, camera(pattern)).start == time


def test_a_local_clock_is_brought_to_utc_and_its_doubtful_hour_refused():
    entry = camera("%Y%m%d%H%M.jpg", timezone="Europe/Oslo")
    assert identify(Path("201401010030.jpg"), entry).start == datetime(2013, 12, 31, 23, 30)
    with pytest.raises(InputError, match="clocks of Europe/Oslo change"):
        identify(Path("201410260230.jpg"), entry)


def test_other_products_of_an_archive_are_not_taken_for_frames(catalog):
    for name in ("20140310_06_gill_themis19_row2.pgm.gz", "20140310_0600_gill_themis19_wide.pgm.gz"):
        assert identify(Path(name), catalog.instrument("themis")) is None


@pytest.mark.parametrize("name", ["20141310_0600_gill_themis19_full.pgm", "20140310_0600_oslo_themis19_full.pgm"])
def test_a_misnamed_file_is_named(catalog, name):
    with pytest.raises(InputError, match=name):
        identify(Path(name), catalog.instrument("themis"))
