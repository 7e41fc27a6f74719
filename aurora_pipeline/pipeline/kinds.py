"""What the pipeline needs from each kind of model.

`pipeline/<kind>/` has three modules: `settings`, which is quick to import, `detect` and `learn`.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import pandas as pd
import xarray as xr
from pydantic import ValidationError

from ..data_catalog import DataCatalog, Instrument, Section, explain
from ..errors import UsageError
from ..models.registry import Model
from ..workspace import Workspace

Options = TypeVar("Options", bound=Section)


class KindSettings(Protocol):
    """`<kind>/settings.py`."""

    FORMAT: int  # raised when the same grid and model would give other detections
    VARIABLES: tuple[str, ...]  # the grid's pictures that detection reads
    CONTEXT: tuple[timedelta, timedelta]  # how much of the neighbouring grids it needs, before and after
    Settings: type[Section]  # validates an instrument's `detection`


class Detector(Protocol):
    """`<kind>/detect.py`."""

    def detect(self, grid: xr.Dataset, model: Model, entry: Instrument) -> dict[str, pd.DataFrame]:
        """Named tables, each with the columns `time` and `source_file`; `frames` has one row a frame.

        The grid comes with its context. The pipeline then keeps the rows whose `source_file` and `time` belong to
        the grid itself, and adds the provenance columns.
        """


@dataclass(frozen=True)
class Job:
    """A request to train or to evaluate."""

    workspace: Workspace
    catalog: DataCatalog
    checkpoints: Path  # a folder of this job's own, which outlives an interruption
    data: tuple[str, ...] = ()  # names or paths; empty for the kind's default
    recipe: str = "fast"
    instrument: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # from `--set KEY=VALUE`; an unknown key is a UsageError
    seed: int = 0

    def read_options(self, section: type[Options]) -> Options:
        """Its options, validated."""
        try:
            return section.model_validate(self.options)
        except ValidationError as error:
            raise UsageError(f"{explain(error, '--set ')}; the keys are {', '.join(section.model_fields)}") from None

    def command(self, kind: str) -> str:
        """The command that trains this job, for a model's card."""
        words = ["aurora", "train", kind, "--recipe", self.recipe]
        words += [word for name in self.data for word in ("--data", name)]
        words += ["--instrument", self.instrument] if self.instrument else []
        words += ["--seed", str(self.seed)] if self.seed else []
        return shlex.join(words + [word for key, value in self.options.items() for word in ("--set", f"{key}={value}")])


@dataclass(frozen=True)
class Trained:
    """A new model, and a way to compare any model with it on data that it did not see."""

    model: Model
    metric: str  # what `score` measures and on what, in words
    score: Callable[[Model], float]  # higher is better


class Learner(Protocol):
    """`<kind>/learn.py`."""

    def train(self, job: Job) -> Trained:
        """Train on the job's data and on the workspace's verdicts."""

    def evaluate(self, model: Model, job: Job) -> dict[str, Any]:
        """Scores as plain JSON values, with the data that they were measured on."""

    def describe(self, scores: dict[str, Any]) -> str:
        """The result of `evaluate`, for a terminal."""


def settings_for(kind: str) -> KindSettings:
    """The kind's `settings` module."""
    return cast(KindSettings, import_module(f"{__package__}.{kind}.settings"))


def detector_for(kind: str) -> Detector:
    """The kind's `detect` module."""
    return cast(Detector, import_module(f"{__package__}.{kind}.detect"))


def learner_for(kind: str) -> Learner:
    """The kind's `learn` module."""
    return cast(Learner, import_module(f"{__package__}.{kind}.learn"))
