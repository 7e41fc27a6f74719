"""What a camera's `detection` may set."""

from datetime import timedelta

from pydantic import Field

from ...data_catalog import Section

FORMAT = 1
VARIABLES = ("image",)
CONTEXT = (timedelta(0), timedelta(0))  # frames are judged alone, and smoothed when they are published


class Settings(Section):
    """How frames become intervals."""

    max_sun_elevation_deg: float = Field(-6, ge=-90, le=90, description="A higher Sun rules a frame out")
    smooth_s: float = Field(60, ge=0, le=3600, description="The window over which frames are averaged; 0 for none")
    max_gap_s: float = Field(360, gt=0, le=3600, description="Frames further apart are never in one interval")
