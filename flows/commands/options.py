"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", envvar="AURORA_WORKSPACE", file_okay=False, help="Where everything is kept.")
]
DEFAULT_WORKSPACE = Path("workspace")
CatalogOption = Annotated[
    Path | None,
    typer.Option("--catalog", envvar="AURORA_CATALOG", help="A YAML file to lay over the packaged data catalog."),
]
StartOption = Annotated[str | None, typer.Option("--start", metavar="TIME", help="UTC, included: 2011-08-06T10:30.")]
EndOption = Annotated[str | None, typer.Option("--end", metavar="TIME", help="UTC, excluded.")]


class Kind(StrEnum):
    """The kinds of model and of event."""

    morphology = "morphology"
    arcs = "arcs"
    substorms = "substorms"
