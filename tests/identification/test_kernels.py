import numpy as np
import pytest
from scipy.signal import lfilter

from fogm_adapt.identification.kernels import all_pole


@pytest.mark.parametrize("order", [0, 1, 2, 3, 4, 5, 8, 31])
def test_all_pole_is_scipys_filter_in_each_segment(rng, order):
    a = np.r_[1, rng.uniform(-1, 1, order) / max(order, 1)]
    segments = np.array([[0, 1], [1, 4], [6, 10], [10, 60], [61, 200]])
    signal = rng.standard_normal(203)
    expected = signal.copy()
    for start, stop in segments:
        expected[start:stop] = lfilter([1], a, signal[start:stop])
    all_pole(signal, a, segments)
    np.testing.assert_allclose(signal, expected, atol=1e-12)
