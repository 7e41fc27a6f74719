"""`python -m benchmarks [NAME...]` prints the tables of docs/speed.md. Run it on an idle machine."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from .timing import measure

NAMES = ("themis", "arcs", "uvi", "morphology", "substorms", "catalogue", "whole_run")


def _round(value: float) -> float:
    return float(f"{value:.3g}")


def _time(seconds: float) -> str:
    seconds = _round(seconds)
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("\N{MICRO SIGN}s", 1e6)
    return f"{seconds * scale:g} {unit}"


def table(names: list[str], samples: Path) -> Iterator[str]:
    """Markdown rows. Each module runs in a process of its own, so that its peak memory is its own."""
    yield "| Path | Baseline | For each | Ours | Baseline | Ratio | Target | Peak MB |"
    yield "| --- | --- | --- | ---: | ---: | ---: | ---: | ---: |"
    for name in names:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows, peak_mb = process.submit(measure, name, samples).result()
        for row in rows:
            ratio = row.baseline_s / row.ours_s
            cells = (row.path, row.baseline, row.unit, _time(row.ours_s), _time(row.baseline_s), f"{_round(ratio):,g}x")
            yield f"| {' | '.join(cells)} | {row.target:g}x{' (missed)' * (ratio < row.target)} | {peak_mb:.0f} |"


if __name__ == "__main__":
    if not os.environ.get("AURORA_SAMPLES"):
        sys.exit("Set AURORA_SAMPLES to a folder of real files; CONTRIBUTING.md describes it.")
    for line in table(sys.argv[1:] or list(NAMES), Path(os.environ["AURORA_SAMPLES"]).resolve()):
        print(line, flush=True)
