"""The deployments, against a real Prefect server."""

import hashlib
import os
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
import requests
from prefect.workers.process import ProcessWorker

from tests.browser import chromium
from tests.campaign import AURORA, END, START, archives, catalogues, roof_camera, write_frames
from tests.processes import background, free_port, until

PREFECT = [sys.executable, "-m", "prefect"]
REPOSITORY = Path(__file__).parents[2]


class Api:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def post(self, path, **body):
        reply = requests.post(f"{self.url}/api/{path}", json=body, timeout=60)
        reply.raise_for_status()
        return reply.content and reply.json()

    def deployments(self):
        return {each["name"]: each for each in self.post("deployments/filter")}

    def is_up(self):
        try:
            return requests.get(f"{self.url}/api/health", timeout=60).ok
        except requests.ConnectionError:
            return False

    def finished(self, name):
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        return self.post("flow_runs/filter", deployments={"name": {"any_": [name]}}, flow_runs=ended)

    def completed(self, name, count=1):
        """Wait for so many runs of a deployment to end, and check that all went well."""
        runs = until(lambda: len(runs := self.finished(name)) >= count and runs, step_s=1)
        assert {run["state_type"] for run in runs} == {"COMPLETED"}, [run["state"]["message"] for run in runs]
        return runs

    def artifacts(self, run):
        found = self.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return {each["key"]: each["data"] for each in found}


def digest(folder):
    return {path: (path.stat().st_mtime_ns, hashlib.sha1(path.read_bytes()).digest()) for path in folder.rglob("*")}


@pytest.fixture
def site(campaign, tmp_path):
    """Archives on loopback, and a catalog in which only a camera in a folder is enabled."""
    write_frames(tmp_path / "roof", [START + timedelta(minutes=each) for each in range(5)])
    with archives(campaign) as served:
        off = {name: {"enabled": False} for name in ("themis", "ssusi", "uvi")}
        served.catalog = served.write_catalog(tmp_path / "catalog.yaml", roof=roof_camera(tmp_path / "roof"), **off)
        yield served


@contextmanager
def form_of(api, name):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(api.url), lambda route: route.abort())
        page.goto(f"{api.url}/v2/deployments/deployment/{api.deployments()[name]['id']}/run")
        yield page


def test_the_schedule_fires_nightly_and_the_form_starts_a_run(site, workspace, tmp_path):
    api, untouched = Api(port := free_port()), digest(tmp_path / "roof")
    solar_wind, site.hapi.table = site.hapi.table, None  # OMNI has not come yet
    command = [AURORA, "serve", "--port", port, "--workspace", workspace.root, "--catalog", site.catalog]
    quick = {"PREFECT_RUNNER_POLL_FREQUENCY": "2", "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "3"}
    with background([*command, "--cron", "* * * * *"], tmp_path / "serve.log", env=os.environ | quick):
        until(lambda: api.is_up() and len(api.deployments()) == 5, step_s=1)
        assert set(api.deployments()) == {"nightly", "run", "backfill", "train", "export"}
        first = api.completed("nightly")[0]
        assert first["auto_scheduled"] and first["name"].startswith("night of")
        assert "roof/roof" in api.artifacts(first)["summary"]
        assert catalogues(workspace.root)["coverage"]["ae"].isna().all()
        assert (workspace.report / "index.html").exists() and (workspace.exports / "coverage.csv").exists()

        site.hapi.table = solar_wind
        later = api.completed("nightly", len(api.finished("nightly")) + 1)
        api.post(f"deployments/{api.deployments()['nightly']['id']}/pause_deployment")
        assert any("roof/roof&#58; no new frames" in api.artifacts(run)["summary"] for run in later)
        coverage = catalogues(workspace.root)["coverage"]
        assert set(coverage["instrument"]) == {"roof"} and coverage["ae"].notna().all()
        assert digest(tmp_path / "roof") == untouched

        with form_of(api, "run") as page:
            form = page.get_by_role("tabpanel", name="Form")
            form.get_by_role("textbox").nth(0).fill(START.isoformat())
            form.get_by_role("textbox").nth(1).fill(END.isoformat())
            page.get_by_role("button", name="Select instruments").click()
            assert page.get_by_role("option", name="roof").is_visible()
            page.get_by_role("option", name="ssusi").click()
            page.keyboard.press("Escape")
            page.get_by_role("option", name="roof").wait_for(state="hidden")
            page.screenshot(path=tmp_path / "run-form.png")
            with page.expect_response("**/create_flow_run"):
                page.get_by_role("button", name="Submit").click()
            (run,) = api.completed("run")
            assert run["name"].startswith("ssusi 2007-01-15")
            assert set(api.artifacts(run)) == {"summary", "new-events"}
            page.goto(f"{api.url}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
            page.get_by_text("new-events").first.wait_for()
            page.screenshot(path=tmp_path / "run-artifacts.png")
    assert len(catalogues(workspace.root)["arcs"]) == 2


def test_prefect_deploy_and_a_process_worker_run_it(site, workspace, tmp_path):
    api, log = Api(port := free_port()), tmp_path / "prefect.log"
    env = os.environ | {"PREFECT_HOME": str(tmp_path / "home"), "PREFECT_API_URL": f"{api.url}/api"}
    env |= {"AURORA_WORKSPACE": str(workspace.root), "AURORA_CATALOG": str(site.catalog)}

    def prefect(*arguments):
        return background([*PREFECT, "--no-prompt", *arguments], log, env=env, cwd=tmp_path)

    with prefect("server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"):
        until(api.is_up, step_s=1)
        # Not by `prefect work-pool create`, which makes the server look up worker types on the internet.
        template = ProcessWorker.get_default_base_job_template()
        api.post("work_pools/", name="aurora", type="process", base_job_template=template)
        with prefect("deploy", "--all", "--prefect-file", REPOSITORY / "deployments/prefect.yaml") as deploy:
            assert deploy.wait() == 0, log.read_text()
        deployments = api.deployments()
        assert len(deployments) == 5 and deployments["nightly"]["schedules"][0]["schedule"]["cron"] == "0 18 * * *"
        api.post(f"deployments/{deployments['run']['id']}/create_flow_run", parameters={"instruments": ["roof"]})
        with prefect("worker", "start", "--pool", "aurora", "--run-once"):
            api.completed("run")
    assert set(catalogues(workspace.root)["coverage"]["instrument"]) == {"roof"}
