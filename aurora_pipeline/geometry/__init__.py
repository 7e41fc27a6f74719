"""Where things are: magnetic coordinates, Sun and Moon, lines of sight, regridding."""
