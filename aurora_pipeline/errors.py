"""Failures that a user can act on. Commands print these without a traceback."""

from dataclasses import dataclass
from pathlib import Path


class AuroraError(Exception):
    """A job could not be done; the message says why."""


class UsageError(AuroraError):
    """The call itself is wrong: an unknown name, an impossible range, a bad setting."""


class SourceError(AuroraError):
    """An archive or service did not answer as it should."""


class InputError(AuroraError):
    """A file cannot be used."""

    def __init__(self, file: Path | str, cause: str) -> None:
        super().__init__(file, cause)
        self.file = str(file)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


@dataclass(frozen=True)
class Skipped:
    """A file, or part of one, that a run went on without."""

    file: str
    cause: str
