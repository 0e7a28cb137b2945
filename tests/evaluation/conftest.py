import numpy as np
import pytest


@pytest.fixture
def signals():
    """A reference, the interference that it causes, and a wanted signal."""
    rng = np.random.default_rng(0)
    x = 0.1 * rng.standard_normal(4000)
    return x, np.convolve(x, [0.5, -0.3, 0.2, 0.1])[:4000], 0.003 * rng.standard_normal(4000)
