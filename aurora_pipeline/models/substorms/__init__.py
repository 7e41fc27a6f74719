"""Substorm onsets in sequences of dials: the EMPP and VPI networks, their training and the scan."""
