"""All-sky morphology: LRCAISS as published, and a small network from the same parts."""
