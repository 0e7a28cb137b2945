import io
import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import fogm_adapt as fa
from fogm_adapt.datasets.signals import RECORDS, recorded_scene
from fogm_adapt.evaluation.contenders import CONTENDERS, contender
from fogm_adapt.evaluation.trial import run


@pytest.fixture(scope="module")
def result():
    return fa.compare("synthetic", ["fogm", "lms"], seeds=3, n_taps=16)


def test_the_score_and_the_misalignment_agree_with_padasip():
    padasip = pytest.importorskip("padasip")
    scene = fa.datasets.synthetic_scenes(1, n_taps=8)[1]
    rows = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(7), scene.x], 8)[:, ::-1]
    estimate, _, weights = padasip.filters.FilterLMS(8, mu=0.01, w="zeros").run(scene.d, rows)
    error, power = ((s**2).reshape(-1, 400).sum(1) for s in (estimate - scene.clean, scene.clean))
    truth = scene.true_weights[:-1]
    miss = np.linalg.norm(weights[400::400] - truth, axis=1) / np.linalg.norm(truth, axis=1)

    found = fa.compare(scene, {"mine": fa.LMS(0.01)})
    assert found.summary.removed_db["mine"] == pytest.approx(np.mean(10 * np.log10(power / error)))
    np.testing.assert_allclose(found.misalignments[scene.name, "mine"][:-1], 20 * np.log10(miss))


@pytest.mark.parametrize("name", ["lms", "nlms"])
def test_the_search_finds_what_trying_every_step_finds(name):
    scenes = fa.datasets.synthetic_scenes(2, n_taps=16)
    runs = fa.compare(scenes, [name]).runs
    entry = contender(name)

    def score(scene, rule):
        try:
            return scene.score(run(scene, rule).estimate)
        except fa.DivergenceError:
            return -np.inf

    best = [max(score(s, rule) for rule in entry.sweeps(s, None)[0]) for s in scenes]
    np.testing.assert_allclose(runs.removed_db[runs.rule == entry.label], best)


@pytest.mark.parametrize("name", CONTENDERS)
def test_every_sweep_holds_its_best_setting_at_any_level(name, signals):
    x, echo, wanted = signals
    for scale in (1e-3, 3e4):
        own = {"x": scale * x, "d": scale * (echo + wanted), "noiseless": scale * echo}
        row = fa.compare(rules=name, n_taps=8, **own).summary.iloc[0]
        assert row.removed_db > 25 and not row.at_edge


def test_a_best_setting_at_the_end_of_its_sweep_is_reported(signals):
    x, echo, wanted = signals
    timid = fa.Contender.among("timid", [fa.NLMS(step) for step in (1e-4, 1e-3, 1e-2)])
    found = fa.compare(x=x, d=echo + wanted, rules=timid, n_taps=8)
    assert found.summary.at_edge["timid"] == 1 and "'timid' was best at the end" in str(found)


def test_fogm_beats_tuned_lms_and_nlms_in_every_scene(result):
    assert (result.table[["LMS", "NLMS"]].max(axis=1) < result.table.FOGM).all()
    assert result.summary.gain_db["FOGM"] > 8
    assert (result.table.NLMS == 0).all()


def test_the_interval_is_students_over_seeds(result):
    means = result.runs[result.runs.rule == "FOGM"].groupby("seed").gain_db.mean()
    assert list(means.index) == [1000, 1001, 1002]
    low, high = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    assert result.summary.interval_db["FOGM"] == pytest.approx((high - low) / 2)


@pytest.mark.parametrize("scenes", ["arx", "iir"])
def test_plants_with_poles_are_tracked_to_their_true_weights(scenes):
    found = fa.compare(scenes, ["fogm"], seeds=1)
    assert found.summary.gain_db["FOGM"] > 8
    assert all(found.misalignments[name, "FOGM"][-1] < -15 for name in found.scenes)


