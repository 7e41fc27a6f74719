"""A loopback HAPI service that answers as CDAWeb's does, errors under HTTP 200 included."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

from aurora_pipeline.simulate.omni import PARAMETERS, hapi_info
from tests.loopback import serve

FILLS = {name: float(fill) for name, _, fill, _ in PARAMETERS}


def tail(code):
    return f',\n"status": {{"code": {code}, "message": "as the test asked"}}\n}}\n'


class Hapi:
    """Serves `table`, which is like `solar_wind`'s or None. `fault(query)` may give a body and a status instead."""

    def __init__(self, table):
        self.table, self.info, self.fault, self.asked = table, hapi_info(), lambda query: None, []

    def __call__(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if url.path.endswith("/info"):
            return request.reply(json.dumps(self.info))
        self.asked.append(query)
        return request.reply(*(self.fault(query) or [self.data(query)]))

    def data(self, query):
        names = query["parameters"].split(",") if "parameters" in query else list(FILLS)
        if names != [name for name in FILLS if name in names]:
            return tail(1411)
        info = hapi_info()
        info["parameters"] = [each for each in info["parameters"] if each["name"] in ("Time", *names)]
        header = "".join(f"#{line}\n" for line in json.dumps(info, indent=0).splitlines())
        start, end = (pd.Timestamp(query[key]).tz_localize(None) for key in ("time.min", "time.max"))
        rows = None if self.table is None else self.table[(self.table.index >= start) & (self.table.index < end)]
        if rows is None or rows.empty:
            return header + tail(1201)
        return header + rows[names].fillna(FILLS).to_csv(header=False, date_format="%Y-%m-%dT%H:%M:%S.000Z")


@contextmanager
def hapi(settings, table=None):
    """Yield the service, and OMNI settings that point at it."""
    service = Hapi(table)
    with serve(handler=service) as url:
        yield service, settings.model_copy(update={"url": url + "hapi/"})
