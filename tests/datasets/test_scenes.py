import numpy as np
import pytest

from fogm_adapt import datasets

SETS = {
    datasets.synthetic_scenes: 11,
    datasets.real_scenes: 8,
    datasets.disturbed_scenes: 6,
    datasets.arx_scenes: 8,
    datasets.varied_arx_scenes: 16,
    datasets.iir_scenes: 8,
}


@pytest.fixture(params=SETS)
def make(request, recording):
    if request.param in (datasets.real_scenes, datasets.disturbed_scenes):
        for name, _ in datasets.fir.HELD_OUT:
            recording(name)
    return request.param


def regressor(scene, n):
    if scene.structure == "fir":
        return scene.x[n - np.arange(scene.settings["n_taps"])]
    na, nb, nk = scene.settings["na"], scene.settings["nb"], scene.settings.get("nk", 0)
    output = scene.d if scene.structure == "arx" else scene.clean
    return np.r_[-output[n - 1 - np.arange(na)], scene.x[n - nk - np.arange(nb)]]


def test_a_seed_fixes_the_scenes(make):
    first, again, other = make(1), make(1), make(2)
    assert len({scene.name for scene in first}) == SETS[make]
    for a, b, c in zip(first, again, other, strict=True):
        assert a.name == c.name
        assert np.array_equal(a.d, b.d) and not np.array_equal(a.d, c.d)


def test_the_true_weights_make_the_clean_signal(make):
    for scene in make(3):
        ends = range(scene.frame - 1, len(scene.d), scene.frame)
        made = [w @ regressor(scene, n) for n, w in zip(ends, scene.true_weights, strict=True)]
        np.testing.assert_allclose(made, scene.clean[ends], atol=1e-9, err_msg=scene.name)


def test_the_noise_is_as_far_down_as_the_name_says():
    steady = [s for s in datasets.synthetic_scenes(0) if "bursts" not in s.name]
    expected = [float(s.name.split(", ")[2].removesuffix(" dB")) for s in steady] + [20] * 8
    scenes = steady + datasets.iir_scenes(0)
    measured = [20 * np.log10(s.clean.std() / (s.d - s.clean).std()) for s in scenes]
    np.testing.assert_allclose(measured, expected, atol=0.2)


def test_random_plants_are_stable():
    for seed in range(10):
        for scene in datasets.varied_arx_scenes(seed) + datasets.iir_scenes(seed):
            for a in scene.true_weights[::7, : scene.settings["na"]]:
                assert abs(np.roots(np.r_[1, a])).max() < 0.991


def test_the_score_is_a_mean_of_decibels_that_leaves_out_pauses():
    clean = np.repeat([1.0, 1.0, 0.0], 400)
    scene = datasets.Scene("steps", clean, clean + 5, "fir", {"n_taps": 1}, clean)
    estimate = np.repeat([0.9, 0.999, 7.0], 400)
    np.testing.assert_allclose(scene.learning_curve(estimate), [-20, -60, np.nan], atol=1e-4)
    assert scene.score(estimate) == pytest.approx(40)
