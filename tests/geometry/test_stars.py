import numpy as np
import pytest

from aurora_pipeline.geometry.stars import sky_objects


def test_sky_over_sodankyla_matches_pyephem():
    expected = {
        "Moon": (144.89, 35.64),
        "Venus": (248.76, 21.89),
        "Mars": (97.80, 14.49),
        "Jupiter": (240.10, 25.71),
        "Capella": (198.03, 68.01),
        "Sirius": (168.06, 5.35),
        "Polaris": (358.67, 67.87),
    }
    seen = sky_objects(67.42, 26.39, np.datetime64("2012-03-04T17:19"))
    for name, place in expected.items():
        assert seen[name] == pytest.approx(place, abs=0.03)
    assert not {"Sun", "Canopus"} & seen.keys()
