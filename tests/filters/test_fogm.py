"""What the default rule promises, on seeds that it was not tuned on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import fogm_adapt as fa

pytestmark = pytest.mark.xdist_group("FIRFilter")


def score(scene, rule):
    return scene.score(fa.FIRFilter(rule=rule, **scene.settings).process(scene.x, scene.d).estimate)


@pytest.mark.parametrize("n_taps", [16, 64])
def test_it_beats_nlms_at_its_best_step_in_every_scene(n_taps):
    leads = [
        score(scene, fa.FOGM()) - max(score(scene, fa.NLMS(2.0**power)) for power in range(-10, 1))
        for scene in fa.datasets.synthetic_scenes(500, n_taps)
    ]
    assert np.mean(leads) > 9.5
    assert min(leads) > 0


def test_it_settles_nearly_as_deep_as_least_squares(rng):
    x, h = rng.standard_normal(20_000), rng.standard_normal(32)
    adaptive = fa.FIRFilter(32)
    adaptive.process(x, lfilter(h, 1, x) + 0.1 * rng.standard_normal(x.size))
    cramer_rao = 32 * 0.1**2 / x.size
    assert np.sum((adaptive.weights - h) ** 2) < 2.5 * cramer_rao


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("before", "jump"), [(1, 1), (1, 0.003), (0, 1)])
def test_it_wakes_after_a_long_noiseless_standstill(dtype, before, jump, rng):
    x, (h, change) = rng.standard_normal(303_000), rng.standard_normal((2, 64))
    d = before * lfilter(h, 1, x) + jump * lfilter(change, 1, x) * (np.arange(x.size) >= 300_000)
    assert np.std(fa.FIRFilter(64, dtype=dtype).process(x, d).error[-500:]) < 1e-2 * jump


@pytest.mark.parametrize("lead_in", [10, 100, 400, 3000])
def test_a_quiet_lead_in_of_any_length_leaves_no_trace(lead_in, rng):
    x = lfilter([1], [1, -0.9], rng.standard_normal(lead_in + 5000))
    x[:lead_in] *= 1e-6
    clean = lfilter(rng.standard_normal(256) / 16, 1, x)
    estimate = fa.FIRFilter(256).process(x, clean + 0.01 * rng.standard_normal(x.size)).estimate
    assert np.std((estimate - clean)[-500:]) < 0.02


def test_the_law_is_what_wakes_it(rng):
    x, d = rng.standard_normal(8000), 0.01 * rng.standard_normal(8000)
    d += x * np.repeat([1, -1], [7000, 1000])
    rules = fa.FOGM(), fa.FOGM(orders=(1, 1))
    woken, asleep = (np.std(fa.FIRFilter(16, rule).process(x, d).error[-200:]) for rule in rules)
    assert woken < 0.02 < 1 < asleep


def test_only_the_tap_that_moves_keeps_a_large_step(rng):
    x = rng.standard_normal(30_000)
    d = x * np.linspace(0, 1, x.size) + 0.03 * rng.standard_normal(x.size)
    steps = fa.FIRFilter(32).process(x, d, history=1000).step_sizes[10:].mean(axis=0)
    assert steps[0] > 5 * steps[1:].max()


@pytest.mark.parametrize("step_size", [1e-6, 1e4, 1e12])
def test_any_step_size_converges(step_size, rng):
    x = rng.standard_normal(3000)
    adaptive = fa.FIRFilter(8, fa.FOGM(step_size=step_size))
    assert np.abs(adaptive.process(x, lfilter([1, 2, 3], 1, x)).error[-100:]).max() < 1e-9


def test_references_of_very_different_levels_are_all_found(rng):
    levels = np.array([1e3, 1e-2, 0, 1])
    x, h = rng.standard_normal((3000, 4)), rng.standard_normal((6, 4))
    d = sum(lfilter(h[:, c], 1, x[:, c]) for c in (0, 1, 3))
    adaptive, stepped = fa.FIRFilter(6, n_inputs=4), fa.FIRFilter(6, n_inputs=4)
    error = adaptive.process(x * levels, d).error
    assert_allclose(adaptive.weights * levels, h * (levels > 0), atol=1e-6)
    assert [stepped.step(x[n] * levels, d[n]) for n in range(300)] == list(error[:300])


def test_an_offset_ten_times_the_signal_does_not_stall_it(rng):
    x = 10 + rng.standard_normal(10_000)
    adaptive = fa.FIRFilter(16)
    adaptive.process(x, lfilter([0.5, -0.3], 1, x) + 1e-3 * rng.standard_normal(x.size))
    assert_allclose(adaptive.weights[:3], [0.5, -0.3, 0], atol=1e-3)


@pytest.mark.parametrize("cycles_per_sample", [60 / 8000, 125 / 16_000, 50 / 1000])
def test_two_taps_cancel_a_tone(cycles_per_sample, rng):
    phase = 2 * np.pi * cycles_per_sample * np.arange(50_000)
    noise = 1e-3 * rng.standard_normal(phase.size)
    left = fa.FIRFilter(2).process(np.sin(phase), np.sin(phase + 1) + noise).error - noise
    assert np.abs(left).max() < 1.1
    assert np.std(left[-5000:]) < 0.007


@pytest.mark.parametrize("size", [30, 1e4])
def test_a_click_in_the_reference_does_not_cost_the_weights(size, rng):
    x = rng.standard_normal(11_000)
    clean = lfilter([0.5, -0.3, 0.2], 1, x)
    x[10_000] = size
    estimate = fa.FIRFilter(16).process(x, clean + 1e-3 * rng.standard_normal(x.size)).estimate
    assert np.std((estimate - clean)[10_030:]) < 2e-3


def test_a_second_reference_may_wake_up(rng):
    x = rng.standard_normal((16_000, 2))
    x[:12_000, 1] *= 1e-5
    d = lfilter([0.5, -0.3], 1, x.sum(axis=1)) + 0.01 * rng.standard_normal(len(x))
    assert np.std(fa.FIRFilter(16, n_inputs=2).process(x, d).error[-500:]) < 0.012


def test_gaps_in_d_do_not_stop_a_long_filter_from_learning(rng):
    x = rng.standard_normal(10_000)
    d = np.where(np.arange(x.size) % 200, 0.5 * x, np.nan)
    adaptive = fa.FIRFilter(256, on_invalid="skip")
    adaptive.process(x, d)
    assert adaptive.weights[0] == pytest.approx(0.5, abs=1e-3)
