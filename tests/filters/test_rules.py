"""Each rule against something independent: a peer, a closed form, or its equation in NumPy."""

import re

import numpy as np
import padasip
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import fogm_adapt as fa

pytestmark = pytest.mark.xdist_group("FIRFilter")


def problem(n_taps, length=600, seed=3):
    """x, d, and each sample's regressor with the newest sample first."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(length)
    rows = np.lib.stride_tricks.sliding_window_view(np.pad(x, (n_taps - 1, 0)), n_taps)[:, ::-1]
    return x, rows @ rng.standard_normal(n_taps) + 0.1 * rng.standard_normal(length), rows


@pytest.mark.parametrize("n_taps", [3, 16, 41, 100])
@pytest.mark.parametrize(
    ("rule", "peer", "settings"),
    [
        (fa.LMS(0.004), "FilterLMS", {"mu": 0.004}),
        (fa.NLMS(0.5, epsilon=1e-3), "FilterNLMS", {"mu": 0.5, "eps": 1e-3}),
        (fa.RLS(0.99, delta=0.1), "FilterRLS", {"mu": 0.99, "eps": 0.1}),
        (fa.AffineProjection(0.5, 3, 0.1), "FilterAP", {"mu": 0.5, "order": 3, "ifc": 0.1}),
    ],
)
def test_rules_agree_with_padasip(rule, peer, settings, n_taps):
    x, d, rows = problem(n_taps)
    theirs = getattr(padasip.filters, peer)(n_taps, w="zeros", **settings)
    ours = fa.FIRFilter(n_taps, rule)
    # The first estimates may be withheld, for being far above any d so far.
    assert_allclose(ours.process(x, d).error[5:], theirs.run(d, rows)[1][5:], atol=1e-7)
    assert_allclose(ours.weights, theirs.w, atol=1e-7)


def test_rls_without_forgetting_is_least_squares():
    x, d, rows = problem(12)
    adaptive = fa.FIRFilter(12, fa.RLS(1.0))
    adaptive.process(x, d)
    assert_allclose(adaptive.weights, np.linalg.lstsq(rows, d)[0], atol=1e-6)


def test_rls_still_tracks_after_a_long_tone():
    x = np.sin(0.3 * np.arange(200_000))
    d = x * np.where(np.arange(x.size) < 190_000, 1, -2)
    assert np.abs(fa.FIRFilter(8, fa.RLS(0.99)).process(x, d).error[-1000:]).max() < 1e-6


def leaky_sign_lms(w, x, e, memory):
    return -0.01 * 0.5 * w + 0.01 * np.sign(e) * x


def ipnlms(w, x, e, memory):
    k = 0.35 + 0.65 * np.abs(w) / (np.abs(w).mean() or 1)
    return 0.4 * e * k * x / (x @ (k * x))


def npvss(w, x, e, memory):
    memory["n"] = memory.get("n", 0) + 1
    power = memory.get("power", 0)
    memory["power"] = power + (e**2 - power) / min(memory["n"], 6 * 12)
    return max(1 - np.sqrt(0.01 / memory["power"]), 0) * e * x / (x @ x)


def modified(w, x, e, memory):
    orders = np.linspace(0.6, 1.4, 12)
    memory["change"] = 0.01 * e * x * (np.abs(memory.get("change", 0)) + 0.2) ** (1 - orders)
    return memory["change"]


def switching(w, x, e, memory):
    change, first = memory.get("change", 0 * w), memory.get("first", 0 * w)
    has_switched = memory.get("switched", False) | (first != 0) & (
        (abs(change) < 1) | (first * e * x < 0)
    )
    far = np.where(change == 0, 1, np.abs(change) ** 0.3)
    change = 0.01 * e * x * np.where(has_switched, (np.abs(change) + 0.2) ** -0.25, far)
    memory.update(change=change, first=np.where(first == 0, e * x, first), switched=has_switched)
    return change


@pytest.mark.parametrize(
    ("rule", "equation", "scale"),
    [
        (fa.LMS(0.01, leakage=0.5, sign_error=True), leaky_sign_lms, 1),
        (fa.IPNLMS(0.4, 0.3), ipnlms, 1),
        (fa.NPVSS(noise_power=0.01), npvss, 1),
        (fa.FOGM.classic(0.01, np.linspace(0.6, 1.4, 12), 0.2), modified, 1),
        (fa.FOGM.classic(0.01, (0.7, 1.25), 0.2), switching, 100),
    ],
)
def test_rules_follow_their_equations(rule, equation, scale):
    x, d, rows = problem(12)
    weights, memory = np.zeros(12), {}
    for row, target in zip(rows, scale * d, strict=True):
        weights = weights + equation(weights, row, target - weights @ row, memory)
    adaptive = fa.FIRFilter(12, rule)
    adaptive.process(x, scale * d)
    assert_allclose(adaptive.weights, weights, atol=1e-8)


def test_the_published_rule_at_order_one_is_lms():
    x, d, _ = problem(20)
    rules = fa.FOGM.classic(0.01, order=1), fa.LMS(0.01)
    assert_allclose(*(fa.FIRFilter(20, rule).process(x, d).error for rule in rules), atol=1e-12)


@pytest.mark.parametrize("rule", [fa.LMS(0.5), fa.FOGM.classic(0.5, 0.8)])
def test_divergence_is_an_error_that_names_a_stable_step(rule):
    x, d, _ = problem(20, 3000)
    x[2000:] *= 5
    adaptive = fa.FIRFilter(20, rule)
    with pytest.raises(fa.DivergenceError, match="diverged at sample") as caught:
        adaptive.process(x, d)
    assert not adaptive.weights.any()
    stable = float(re.search(r"step_size of (\S+) is stable", str(caught.value))[1])
    assert np.abs(fa.FIRFilter(20, fa.LMS(stable)).process(x, d).error).max() < 100
    with pytest.raises(fa.DivergenceError, match="restarted from zero"):
        for sample in zip(x, d, strict=True):
            assert np.isfinite(adaptive.step(*sample))
    assert not adaptive.weights.any()


@pytest.mark.parametrize("rule", [fa.FOGM(), fa.RLS(0.95), fa.AffineProjection(), fa.NLMS()])
def test_complex_paths_are_found(rule, rng):
    h = np.array([0.5 + 0.2j, -0.3j, 0.2, 0.1 - 0.1j])
    x = lfilter([1], [1, -0.5 - 0.6j], rng.standard_normal((5000, 2)) @ [1, 1j])
    d = lfilter(h, 1, x)
    adaptive = fa.FIRFilter(4, rule, dtype="complex128")
    error = adaptive.process(x, d).error
    assert_allclose(adaptive.weights, h, atol=1e-9)
    adaptive.reset()
    assert_array_equal([adaptive.step(x[n], d[n]) for n in range(200)], error[:200])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fa.LMS(-1), "step_size"),
        (lambda: fa.NLMS(2), "step_size"),
        (lambda: fa.RLS(1.01), "forgetting"),
        (lambda: fa.FOGM(orders=0.5), "pair"),
        (lambda: fa.FOGM(step_size=np.nan), "step_size"),
        (lambda: fa.FOGM.classic(0.1, 2.0), "order"),
        (lambda: fa.FOGM.classic(0.1, (0.7, 1.3)), "delta"),
        (lambda: fa.FIRFilter(4, fa.FOGM.classic(0.1, [1, 1, 1])), "3 values for 4"),
        (lambda: fa.FIRFilter(4, fa.NLMS), "rule must be"),
        (lambda: fa.FIRFilter(0), "n_taps"),
        (lambda: fa.FIRFilter(4.5), "n_taps"),
        (lambda: fa.FIRFilter(10**12), "n_taps"),
        (lambda: fa.FIRFilter(10**5, fa.RLS()), "at most 4,096"),
        (lambda: fa.FIRFilter(4, n_inputs=10**6), "n_inputs"),
        (lambda: fa.FIRFilter(4, dtype="int16"), "dtype"),
        (lambda: fa.ARXIdentifier(1000, 1000), "limit is 1,024"),
        (lambda: fa.IIRFilter(1, 1, weights=[-1.5, 1]), "stable"),
        (lambda: fa.FilteredXFilter(4, [0, 0]), "secondary_path"),
    ],
)
def test_bad_settings_are_refused_by_name(make, cause):
    with pytest.raises(fa.InputError, match=cause):
        make()
