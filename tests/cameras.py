"""Made-up cameras, and the steps from files to a camera's grid."""

import json
from dataclasses import replace

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.data_catalog import load_catalog
from aurora_pipeline.instruments import reader_for

GAKONA_CDF = "archive/themis/thg_l1_asf_gako_2011010617_v01.cdf"
GAKONA_SKYMAP = "archive/themis/themis_skymap_gako_20110305-+_vXX.sav"
ATHABASCA_SKYMAP = "allsky/skymaps/themis_skymap_atha_20230115-+_v02.sav"
SODANKYLA_FRAME = "allsky/miracle-sod/SOD120304_171900_557_1000.jpg"
# From the MIRACLE network's calibration for that winter.
SODANKYLA = {
    "reader": "camera",
    "files": {"frames": {"pattern": "{platform}%y%m%d_%H%M%S_{wavelength}_*.jpg"}},
    "platforms": {
        "sod": {
            "lat": 67.42,
            "lon": 26.39,
            "fisheye": {
                "zenith_row": 219.3,
                "zenith_column": 244.2,
                "pixels_per_radian": 155.81,
                "north_deg": 8.235,
                "east": "right",
            },
        }
    },
}


def write_catalog(folder, **instruments):
    path = folder / "catalog.yaml"
    path.write_text(json.dumps({"instruments": instruments}))
    return path


def entry_with(folder, name, **keys):
    return load_catalog(write_catalog(folder, **{name: keys})).instrument(name)


def batches_of(paths, entry):
    return reader_for(entry).batches([identify(path, entry) for path in paths], entry)


def grid_files(paths, entry, cache, **changes):
    (batch,) = batches_of(paths, entry)
    return reader_for(entry).georegister(replace(batch, **changes), entry, cache)


def brightest_place(grid):
    """Geodetic latitude and longitude of the brightest cell of the first frame's map."""
    counts = grid.counts.isel(time=0)
    counts = counts.sum("colour", skipna=False) if "colour" in counts.dims else counts
    cell = counts.isel(counts.argmax(...))
    return float(cell.glat), float(cell.glon)
