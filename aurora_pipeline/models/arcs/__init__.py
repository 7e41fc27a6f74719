"""Polar cap arcs: two YOLOX detectors with CBAM attention, joined by AND (Lu et al. 2024)."""
