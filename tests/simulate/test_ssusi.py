import numpy as np

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.dial import Dial
from aurora_pipeline.instruments import ssusi
from aurora_pipeline.simulate.ssusi import write_campaign


def test_the_campaign_is_read_as_real_files_and_is_bright_where_its_truth_says(tmp_path, catalog):
    entry = catalog.instrument("ssusi")
    truth = write_campaign(tmp_path, "2007-01-15T05:00")
    paths = sorted(tmp_path.glob("dmspf17/ssusi/data/edr-aurora/2007/015/*.nc"))
    first, _ = ssusi.batches([identify(path, entry) for path in paths], entry)
    streams = ssusi.georegister(first, entry, tmp_path).streams
    assert list(truth["hemisphere"]) == ["N", "S"]
    for arc in truth.itertuples():
        dial = streams[arc.hemisphere].isel(time=0)
        row, column = np.rint(Dial(363).cell(arc.mlat, arc.mlt)).astype(int)
        assert dial.radiance[row - 2 : row + 3, column - 12 : column + 13].mean("y").max() > 600
        scanned = dial.time.values + np.timedelta64(int(dial.scan_s[row, column]), "s")
        assert abs(scanned - np.datetime64(arc.time)) < np.timedelta64(10, "s")
