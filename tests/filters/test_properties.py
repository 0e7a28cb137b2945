"""Seeded property tests: any chunking, any scale, and a save at any point."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fogm_adapt as fa

LENGTH = 700
seeded = settings(derandomize=True, deadline=None, max_examples=15, database=None)


@seeded
@given(cuts=st.lists(st.integers(0, LENGTH), max_size=12), seed=st.integers(0, 99))
def test_any_chunking(subject, cuts, seed):
    x, d = subject.signals(LENGTH, noise=0.1, seed=seed)
    adaptive, edges = subject(), itertools.pairwise([0, *sorted(cuts), LENGTH])
    parts = [adaptive.process(x[start:stop], d[start:stop]).error for start, stop in edges]
    assert_array_equal(np.concatenate(parts), subject().process(x, d).error)


@seeded
@given(x_power=st.integers(-20, 20), d_power=st.integers(-20, 20))
def test_any_scale(default, x_power, d_power):
    x, d = default.signals(LENGTH, noise=0.1)
    scaled = default().process(x * 2.0**x_power, d * 2.0**d_power).error * 2.0**-d_power
    assert_allclose(scaled, default().process(x, d).error, atol=1e-3)


@seeded
@given(cut=st.integers(0, LENGTH))
def test_save_and_resume_at_any_point(default, cut):
    x, d = default.signals(LENGTH, noise=0.1)
    adaptive = default()
    adaptive.process(x[:cut], d[:cut])
    with tempfile.TemporaryDirectory() as folder:
        adaptive.save(Path(folder) / "filter")
        resumed = fa.load(Path(folder) / "filter")
    assert_array_equal(resumed.process(x[cut:], d[cut:]).error, default().process(x, d).error[cut:])


@seeded
@given(n_taps=st.integers(1, 450), n_inputs=st.integers(1, 3), whiten=st.booleans())
def test_a_frozen_filter_of_any_shape_is_a_convolution(n_taps, n_inputs, whiten):
    rng = np.random.default_rng(n_taps)
    x = rng.standard_normal((LENGTH, n_inputs)) * 10.0 ** np.arange(n_inputs)
    h = rng.standard_normal((n_taps, n_inputs))
    rule = fa.FOGM() if whiten else fa.NLMS()
    adaptive = fa.FIRFilter(n_taps, rule, n_inputs, weights=h)
    adaptive.freeze()
    expected = sum(np.convolve(x[:, c], h[:, c])[:LENGTH] for c in range(n_inputs))
    assert_allclose(adaptive.process(x, np.zeros(LENGTH)).estimate, expected, atol=1e-9)
