"""Time is UTC everywhere, and carries no zone inside the pipeline."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from .errors import UsageError

TimeLike = str | datetime | np.datetime64


def utc(time: TimeLike) -> datetime:
    """A time as zoneless UTC. Text must be ISO 8601, since 01/02/2011 has two readings."""
    if isinstance(time, str):
        try:
            time = pd.to_datetime(time.strip(), format="ISO8601")
        except ValueError:
            raise UsageError(f"{time!r} is not a time; write it like 2011-08-06 or 2011-08-06T10:30") from None
    stamp = pd.Timestamp(time)
    if pd.isna(stamp):
        raise UsageError("a time is empty; write it like 2011-08-06 or 2011-08-06T10:30")
    if stamp.tzinfo is not None:
        stamp = stamp.tz_convert(None)
    return stamp.to_pydatetime(warn=False)


def now() -> datetime:
    """The present, as zoneless UTC."""
    return datetime.now(UTC).replace(tzinfo=None)
