from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from aurora_pipeline.errors import SourceError
from aurora_pipeline.omni import hapi as client
from aurora_pipeline.omni import store
from aurora_pipeline.omni.hapi import update
from aurora_pipeline.omni.join import at_times, with_history
from aurora_pipeline.simulate.omni import solar_wind
from tests.hapi_server import hapi, tail

DAY, NOON = date(2011, 8, 6), "2011-08-06T12:00"
WIND = solar_wind("2011-08-05", "2011-08-08").fillna(1.0)


@pytest.fixture
def served(catalog):
    with hapi(catalog.omni, WIND.copy()) as both:
        yield both


def at_noon(workspace, settings):
    return at_times(workspace, settings, [NOON]).iloc[0]


def test_each_variable_arrives_under_its_own_name(workspace, served):
    update(workspace, served[1], [DAY])
    assert at_noon(workspace, served[1]).tolist() == WIND.loc[NOON].tolist()
    assert len(pd.read_parquet(workspace.omni / "OMNI_HRO_1MIN").dropna()) == 3 * 1440


def test_settled_days_are_asked_for_again_only_on_request(workspace, served):
    service, settings = served
    update(workspace, settings, [DAY])
    before = store.stamps(workspace, settings.dataset)
    update(workspace, settings, [DAY])
    assert len(service.asked) == 1
    update(workspace, settings, [DAY], refresh=True)
    assert len(service.asked) == 2
    assert store.stamps(workspace, settings.dataset) == before


def test_a_deleted_month_is_fetched_again(workspace, served):
    update(workspace, served[1], [DAY])
    (workspace.omni / "OMNI_HRO_1MIN/201108.parquet").unlink()
    update(workspace, served[1], [])
    assert at_noon(workspace, served[1]).notna().all()


def test_ae_that_arrives_years_late_is_fetched_by_a_run_over_other_days(workspace, served, monkeypatch):
    service, settings = served
    service.table["AE_INDEX"] = np.nan
    monkeypatch.setattr(client, "now", lambda: datetime(2015, 1, 1))
    update(workspace, settings, [DAY])
    service.table = WIND
    update(workspace, settings, [])
    assert len(service.asked) == 1
    assert np.isnan(at_noon(workspace, settings)["ae"])
    monkeypatch.setattr(client, "now", lambda: datetime(2015, 6, 1))
    update(workspace, settings, [])
    assert at_noon(workspace, settings)["ae"] == WIND.loc[NOON, "AE_INDEX"]


def test_recent_days_take_revisions_and_withdrawals_but_not_a_day_of_fills(workspace, served, monkeypatch):
    service, settings = served
    monkeypatch.setattr(client, "now", lambda: datetime(2011, 9, 1))
    update(workspace, settings, [DAY])
    service.table.loc[NOON, ["BX_GSE", "BY_GSM"]] = 7.5, np.nan
    service.table["BZ_GSM"] = np.nan
    update(workspace, settings, [DAY])
    np.testing.assert_equal(at_noon(workspace, settings).to_numpy()[:3], [7.5, np.nan, WIND.loc[NOON, "BZ_GSM"]])


def test_future_days_wait_until_they_have_come(workspace, served, monkeypatch):
    service, settings = served
    monkeypatch.setattr(client, "now", lambda: datetime(2011, 8, 6, 18))
    update(workspace, settings, [DAY])
    assert service.asked[0]["time.max"] == "2011-08-07T00:00:00Z"


def test_a_window_reaches_into_the_year_before(workspace, served):
    service, settings = served
    service.table = wind = solar_wind("2010-12-30", "2011-01-03")
    update(workspace, settings, [date(2011, 1, 1)])
    mean = with_history(workspace, settings, ["2011-01-01T00:10"], [(60, 240)])["bz_gsm_60_240min"][0]
    assert mean == pytest.approx(wind.loc["2010-12-31T20:10":"2010-12-31T23:09", "BZ_GSM"].mean(), abs=1e-3)
    assert [each["time.min"][:10] for each in service.asked] == ["2010-12-31", "2011-01-01"]


def test_a_reordered_description_with_a_repeated_name_swaps_no_columns(workspace, served):
    service, settings = served
    time, *others = service.info["parameters"]
    service.info["parameters"] = [time, *others[::-1], others[3]]
    update(workspace, settings, [DAY])
    assert at_noon(workspace, settings).tolist() == WIND.loc[NOON].tolist()


def test_a_broken_description_is_done_without(workspace, served):
    service, settings = served
    service.info = {"status": {"code": 1500}}
    update(workspace, settings, [DAY])
    assert at_noon(workspace, settings).tolist() == WIND.loc[NOON].tolist()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda rows: (tail(1411), 200), "1411"),
        (lambda rows: (rows + tail(1500), 200), "1500"),
        (lambda rows: ('{"HAPI": "2.0", "status": {"code": 1406, "message": "unknown"}}', 404), "1406"),
        (lambda rows: ("<html>Down for maintenance</html>", 200), "not HAPI"),
        (lambda rows: ("Forbidden", 403), "403"),
        (lambda rows: (rows[:-30], 200), "cut short"),
    ],
)
def test_an_error_is_raised_and_never_cached(workspace, served, reply, cause):
    service, settings = served
    service.fault = lambda query: reply(service.data(query))
    with pytest.raises(SourceError, match=cause):
        update(workspace, settings, [DAY])
    assert not store.stamps(workspace, settings.dataset)
    service.fault = lambda query: None
    update(workspace, settings, [])
    assert at_noon(workspace, settings).notna().all()


def test_one_failing_month_does_not_cost_the_others(workspace, served):
    service, settings = served
    service.fault = lambda query: (tail(1408), 400) if query["time.min"].startswith("2011-07") else None
    with pytest.raises(SourceError, match="2011-07"):
        update(workspace, settings, [DAY - timedelta(days=20), DAY])
    assert at_noon(workspace, settings).notna().all()


def test_a_range_past_the_end_of_the_dataset_is_cut_there(workspace, served):
    service, settings = served
    service.info["stopDate"] = stop = "2011-08-06T18:00:00Z"
    service.fault = lambda query: (tail(1405), 400) if query["time.max"] > stop else None
    update(workspace, settings, [DAY, date(2011, 10, 5)])
    assert at_times(workspace, settings, [NOON, "2011-08-06T19:00"])["bx"].notna().tolist() == [True, False]


def test_the_real_empty_reply_is_no_error_and_no_data(workspace, served, samples):
    service, settings = served
    service.fault = lambda query: [(samples / "omni/wi_h1_swe_nodata.csv").read_text()]
    update(workspace, settings, [DAY])
    assert len(service.asked) == 1
    assert not store.stamps(workspace, settings.dataset)
