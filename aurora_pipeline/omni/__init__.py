"""One-minute solar wind and indices from OMNI."""
