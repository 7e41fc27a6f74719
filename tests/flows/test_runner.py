import os
import sys
import threading
from contextlib import ExitStack

import psutil
import pytest

from tests.campaign import RANGE, archives, assert_same_catalogues, aurora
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
