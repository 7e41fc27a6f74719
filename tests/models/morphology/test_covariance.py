import numpy as np
import pytest
import torch
from scipy import linalg

from aurora_pipeline.models.morphology.covariance import covariance, normalise, upper_triangle

MAPS = torch.randn(1, 5, 4, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("metric", "expected"), [("log", linalg.logm), ("power", linalg.sqrtm)])
def test_metrics_are_scipys_functions_of_numpys_covariance(metric, expected):
    matrix = np.cov(MAPS[0].flatten(1))
    np.testing.assert_allclose(normalise(covariance(MAPS), metric)[0], expected(matrix), atol=1e-10)


def test_a_black_frame_gives_the_floor():
    np.testing.assert_allclose(normalise(torch.zeros(3, 3)), np.log(1e-4) * np.eye(3), atol=1e-5)


def test_triangle_is_the_diagonal_then_the_rest_times_root_two():
    matrix = torch.tensor([[1.0, 4, 5], [4, 2, 6], [5, 6, 3]])
    np.testing.assert_allclose(upper_triangle(matrix), [1, 2, 3, *(np.array([4, 5, 6]) * 2**0.5)], rtol=1e-6)


@pytest.mark.parametrize("metric", ["log", "power"])
@pytest.mark.parametrize("maps", [MAPS, MAPS[..., :1, :3], MAPS * 0], ids=["full rank", "floored", "black"])
def test_gradients_pass_gradcheck(metric, maps):
    assert torch.autograd.gradcheck(lambda each: normalise(covariance(each), metric), maps.clone().requires_grad_())


@pytest.mark.parametrize("metric", ["log", "power"])
def test_gradients_pass_gradcheck_where_eigenvalues_repeat(metric):
    matrix = torch.diag(torch.tensor([2.0, 2, 2, 5], dtype=torch.float64)).requires_grad_()
    assert torch.autograd.gradcheck(lambda each: normalise((each + each.T) / 2, metric), matrix)
