"""Auroral images in, event catalogues out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .library import (
        load_coverage,
        load_events,
        load_frames,
        occurrence_rates,
        open_grids,
        plot_dial,
        plot_event,
        plot_keogram,
        precision_recall,
    )

__all__ = [
    "load_coverage",
    "load_events",
    "load_frames",
    "occurrence_rates",
    "open_grids",
    "plot_dial",
    "plot_event",
    "plot_keogram",
    "precision_recall",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `aurora --help` and a bare training machine import none of it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".library", __name__), name)


def __dir__() -> list[str]:
    return __all__
