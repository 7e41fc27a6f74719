"""Auroral images in, event catalogues out."""
