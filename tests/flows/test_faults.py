import os
import random
import time

import pandas as pd
import pytest
import xarray as xr

from aurora_pipeline.archive.mirror import shared_client
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.pipeline.request import Request
from aurora_pipeline.pipeline.steps import run
from aurora_pipeline.workspace import Workspace
from tests.campaign import AURORA, END, RANGE, START, archives, assert_same_catalogues
from tests.processes import background, kill_outright, unreliable, until


def files_in(root):
    return sum(not name.startswith(".") for _, _, names in os.walk(root) for name in names)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.acceptance) for seed in range(1, 21))])
def test_a_run_killed_at_a_random_moment_is_finished_by_the_next(seed, campaign, undisturbed, tmp_path):
    # The moment is drawn by progress, not by the clock, so that it falls among the writes on any machine.
    rng = random.Random(seed)
    moment = rng.randrange(1, files_in(undisturbed.root))
    workspace = Workspace.at(tmp_path / "workspace")
    with archives(campaign) as served:
        catalog = served.write_catalog(tmp_path / "catalog.yaml")
        command = [AURORA, "run", *RANGE, "--workspace", workspace.root, "--catalog", catalog]
        with background(command, tmp_path / "log", env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
            until(lambda: files_in(workspace.root) >= moment or process.poll() is not None, step_s=0.005)
            time.sleep(rng.uniform(0, 0.02))
            assert process.poll() is None, (tmp_path / "log").read_text()
            kill_outright(process)
        for path in workspace.root.rglob("[!.]*.parquet"):
            pd.read_parquet(path)
        for path in workspace.grids.rglob("[!.]*.nc"):
            xr.load_dataset(path)
        assert not run(Request(START, END), workspace, load_catalog(catalog)).failures
    assert not list(workspace.root.rglob("*.partial"))
    assert_same_catalogues(workspace.root, undisturbed.root)


def test_a_server_that_cuts_stalls_and_refuses_gives_the_same_catalogue(
    campaign, undisturbed, workspace, tmp_path, monkeypatch
):
    monkeypatch.setenv("AURORA_TIMEOUT_S", "1")
    shared_client.cache_clear()
    with archives(campaign) as served:
        served.fault = unreliable(0, stall_s=1.5)
        summary = run(Request(START, END), workspace, load_catalog(served.write_catalog(tmp_path / "catalog.yaml")))
    shared_client.cache_clear()
    assert not summary.failures and not summary.skipped
    assert len(served.downloads()) > len(set(served.downloads())) + 5
    assert_same_catalogues(workspace.root, undisturbed.root)
