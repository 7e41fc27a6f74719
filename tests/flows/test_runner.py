import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import product

import numpy as np
import psutil
import pytest

from aurora_pipeline.simulate.allsky import write_minute
from tests.campaign import AURORA, RANGE, START, archives, assert_same_catalogues, aurora
from tests.processes import background, free_port


@pytest.mark.parametrize("kill", [True, pytest.param(False, marks=pytest.mark.acceptance)])
def test_a_dask_cluster_gives_the_catalogue_of_a_local_run(kill, campaign, undisturbed, workspace, tmp_path):
    distributed = pytest.importorskip("distributed")
    port, log = free_port(), tmp_path / "dask.log"
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(background([*dask, "scheduler", "--port", port, *local], log))
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [stack.enter_context(background(worker, log)) for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2)
        served, once = stack.enter_context(archives(campaign)), threading.Lock()

        def kill_the_worker_that_asks(request):
            if kill and request.path.endswith(".pgm.gz") and once.acquire(blocking=False):
                asking = request.client_address[1]
                for each in workers:
                    if any(link.laddr.port == asking for link in psutil.Process(each.pid).net_connections()):
                        each.kill()
            return False

        served.fault = kill_the_worker_that_asks
        places = ["--workspace", workspace.root, "--catalog", served.write_catalog(tmp_path / "catalog.yaml")]
        aurora("run", *RANGE, *places, env=os.environ | {"AURORA_CLUSTER": address})
        assert sum(each.poll() is not None for each in workers) == kill
    assert_same_catalogues(workspace.root, undisturbed.root)


def write_nights(folder, nights, minutes):
    """So many minutes of frames in each of two hours a night, laid out as the archive."""
    rng = np.random.default_rng(0)
    pictures = list(rng.normal(3000, 30, (20, 256, 256)).astype(np.uint16))
    for night, hour, minute in product(range(nights), range(2), range(minutes)):
        write_minute(folder / "themis", pictures, START + timedelta(days=night, hours=hour, minutes=minute))


def peak_of_any_process(command, log):
    """The most memory that the command or any one of its children held, and the most workers seen."""
    peak = workers = 0
    with background(command, log, env=os.environ | {"AURORA_WORKERS": "2"}) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                peak = max(peak, *(each.memory_info().rss for each in family))
                workers = max(workers, sum("spawn_main" in " ".join(each.cmdline()) for each in family))
            time.sleep(0.05)
        assert process.returncode == 0, log.read_text()
    return peak, workers


@pytest.mark.acceptance
def test_a_backfill_ten_times_as_long_takes_the_same_memory(tmp_path):
    write_nights(tmp_path, nights=10, minutes=60)
    peaks = []
    with archives(tmp_path) as served:
        for nights in (1, 10):
            span = ["--start", START.date(), "--end", START.date() + timedelta(days=nights), "--instrument", "themis"]
            places = ["--workspace", tmp_path / f"w{nights}", "--catalog", served.write_catalog(tmp_path / "c.yaml")]
            peak, workers = peak_of_any_process([AURORA, "backfill", *span, *places], tmp_path / "log")
            assert workers >= 2 and len(list((tmp_path / f"w{nights}").rglob("*.nc"))) == 2 * nights
            peaks.append(peak)
    print(f"Peak memory of any one process: {peaks[0] / 1e6:.0f} MB, and {peaks[1] / 1e6:.0f} MB for ten times as long")
    assert peaks[1] < min(1.2 * peaks[0], 2e9)


def test_worker_processes_give_the_catalogue_of_a_local_run(campaign, undisturbed, workspace, tmp_path):
    with archives(campaign) as served:
        places = ["--workspace", workspace.root, "--catalog", served.write_catalog(tmp_path / "catalog.yaml")]
        _, workers = peak_of_any_process([AURORA, "run", *RANGE, *places], tmp_path / "log")
    assert workers >= 2
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert_same_catalogues(workspace.root, undisturbed.root)


CRASHING = """
import json, os
from functools import partial
from aurora_pipeline.flows.terminal import orchestrated
from aurora_pipeline.pipeline.summary import Summary
from aurora_pipeline.pipeline.work import Work

with orchestrated():
    from prefect import flow
    from aurora_pipeline.flows.runner import as_tasks

    def do(number):
        return os._exit(9) if number == 2 else Summary(new_events=number)

    works = [Work("grid", "x", str(number), partial(do, number), 1, 0) for number in range(12)]
    done = flow(lambda: [each.failures or each.new_events for _, each in as_tasks(works)], name="crash")()
print(json.dumps(done))
"""


def test_a_batch_that_crashes_its_worker_costs_no_other():
    env = os.environ | {"AURORA_WORKERS": "2"}
    done = subprocess.run([sys.executable, "-c", CRASHING], env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    failure = {"grid x 2": "its process died twice, perhaps for want of memory"}
    assert json.loads(done.stdout) == [0, 1, failure, *range(3, 12)]
