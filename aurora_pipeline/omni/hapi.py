"""OMNI from CDAWeb's HAPI service, which adds and revises values long after the day."""

import json
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ..archive.client import Client
from ..data_catalog import Omni
from ..errors import SourceError
from ..times import now, utc
from ..workspace import Workspace
from . import formats, store

DAY = timedelta(days=1)
REVISED_FOR = timedelta(days=365)
# The least share of a day's minutes that a complete day has. Gaps are normal in space, but not on the ground.
COMPLETE = pd.Series({name: 0.99 if name in ("ae", "al", "au", "sym_h") else 0.5 for name in store.VARIABLES})
SHORTEST_WAIT, LONGEST_WAIT = timedelta(hours=12), timedelta(days=180)
OUTSIDE_THE_DATASET, WRONG_ORDER = 1405, 1411


class Service:
    """One dataset of a HAPI 2 server."""

    def __init__(self, settings: Omni) -> None:
        self.settings = settings
        self.client = Client()

    def _get(self, endpoint: str, query: dict[str, str]) -> str:
        reply = self.client.get(self.settings.url + endpoint, params={"id": self.settings.dataset, **query})
        text = reply.content.decode("utf-8-sig", errors="replace")
        if not reply.ok and formats.NO_DATA not in formats.statuses(text):
            raise ValueError(f"HTTP {reply.status_code}")
        return text

    @cached_property
    def info(self) -> dict[str, Any]:
        """The dataset's description; empty if the service gives none that can be used."""
        try:
            info = json.loads(self._get("info", {}))
            info["parameters"] = list({each["name"]: each for each in info["parameters"]}.values())
        except (ValueError, KeyError, TypeError):
            return {}
        return info

    def _ask(self, start: datetime, end: datetime) -> pd.DataFrame:
        query = {"time.min": f"{start:%Y-%m-%dT%H:%M:%SZ}", "time.max": f"{end:%Y-%m-%dT%H:%M:%SZ}"}
        query |= {"format": "csv", "include": "header"}
        if wanted := [each for each in self.info.get("parameters", ()) if each["name"] in formats.HAPI_NAMES]:
            try:
                text = self._get("data", query | {"parameters": ",".join(each["name"] for each in wanted)})
                return formats.read_hapi(text, [{"name": "Time"}, *wanted])
            except formats.HapiError as error:
                if error.code != WRONG_ORDER:
                    raise
        # The description is broken, or its order is not the server's. Asking for every parameter needs neither.
        return formats.read_hapi(self._get("data", query))

    def fetch(self, start: datetime, end: datetime) -> pd.DataFrame:
        """The minutes of a range; none if the service has no data for it."""
        try:
            table = self._ask(start, end)
        except formats.HapiError as error:
            if error.code != OUTSIDE_THE_DATASET:
                raise
            first, stop = (
                max(start, utc(self.info.get("startDate", start))),
                min(end, utc(self.info.get("stopDate", end))),
            )
            table = self._ask(first, stop) if first < stop and (first, stop) != (start, end) else formats.read_hapi("")
        return table[(table.index >= start) & (table.index < end)]


def _due(day: date, entry: dict[str, Any]) -> bool:
    """Whether to ask again for a day that this run does not cover. The older it is, the less often."""
    if not entry["asked"]:
        return True
    asked = datetime.fromisoformat(entry["asked"])
    return now() - asked >= min(max((asked.date() - day) / 20, SHORTEST_WAIT), LONGEST_WAIT)


def _wanted(workspace: Workspace, dataset: str, days: Iterable[date], refresh: bool) -> list[date]:
    """The days to ask for. They are logged first, so that a failure leaves them for a later run."""
    log = {date.fromisoformat(day): entry for day, entry in store.read_log(workspace, dataset, "asked").items()}
    cached = store.stamps(workspace, dataset)
    # Windows reach up to a day back, and the AE rise a few minutes forward.
    needed = {date(day.year, day.month, day.day) + step * DAY for day in days for step in (-1, 0, 1)}
    deleted = {day for day, entry in log.items() if entry["settled"] and f"{day:%Y%m}" not in cached}
    if unasked := {day: {"asked": None, "settled": False} for day in needed - set(log) | deleted}:
        store.extend_log(workspace, dataset, "asked", {str(day): entry for day, entry in unasked.items()})
        log |= unasked
    settled = {day for day, entry in log.items() if entry["settled"]}
    waiting = {day for day, entry in log.items() if day not in settled and _due(day, entry)}
    return sorted(day for day in (needed if refresh else needed - settled) | waiting if day <= now().date())


def _log_reply(workspace: Workspace, dataset: str, days: list[date], table: pd.DataFrame) -> None:
    valid = table.reindex(columns=store.VARIABLES).notna()
    shares = valid.groupby(table.index.to_numpy().astype("datetime64[D]")).sum() / 1440
    complete = {day.date() for day in shares.index[np.all(shares >= COMPLETE, axis=1)]}
    asked = now()
    entries = {
        str(day): {"asked": asked.isoformat(), "settled": day in complete and asked.date() - day > REVISED_FOR}
        for day in days
    }
    store.extend_log(workspace, dataset, "asked", entries)


def update(workspace: Workspace, settings: Omni, days: Iterable[date], refresh: bool = False) -> None:
    """Fetch what these days need, and whatever earlier calls found missing, with one request for each month.

    A day is settled, and asked for again only with `refresh`, once it was fetched complete more than a year after it.
    """
    service, faults = Service(settings), []
    for month, group in groupby(_wanted(workspace, settings.dataset, days, refresh), key=lambda day: f"{day:%Y-%m}"):
        asked = list(group)
        try:
            table = service.fetch(datetime.combine(asked[0], time()), datetime.combine(asked[-1] + DAY, time()))
        except ValueError as error:
            faults.append(f"{month}: {error}")
            if len(faults) == 3:  # a service that fails this often is not asked for a whole archive
                break
            continue
        store.add(workspace, settings.dataset, table, revises=True)
        _log_reply(workspace, settings.dataset, asked, table)
    if faults:
        raise SourceError(f"{settings.url} gave no {settings.dataset} for {'; '.join(faults)}")
