import numpy as np
import pandas as pd

from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.pipeline.request import Request
from aurora_pipeline.pipeline.steps import run
from aurora_pipeline.simulate.ssusi import write_campaign
from tests.campaign import END, START, archives


def test_no_data_then_fills_then_values_completes_the_events_and_no_model_runs_again(tmp_path, workspace):
    write_campaign(tmp_path / "archive/ssusi", START)
    inferred, events = [], []
    with archives(tmp_path / "archive") as service:
        catalog = load_catalog(service.write_catalog(tmp_path / "catalog.yaml"))
        wind = service.hapi.table.fillna(1.0)
        for service.hapi.table in (None, wind * np.nan, wind):
            summary = run(Request(START, END, ("ssusi",)), workspace, catalog)
            assert not summary.failures
            inferred.append(summary.inferred.total())
            events.append(pd.read_parquet(workspace.catalogue / "arcs", columns=["event_id", "ae", "by_gsm_20_80min"]))
    assert inferred[0] > 0
    assert inferred[1:] == [0, 0]
    assert events[0]["event_id"].tolist() == events[2]["event_id"].tolist() != []
    assert [each.iloc[:, 1:].notna().mean(axis=None) for each in events] == [0, 0, 1]
