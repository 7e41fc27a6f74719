"""Detections of three satellites with a known rate of arcs, which depends on the IMF."""

import numpy as np
import pandas as pd

from aurora_pipeline.grids import grid_path
from aurora_pipeline.omni import store
from tests.staged import DAY, arc_table, at, pass_tables, put

ARC_RATES = {"positive": 0.30, "negative": 0.05}  # share of observed passes, by the sign of Bz
DAWN_SHARE = {"positive": 0.8, "negative": 0.2}  # of first arcs in the south, by the sign of By; the north mirrors it
DOUBLE = 0.3  # share of passes with an arc that have a second, on the other side
BLOCK_MIN = 360


def stage_year(workspace, days=365, seed=0):
    """The IMF keeps one of four directions for six hours, and is missing for a fifth of those blocks.

    Arcs are three times as likely on some days as on others, and the last satellite sees the cap half as often.
    """
    rng = np.random.default_rng(seed)
    blocks = days * 1440 // BLOCK_MIN + 1
    by, bz = rng.choice([-4.0, 4.0], (2, blocks))
    known = np.where(rng.random(blocks) < 0.2, np.nan, 1)
    wind = pd.DataFrame({"by_gsm": (by * known).repeat(BLOCK_MIN), "bz_gsm": (bz * known).repeat(BLOCK_MIN)})
    store.add(workspace, "OMNI_HRO_1MIN", wind.set_axis(at(np.arange(len(wind)))))
    activity = rng.choice([0.5, 1.5], days + 1)
    for number, platform in enumerate(("f16", "f17", "f18")):
        for hemisphere, lag in (("N", 0), ("S", 51)):
            minutes = np.arange(100 + 17 * number + lag, days * 1440, 102)
            minutes = minutes[minutes % BLOCK_MIN >= 80]  # so that a pass's window lies in one block
            block, chance = minutes // BLOCK_MIN, rng.random((4, len(minutes)))
            observed = chance[0] < (0.4 if platform == "f18" else 0.8)
            rate = np.where(bz[block] > 0, *ARC_RATES.values()) * activity[minutes // 1440]
            has_arc = observed & (chance[1] < rate)
            dawn = (chance[2] < np.where(by[block] > 0, *DAWN_SHARE.values())) == (hemisphere == "S")
            rows = np.r_[np.flatnonzero(has_arc), np.flatnonzero(has_arc & (chance[3] < DOUBLE))]
            second = np.arange(len(rows)) >= has_arc.sum()
            mlat = rng.uniform(78, 86, len(rows)) * (-1 if hemisphere == "S" else 1)
            mlt = np.where(dawn[rows] != second, 6, 18) + rng.uniform(-4, 4, len(rows))
            arcs = arc_table(at(minutes[rows]), mlat, mlt, rng.uniform(0.5, 1, len(rows)))
            sunlit = (minutes // 1440 % 365 < 182) == (hemisphere == "N")
            path = grid_path(workspace, "ssusi", platform, f"{DAY:%Y%m%d}", hemisphere)
            put(
                workspace,
                "arcs",
                path,
                hemisphere,
                "arcs-a",
                frames=pass_tables(at(minutes), observed, sunlit),
                arcs=arcs,
            )
