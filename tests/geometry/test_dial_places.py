import aacgmv2
import numpy as np
import pytest

from aurora_pipeline.dial import Dial, mlt_difference
from aurora_pipeline.geometry.dial_places import lattice_places, on_cells
from aurora_pipeline.geometry.sight import lat_lon


@pytest.mark.parametrize("hemisphere", "NS")
@pytest.mark.parametrize("times", [("1997-12-30T20:00", "1997-12-30T05:00:41"), ("2007-06-21T23:59:30",)])
def test_cells_lie_where_aacgmv2_puts_them_one_by_one(hemisphere, times):
    dial = Dial()
    mlat, mlt = (each.ravel() for each in dial.coordinates(hemisphere))
    # MLT is singular at the pole: at 89 degrees, 0.01 h is 300 m.
    cells = np.flatnonzero((np.abs(mlat) >= 50) & (np.abs(mlat) <= 89))[::17]
    for time in np.array(times, dtype="datetime64[s]"):
        lat, lon = lat_lon(on_cells(lattice_places(hemisphere, time, 120.0), dial)[cells].astype(float))
        their_mlat, _, their_mlt = aacgmv2.get_aacgm_coord_arr(lat, lon, 120, time.item(), method="G2A")
        assert np.abs(their_mlat - mlat[cells]).max() < 0.02
        assert np.abs(mlt_difference(their_mlt, mlt[cells])).max() < 0.005
