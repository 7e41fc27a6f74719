"""What `--set` accepts when a substorm model is trained or evaluated."""

from datetime import date
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, ValidationError

from ...data_catalog import Section, explain
from ...errors import UsageError
from ..kinds import Job


class Options(Section):
    """Those that both take."""

    tolerance_min: float = Field(5, gt=0, le=60, description="How far apart a detection and its onset may be")
    before_min: float = Field(10, gt=0, le=20, description="The least time of frames before a sequence's onset")
    after_min: float = Field(30, gt=0, le=90, description="And after it")
    days: float = Field(20, gt=0, le=1000, description="Simulated days to score on")


class Evaluation(Options):
    """`aurora evaluate`."""

    threshold: float | None = Field(None, gt=0, lt=1, description="By default the instrument's, or else the model's")


class Training(Options):
    """`aurora train`. What is null comes from the recipe."""

    embeddings: Literal["mlt+mlat", "mlt", "mlat"] = "mlt+mlat"
    inputs: Literal["images+maps", "images", "maps"] = "images+maps"
    scratch: bool = Field(False, description="With real labels, start from nothing and not from the current model")
    clips: int | None = Field(None, ge=0, le=100_000, description="Simulated sequences to learn from")
    epochs: int | None = Field(None, ge=1)
    empp_epochs: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1, description="Batches in an epoch")
    fixations: Path | None = None
    test_from: date | None = Field(None, description="The first date held out; by default the last quarter of them")
    labels: Literal["human", "model"] = Field("human", description="Who picked the first list's onsets")


Chosen = TypeVar("Chosen", bound=Options)


def options_of(job: Job, kind: type[Chosen]) -> Chosen:
    """The job's options, validated."""
    try:
        return kind.model_validate(job.options)
    except ValidationError as error:
        raise UsageError(f"{explain(error, '--set ')}; the keys are {', '.join(kind.model_fields)}") from None
