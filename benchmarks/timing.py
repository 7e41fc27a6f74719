"""What a benchmark reports. Each module has `comparisons(samples: Path) -> Iterator[Comparison]`."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same unit of work, ours and the baseline's."""

    path: str
    baseline: str
    unit: str  # such as "real frame"
    ours_s: float
    baseline_s: float
    target: float


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of several runs, so that a first call's set-up is left out on both sides alike."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
