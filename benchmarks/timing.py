"""What a benchmark reports. Each module has `comparisons(samples: Path) -> Iterator[Comparison]`."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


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


def peak_mb() -> float:
    """The most memory that this process, or any one of its finished children, has held. Needs Linux."""
    # Not our own ru_maxrss, which starts at that of the process that launched this one.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6


def measure(name: str, samples: Path) -> tuple[list[Comparison], float]:
    """A module's rows, and the peak memory of ours and the baselines together."""
    return list(import_module(f"{__package__}.{name}").comparisons(samples)), peak_mb()
