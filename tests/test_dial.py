import numpy as np
import pytest

from aurora_pipeline.dial import Dial, mean_mlt, mlt_difference, wrap_mlt


@pytest.mark.parametrize(("mlt", "cell"), [(12, (30, 120)), (18, (120, 30)), (0, (210, 120)), (6, (120, 210))])
def test_noon_is_up_and_dusk_is_left_at_three_cells_a_degree(mlt, cell):
    assert Dial().cell(60, mlt) == pytest.approx(cell)
    assert Dial().cell(-60, mlt) == pytest.approx(cell)


def test_a_cell_gives_its_place_back():
    rng = np.random.default_rng(0)
    mlat, mlt = -rng.uniform(50, 89.9, 500), rng.uniform(0, 24, 500)
    dial = Dial(363)
    np.testing.assert_allclose(dial.place(*dial.cell(mlat, mlt), "S"), [mlat, mlt], atol=1e-9)


def test_local_time_is_circular():
    assert mean_mlt([23, 0.5]) == pytest.approx(23.75)
    assert mlt_difference(1, 23) == 2
    assert wrap_mlt(-1e-17) == 0
