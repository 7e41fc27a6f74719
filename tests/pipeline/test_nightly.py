from datetime import datetime, timedelta

import pytest

from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.pipeline import nightly
from aurora_pipeline.pipeline.ingest import ingest
from tests.campaign import START, archives


@pytest.fixture
def night(campaign, tmp_path, workspace, monkeypatch):
    """Plans and ingests the night so many days after the campaign."""
    monkeypatch.setattr("time.sleep", lambda _: None)
    with archives(campaign) as served:

        def run(days, instrument, entry=None, **settings):
            monkeypatch.setattr(nightly, "now", lambda: START + timedelta(days=days))
            catalog = load_catalog(
                served.write_catalog(tmp_path / "catalog.yaml", settings, **{instrument: entry or {}})
            )
            planned = nightly.plan_night(workspace, catalog, (instrument,))
            summary = planned.summary
            summary += ingest(planned.requests, workspace, catalog)
            nightly.close_night(planned, summary, workspace)
            return summary

        run.served = served
        yield run


def test_missed_and_failed_nights_are_caught_up(night, workspace):
    assert "themis/gill: no new frames" in night(-2, "themis").notes
    night.served.fault = lambda request: request.reply("", 500)
    assert night(10, "themis").failures
    night.served.fault = lambda _: False
    summary = night(11, "themis")
    assert summary.gridded == {"themis/gill": 11}  # one frame a minute
    assert "themis/gill: no new frames" not in summary.notes
    assert not list(workspace.raw.rglob("*.gz"))


def test_a_closed_archive_moves_on_within_its_budget(night, workspace):
    span = {"start": "2007-01-10", "end": "2007-01-20"}
    assert not night(0, "ssusi", span, archive_budget_mb=0.1).gridded
    assert nightly.read_bookmarks(workspace)["ssusi"].until == datetime(2007, 1, 15)
    assert "more than nightly.archive_budget_mb" in night(1, "ssusi", span, archive_budget_mb=0.1).notes.pop()
    assert not night.served.downloads()
    assert "paused" in night(2, "ssusi", span, archives_until_gb=0).notes.pop()
    assert night(3, "ssusi", span).gridded == {"ssusi/f17": 4}
    night.served.asked.clear()
    night(4, "ssusi", span)
    assert not night.served.asked


def test_a_day_of_damaged_files_is_passed_but_a_vanished_archive_is_not(night, workspace):
    span = {"start": "2007-01-15", "end": "2007-01-16"}
    night.served.fault = lambda request: request.reply("<p>Down for maintenance")
    assert "down or has moved" in night(0, "ssusi", span).failures["ssusi"]
    assert not nightly.read_bookmarks(workspace)
    night.served.fault = lambda request: request.path.endswith(".nc") and request.reply("not NetCDF")
    assert len(night(1, "ssusi", span).skipped) == 2
    assert nightly.read_bookmarks(workspace)["ssusi"].until == datetime(2007, 1, 16)


def test_a_platform_that_is_selected_later_is_fetched_too(night):
    span = {"start": "2007-01-15", "end": "2007-01-16"}
    assert not night(0, "ssusi", span | {"selected": ["f16"]}).gridded
    assert night(1, "ssusi", span).gridded == {"ssusi/f17": 4}