def test_a_diverged_run_is_counted_and_never_left_out_of_a_mean():
    found = fa.compare("synthetic", {"bold": fa.LMS(0.02)}, seeds=1, n_taps=16)
    row = found.summary.loc["bold"]
    assert 0 < row.diverged < row.runs and np.isnan(row.gain_db)
    assert "diverged" in str(found).splitlines()[1]
    assert json.loads(found.to_json())["summary"][0]["gain_db"] is None


def test_an_offset_does_not_pass_for_a_result():
    scene = fa.datasets.arx_scenes(0)[1]
    plain, shifted = (
        fa.compare(x=scene.x + offset, d=scene.d + offset, rules="nlms", na=2).summary.removed_db
        for offset in (0, 50)
    )
    np.testing.assert_allclose(shifted, plain)


def test_other_executors_give_the_same_result_and_progress_ends_at_one(result):
    seen = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        other = fa.compare(
            "synthetic", ["fogm", "lms"], seeds=3, n_taps=16, executor=pool, progress=seen.append
        )
    pd.testing.assert_frame_equal(other.runs, result.runs)
    assert seen == sorted(seen) and seen[-1] == 1


def test_names_stay_text(signals, tmp_path):
    x, echo, _ = signals
    scene = fa.datasets.measured_scene(x, echo, name="=$\\bad$", n_taps=8)
    found = fa.compare(scene, {"_[red]": "nlms", "+$x^$": "lms", "\x1b[2J": "lms"})
    assert "_[red]" in str(found) and "\x1b" not in str(found)
    table = pd.read_csv(io.StringIO(found.to_csv()))
    assert list(table.rule) == ["_[red]", "'+$x^$", "\x1b[2J", "NLMS"] and table.scene[
        0
    ].startswith("'=")
    assert len(found.plot(tmp_path / "curves.png", ["_[red]", "+$x^$"]).legends[0].texts) == 2


def test_the_plot_shows_the_curves(result, tmp_path):
    errors, misalignments = result.plot(tmp_path / "curves.svg", ["LMS"]).axes[:2]
    key = next(iter(result.scenes)), "LMS"
    np.testing.assert_allclose(errors.lines[0].get_ydata(), result.learning_curves[key])
    np.testing.assert_allclose(misalignments.lines[0].get_ydata(), result.misalignments[key])


@pytest.mark.parametrize("name", RECORDS)
def test_in_each_named_record_x_helps_to_explain_d(name, recording):
    recording(RECORDS[name].file)
    scene = recorded_scene(name)
    lags = range(12 if scene.structure == "arx" else 8)
    rows = np.column_stack([np.roll(scene.x, lag, axis=0) for lag in lags])
    target = np.diff(scene.d, prepend=scene.d[0]) if name == "ballbeam" else scene.d
    left = np.linalg.lstsq(rows, target)[1][0] / (target @ target)
    assert left < 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scenes": "synthetik"}, "no scenes are named"),
        ({"scenes": np.zeros(100)}, "x=... and d=..."),
        ({"scenes": ["arx", "arx"]}, "given twice"),
        ({"scenes": "arx", "n_taps": 8}, "n_taps does not apply"),
        ({"n_taps": 10**6}, "n_taps must be from"),
        ({"rules": ["kalman"]}, "no rule is named"),
        ({"rules": {"NLMS": fa.NLMS(0.5)}}, "two rules have the label"),
        ({"seeds": 0}, "seeds must be from"),
        ({"x": np.arange(99)}, "both x and d"),
        ({"x": np.arange(99), "d": np.arange(98)}, "x has 99 samples but d has 98"),
        ({"x": np.ones(99), "d": np.arange(99)}, "x is constant"),
        ({"x": np.arange(99), "d": np.r_[1:99, np.nan]}, r"d\[98\] is missing"),
        ({"x": np.arange(99), "d": np.arange(99), "na": 2, "n_taps": 4}, "not n_taps"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(fa.InputError, match=message):
        fa.compare(**arguments)


def test_a_single_run_is_reported_without_a_spread():
    x = np.random.default_rng(0).standard_normal(2000)
    report = str(fa.compare(x=x, d=0.5 * x, n_taps=4, rules=["nlms"]))
    assert report.splitlines()[0].endswith("Over NLMS, dB")
