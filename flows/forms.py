"""The flows' parameters as the Prefect UI shows them. Choices come from `AURORA_CATALOG` and `AURORA_WORKSPACE`."""

import os
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from ..data_catalog import DataCatalog, load_catalog
from ..models.registry import stored_ids
from ..pipeline.request import checked_catalog
from ..workspace import Workspace

_catalog = load_catalog(os.environ.get("AURORA_CATALOG"))
_platforms = sorted({name for entry in _catalog.instruments.values() for name in entry.platforms})

# The lists are offered, not enforced: a run may name another catalog or workspace.
InstrumentName = Annotated[str, WithJsonSchema({"type": "string", "enum": list(_catalog.instruments)})]
PlatformName = Annotated[str, WithJsonSchema({"type": "string", "enum": _platforms})]
ModelName = Annotated[str, WithJsonSchema({"type": "string", "enum": ["starter", *stored_ids(Workspace.at())]})]
Format = Literal["parquet", "csv", "supermag", "hpevent", "votable"]

Start = Annotated[datetime | None, Field(title="Start", description="Included. A time with no zone is UTC.")]
End = Annotated[datetime | None, Field(title="End", description="Excluded. A time with no zone is UTC.")]
Instruments = Annotated[
    list[InstrumentName], Field(title="Instruments", description="None chosen: all that are enabled.")
]
Platforms = Annotated[
    list[PlatformName], Field(title="Stations or satellites", description="None chosen: the data catalog's selection.")
]
Models = Annotated[list[ModelName], Field(title="Models", description="None chosen: each instrument's current model.")]
Source = Annotated[
    str | None, Field(title="Source folder", description="Read only the files here, with no network use.")
]
Cadence = Annotated[float | None, Field(title="Cadence (s)", description="Keep one frame in this many seconds.")]
KeepRaw = Annotated[bool, Field(title="Keep raw files", description="Otherwise downloads are deleted once gridded.")]
RefreshOmni = Annotated[bool, Field(title="Refresh OMNI", description="Ask again even for days that were complete.")]
Formats = Annotated[list[Format], Field(title="Formats", description="Written to the workspace's exports folder.")]
WriteReport = Annotated[
    bool, Field(title="Write the report", description="The page for browsing and reviewing events.")
]
WorkspaceFolder = Annotated[str | None, Field(title="Workspace", description="Empty: the one that is being served.")]
CatalogFile = Annotated[str | None, Field(title="Data catalog", description="Empty: the one that is being served.")]


def setting(workspace: str | None, catalog: str | None) -> tuple[Workspace, DataCatalog]:
    """The workspace and the checked catalog that a flow was given, or else those of the environment."""
    return Workspace.at(workspace), checked_catalog(catalog or os.environ.get("AURORA_CATALOG"))
