import pandas as pd

from aurora_pipeline.pipeline.request import Request
from aurora_pipeline.pipeline.steps import run
from aurora_pipeline.simulate.uvi import Faults
from tests.polar import START, observe, onset_errors


def test_level1_files_become_an_onset_in_its_place_and_a_mirrored_day_none(tmp_path, workspace, catalog):
    observation = observe(minutes=28, onset_minutes=(10,))
    observation.write(tmp_path / "raw")
    observe(start=START.replace(day=20)).write(tmp_path / "raw", Faults(mirrored=True))
    summary = run(Request.of(source=tmp_path / "raw"), workspace, catalog)
    (event,) = (events := pd.read_parquet(workspace.catalogue / "substorms")).itertuples()
    ((late_s, astray_deg),) = onset_errors(events, observation.truth())
    assert abs(late_s) < 120 and astray_deg < 1
    assert event.pointing_check.startswith("passed")
    assert "19970320" in str(summary.skipped) and "mirrored" in str(summary.skipped)
    assert not list(workspace.grids.rglob("*19970320*.nc"))
