import aacgmv2
import numpy as np
import pytest

from aurora_pipeline.archive.patterns import compile_pattern
from aurora_pipeline.simulate.allsky import DEMO_LENS, DEMO_STATION, write_campaign
from tests.cameras import entry_with, grid_files


def test_campaign_lies_as_in_the_archive_and_holds_its_arc(tmp_path):
    truth = write_campaign(tmp_path / "raw", "2007-01-15T05:00").iloc[0]
    entry = entry_with(tmp_path, "themis", platforms={DEMO_STATION: {"fisheye": DEMO_LENS}})
    paths = list(tmp_path.rglob("*.gz"))
    pattern = compile_pattern(entry.files["minute"].pattern)
    assert all(pattern.fullmatch(path.relative_to(tmp_path / "raw").as_posix()) for path in paths)
    grid = grid_files(paths, entry, tmp_path).streams["white"]
    bright = grid.counts.sel(mlon=grid.zenith_mlon, method="nearest").max("mlat") > 3950
    np.testing.assert_array_equal(bright, (grid.time >= truth.start) & (grid.time < truth.end))
    ridge = grid.counts.sel(time=truth.time)[:, 24:-24].idxmax("mlat")
    assert (np.abs(ridge - (truth.mlat + 0.5)) < 0.3).mean() > 0.9  # in a few columns a star is brighter
    mlat, _, mlt = aacgmv2.get_aacgm_coord(56.38, -94.64, 110, truth.time.to_pydatetime())
    assert (truth.mlat, truth.mlt) == pytest.approx((mlat, mlt), abs=0.001)
