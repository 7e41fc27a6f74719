"""A unit of work, and the simplest way to get through many. The flows supply a parallel one."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..archive.files import RawFile
from ..errors import AuroraError
from ..times import now
from ..workspace import Workspace, cache_key, write_json
from .summary import Summary


@dataclass(frozen=True)
class Work:
    """One batch to grid, or one grid to classify. It holds paths, never arrays."""

    step: str
    instrument: str
    name: str
    do: Callable[[], Summary]
    cost_s: float  # a rough guess, which decides whether worker processes are worth starting
    progress: float  # how far through its instrument's plan it lies, 0 to 1
    files: tuple[RawFile, ...] = ()

    @property
    def title(self) -> str:
        """How summaries and the Prefect UI name it."""
        return f"{self.step} {self.instrument} {self.name}"


# Gives each work's summary, in order, reading only a little way ahead.
Each = Callable[[Iterable[Work]], Iterator[tuple[Work, Summary]]]


def attempt(title: str, do: Callable[[], Summary]) -> Summary:
    """What `do` returns, or its failure: one source or batch must not stop the others."""
    try:
        return do()
    except Exception as error:
        plain = isinstance(error, AuroraError | OSError)
        return Summary(failures={title: str(error) if plain else f"{type(error).__name__}: {error}"})


def one_by_one(works: Iterable[Work]) -> Iterator[tuple[Work, Summary]]:
    """Do the works in this thread."""
    return ((work, attempt(work.title, work.do)) for work in works)


def _failed(workspace: Workspace) -> Path:
    return workspace.state / "failed"


def remember(workspace: Workspace, title: str, summary: Summary) -> None:
    """Keep a failure for `aurora status`, until the same work succeeds."""
    path = _failed(workspace) / f"{cache_key(title)}.json"
    with suppress(OSError):  # the failure may be a full disk
        if title in summary.failures:
            write_json(path, {"what": title, "when": f"{now():%Y-%m-%d %H:%M}", "cause": summary.failures[title]})
        else:
            path.unlink(missing_ok=True)


def standing_failures(workspace: Workspace) -> list[dict[str, str]]:
    """What failed and has not succeeded since."""
    return [json.loads(path.read_bytes()) for path in sorted(_failed(workspace).glob("*.json"))]
