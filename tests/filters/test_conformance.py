"""What holds for every structure with every rule."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fogm_adapt as fa
from fogm_adapt.rules import RULES


def rms(signal):
    return np.sqrt(np.mean(np.square(signal, dtype=float)))


def test_every_public_rule_has_a_name():
    public = {getattr(fa, name) for name in fa.__all__}
    rules = {kind for kind in public if isinstance(kind, type) and issubclass(kind, fa.Rule)}
    assert rules - {fa.Rule} <= set(RULES.values())


def test_it_learns(subject):
    x, d = subject.signals(20_000)
    out = subject().process(x, d)
    assert out.error.shape == out.estimate.shape == d.shape
    assert out.error.dtype == subject.dtype
    assert rms(out.error[-500:]) < 0.01 * rms(d)


def test_error_and_estimate_add_up_to_d(subject):
    x, d = subject.signals(noise=0.1)
    adaptive = subject()
    out = adaptive.process(x, d)
    assert_allclose(
        (out.error + out.estimate)[adaptive.latency :], d[: len(d) - adaptive.latency], atol=1e-5
    )


def test_chunks_steps_pickles_and_saves_equal_one_call(subject, tmp_path):
    x, d = subject.signals(2500, noise=0.1)
    whole = subject()
    expected = whole.process(x, d).error

    def reloaded(adaptive):
        adaptive.save(tmp_path / "filter.npz")
        return fa.load(tmp_path / "filter.npz")

    handovers = [
        lambda f: pickle.loads(pickle.dumps(f)),
        reloaded,
        copy.deepcopy,
        lambda f: f.copy(),
    ]
    adaptive, errors = subject(), []
    for handover in [*handovers, copy.copy]:
        for size in (0, 1, 7, 441):
            part = slice(len(errors), len(errors) + size)
            errors.extend(adaptive.process(x[part], d[part]).error)
        for _ in range(51):
            errors.append(adaptive.step(x[len(errors)], d[len(errors)]))
        adaptive = handover(adaptive)
    assert_array_equal(errors, expected)
    assert_array_equal(adaptive.weights, whole.weights)
    assert adaptive.rule == subject.rule


def test_reset_starts_over_and_a_copy_is_independent(subject):
    x, d = subject.signals(noise=0.1)
    adaptive = subject()
    assert not adaptive.weights.any()
    first = adaptive.process(x, d).error
    twin, weights = adaptive.copy(), adaptive.weights
    adaptive.reset()
    assert not adaptive.weights.any()
    assert_array_equal(twin.weights, weights)
    assert_array_equal(adaptive.process(x, d).error, first)


def test_history_follows_the_weights_and_changes_nothing(subject):
    x, d = subject.signals(1005, noise=0.1)
    adaptive = subject()
    out = subject().process(x, d, history=100)
    plain = adaptive.process(x[:700], d[:700])
    assert plain.weights is plain.step_sizes is None
    assert len(out.weights) == len(out.step_sizes) == 10
    assert_array_equal(out.error[:700], plain.error)
    assert_array_equal(out.weights[6], adaptive.weights)
    assert_array_equal(out.step_sizes[6], adaptive.step_sizes)
    assert (out.step_sizes >= 0).all()


def test_a_frozen_filter_filters_but_does_not_learn(subject):
    x, d = subject.signals(8000)
    adaptive = subject()
    adaptive.process(x, d)
    adaptive.freeze()
    weights = adaptive.weights
    frozen = adaptive.process(x, -d)
    assert adaptive.frozen
    assert_allclose(adaptive.weights, weights, atol=1e-6)
    assert rms(frozen.error[-500:]) > 0.2 * rms(d)
    adaptive.resume()
    assert rms(adaptive.process(np.tile(x, 3), -np.tile(d, 3)).error[-500:]) < 0.05 * rms(d)


@pytest.mark.parametrize("prelude", ["zeros", "sine"])
def test_it_converges_after_a_million_dull_samples(subject, prelude):
    dull = np.sin(0.3 * np.arange(1_000_000)) * (prelude == "sine")
    x = np.r_[dull, subject.signals(12_000)[0]]
    adaptive = subject()
    error = adaptive.process(x, subject.respond(x)).error
    assert np.abs(error).max() < 30
    assert rms(error[-500:]) < 0.01


def test_silence_leaves_no_denormals(normalised):
    x, d = normalised.signals(noise=0.01)
    adaptive = normalised()
    adaptive.process(x, d)
    adaptive.process(np.tile(x, 40), np.zeros(40 * len(x)))  # the weights sink toward zero
    adaptive.process(np.zeros(300_000), np.zeros(300_000))
    for name, values in adaptive._variables().items():
        # A sum over an unfinished period may be anything: silence never touches it.
        if values.dtype.kind == "f" and not name.endswith("level.errors"):
            assert not ((values != 0) & (np.abs(values) < np.finfo(values.dtype).tiny)).any(), name


@pytest.mark.parametrize("starts_loud", [True, False])
def test_no_burst_when_a_quiet_reference_returns(normalised, starts_loud, rng):
    level = np.repeat([0.1 if starts_loud else 1e-5, 1e-5, 0.1], [8000, 16_000, 8000])
    x = level * rng.standard_normal(level.size)
    d = normalised.respond(x) + 1e-3 * rng.standard_normal(x.size)
    error = normalised().process(x, d).error
    allowed = 2 if normalised.rule == fa.FOGM() else 3
    assert np.abs(error).max() < allowed * np.abs(d).max()
    assert rms(error[-1000:]) < 6e-3


def test_it_keeps_learning_when_both_signals_fall_by_100_db(normalised):
    x, d = normalised.signals(60_000, noise=0.001)
    adaptive = normalised()
    adaptive.process(1e5 * x[:20_000], 1e5 * d[:20_000])
    assert rms(adaptive.process(x, -d).error[-1000:]) < 0.1


@pytest.mark.parametrize(
    ("x_scale", "d_scale"), [(1e-6, 1e-6), (32768, 32768), (1e-6, 32768), (32768, 1e-6)]
)
def test_the_default_learns_equally_fast_at_any_level(default, x_scale, d_scale):
    x, d = default.signals(noise=0.01)
    expected = default().process(x, d).error
    scaled = default().process(x_scale * x, d_scale * d).error / d_scale
    for part in (slice(100, 500), slice(500, None)):
        assert rms(scaled[part]) == pytest.approx(rms(expected[part]), rel=0.05)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("name", ["x", "d"])
def test_a_bad_sample_is_named_and_changes_nothing(default, name, bad):
    x, d = default.signals(noise=0.1)
    adaptive = default()
    adaptive.process(x, d)
    twin, spoilt = adaptive.copy(), {"x": x.copy(), "d": d.copy()}
    spoilt[name][1234] = bad
    for history in (False, 100):
        with pytest.raises(fa.InputError, match=rf"{name}\[1234\] is"):
            adaptive.process(**spoilt, history=history)
    with pytest.raises(fa.InputError, match=f"{name} is"):
        adaptive.step(spoilt["x"][1234], spoilt["d"][1234])
    assert_array_equal(adaptive.process(x, d).error, twin.process(x, d).error)


def test_bad_samples_can_be_skipped_and_counted(subject):
    x, d = subject.signals(9000)
    x[[8000, 8400]], d[[8200, 8400]] = np.nan, np.inf
    adaptive, stepped = subject(on_invalid="skip"), subject(on_invalid="skip")
    error = adaptive.process(x, d).error
    assert adaptive.skipped == 3
    assert np.isfinite(error).all()
    assert rms(error[8500:]) < 0.01
    assert_array_equal([stepped.step(*sample) for sample in zip(x, d, strict=True)], error)


def test_any_layout_of_the_same_numbers_gives_the_same_result(default):
    x, d = (np.round(300 * signal) for signal in default.signals(500))
    expected = default().process(x, d).error
    read_only = x.copy()
    read_only.flags.writeable = False
    forms = (
        x.astype("int16"),
        x.tolist(),
        x[:, None],
        np.repeat(x, 2)[::2],
        read_only,
        x.astype(">f8"),
    )
    for form in forms:
        before = np.array(form)
        assert_array_equal(default().process(form, d.astype("int16")[:, None]).error, expected)
        assert_array_equal(form, before)
    for kind in (float, int, np.float32, np.int16, np.float16, np.array, lambda v: [v]):
        adaptive = default()
        assert adaptive.step(kind(x[0]), d=d[0]) == expected[0]
        assert [adaptive.step(kind(x[n]), kind(d[n])) for n in range(1, 40)] == list(expected[1:40])


@pytest.mark.parametrize(
    ("x", "d", "cause"),
    [
        (np.ones((9, 2)), np.ones(9), r"x has shape \(9, 2\)"),
        (np.ones(9), np.ones((1, 9)), r"d has shape \(1, 9\)"),
        (np.ones(9), np.ones(8), "x has 9 samples but d has 8"),
        (np.ones(9, complex), np.ones(9), "complex128"),
        (["1", "2"], [1, 2], "numbers"),
        ([[1], [1, 2]], [1, 2], "rows of one length"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), [1, 2], r"x\[1\] is nan"),
    ],
)
def test_unusable_arrays_are_refused_by_cause(default, x, d, cause):
    with pytest.raises(fa.InputError, match=cause):
        default().process(x, d)


@pytest.mark.parametrize("x", ["1", None, 1j, np.complex64(1), [1.0, 2.0], 10**400])
def test_unusable_samples_are_refused(default, x):
    with pytest.raises(fa.InputError, match="x "):
        default().step(x, 1.0)


def test_out_buffers_are_filled_even_in_place(default):
    x, d = (signal.astype(default.dtype) for signal in default.signals())
    expected = default().process(x, d)
    error, estimate = np.empty_like(d), np.empty_like(d)
    assert default().process(x, d, out=(error, estimate)).error is error
    assert_array_equal([error, estimate], [expected.error, expected.estimate])
    default().process(x, d, out=(d, x))
    assert_array_equal([d, x], [expected.error, expected.estimate])
    with pytest.raises(fa.InputError, match="two halves"):
        default().process(x, d, out=(error, error))
    with pytest.raises(fa.InputError, match="out must be"):
        default().process(x, d, out=np.empty(3))
