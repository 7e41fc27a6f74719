"""SSUSI dials with polar cap arcs whose boxes are known. Places are dial degrees; brightness is rayleighs."""
