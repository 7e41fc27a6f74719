"""Each path timed beside its baseline in one run: `make bench`."""
