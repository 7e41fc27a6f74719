"""The columns that all catalogues share, and what each kind adds to them."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol, cast

import pandas as pd

KINDS = ("morphology", "arcs", "substorms")


@dataclass(frozen=True)
class Column:
    """One column of a catalogue. Any value may be null."""

    name: str
    type: Literal["time", "text", "float", "int", "bool"]
    unit: str
    meaning: str


# The pipeline adds these to every table of detections.
PROVENANCE = (
    Column("instrument", "text", "", "Its name in the data catalog"),
    Column("platform", "text", "", "Station or satellite"),
    Column("hemisphere", "text", "", "N or S"),
    Column("height_km", "float", "km", "Emission height at which it was placed"),
    Column("model_id", "text", "", "The model that judged it"),
    Column("model_trained_on", "text", "", "human labels, model labels or simulation"),
    Column("grid_file", "text", "", "Its NetCDF file, relative to the workspace"),
    Column("settings_id", "text", "", "Names the settings used, kept in catalogue/settings/"),
    Column("software_version", "text", "", "The release that made the detection"),
)
PLACE = (
    Column("time", "time", "UTC", "The instant at which it is placed, and OMNI is read"),
    Column("start", "time", "UTC", "Start of its interval"),
    Column("end", "time", "UTC", "End of its interval"),
    Column("mlat", "float", "deg", "AACGM-v2 latitude, negative in the south"),
    Column("mlt", "float", "h", "AACGM-v2 magnetic local time"),
    Column("source_file", "text", "", "The raw file that holds `time`"),
)
EVENT = (
    Column("glat", "float", "deg", "Geodetic latitude"),
    Column("glon", "float", "deg", "Geodetic longitude, -180 to 180"),
    Column("label", "text", "", "What was seen"),
    Column("confidence", "float", "", "The model's score, 0 to 1"),
)
COVERAGE = (
    Column("observed", "bool", "", "Whether an event could have been seen"),
    Column("reason", "text", "", "Why not; null where observed"),
)


class Derivation(Protocol):
    """`catalogue/<kind>.py`: how a kind's detections become events and coverage."""

    TABLES: tuple[str, ...]  # the tables of detections that `derive` reads
    COLUMNS: tuple[Column, ...]  # of its events, beyond PLACE, EVENT and PROVENANCE
    COVERAGE_COLUMNS: tuple[Column, ...]  # of its coverage, beyond PLACE, COVERAGE and PROVENANCE

    def derive(self, tables: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Events and coverage from all of one instrument's detections, sorted by `time`, in zoneless UTC.

        `source_file` and the provenance texts may come as categories.
        The answer does not depend on how the frames were divided into grids. A kind in `derived.BY_MONTH` is handed
        one platform's month and a day either side, so none of its rows may depend on frames further away.
        """


def derivation_for(kind: str) -> Derivation:
    """The kind's module."""
    return cast(Derivation, import_module(f"{__package__}.{kind}"))
