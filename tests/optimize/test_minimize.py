import numpy as np
import pytest
import scipy.optimize
from scipy.special import expit

import fogm_adapt as fa

MODIFIED = fa.FOGM.classic(0.1, 1.5, 0.04)


def bowl(t, centre=3.0):
    return np.sum((t - centre) ** 2)


def slope(t, centre=3.0):
    return 2 * (t - centre)


def path_of(rule, x0=0.0, centre=3.0, steps=30, **settings):
    return fa.minimize(bowl, x0, centre, slope, rule=rule, max_iter=steps, tol=0, **settings).path


def test_order_1_is_gradient_descent():
    np.testing.assert_allclose(path_of(fa.FOGM.classic(0.1, 1)), 3 - 3 * 0.8 ** np.arange(31))


def test_the_switch_follows_equation_57():
    expected, arrived = [0.0, 1.0], False
    for _ in range(400):
        change = abs(expected[-1] - expected[-2])
        arrived = arrived or change < 1 or expected[-1] > 100
        gain = (change + 0.5) ** -0.3 if arrived else change**0.3
        expected.append(expected[-1] - 0.01 * slope(expected[-1], 100) * gain)
    found = path_of(fa.FOGM.classic(0.01, (0.7, 1.3), 0.5), 1.0, 100.0, 400, x_previous=0.0)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_without_a_previous_point_the_switching_form_still_starts_at_its_far_order():
    switching = path_of(fa.FOGM.classic(0.01, (0.7, 1.3), 0.5), centre=1000.0, steps=5)
    np.testing.assert_array_equal(
        switching, path_of(fa.FOGM.classic(0.01, 0.7), centre=1000.0, steps=5)
    )


def test_each_component_may_have_its_own_order():
    both = path_of(fa.FOGM.classic(0.01, np.array([0.8, 1.4])), [0.0, 0.0])
    for column, order in zip(both.T, (0.8, 1.4), strict=True):
        np.testing.assert_allclose(column, path_of(fa.FOGM.classic(0.01, order)))


@pytest.mark.parametrize("order", [0.5, 1.5])
def test_a_zero_change_takes_a_plain_step(order):
    path = path_of(fa.FOGM.classic(0.1, order), [0.0, 3.0], x_previous=[0.0, 3.0])
    np.testing.assert_allclose(path[2], [0.6, 3])
    assert np.isfinite(path).all() and (path[:, 1] == 3).all()


@pytest.mark.parametrize("jac", [slope, None])
def test_it_is_a_method_for_scipy(jac):
    seen = []
    result = scipy.optimize.minimize(
        bowl,
        [0.0, 1.0],
        args=(np.array([3.0, -2.0]),),
        jac=jac,
        method=fa.minimize,
        tol=1e-7,
        callback=seen.append,
        options={"rule": MODIFIED, "maxiter": 500},
    )
    assert result.success and result.fun < 1e-14
    np.testing.assert_allclose(result.x, [3, -2], atol=1e-7)
    np.testing.assert_array_equal(seen, result.path[1:])


def test_fun_may_return_the_gradient_too():
    result = fa.minimize(lambda t: (bowl(t), slope(t)), 0, jac=True, rule=MODIFIED)
    assert result.x == pytest.approx(3) and result.path.shape == (result.nit + 1,)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_the_default_rule_agrees_with_bfgs_on_logistic_regression(scale):
    rng = np.random.default_rng(0)
    signed = rng.standard_normal((200, 5)) + 0.3

    def loss(w):
        return np.logaddexp(0, -signed @ w).mean(), -expit(-signed @ w) @ signed / 200

    expected = scipy.optimize.minimize(loss, np.zeros(5), jac=True, tol=1e-10).x
    scaled = fa.minimize(
        lambda w: [scale * part for part in loss(w)], np.full(5, 20), jac=True, tol=1e-8 * scale
    )
    np.testing.assert_allclose(scaled.x, expected, atol=1e-5)


@pytest.mark.parametrize("x0", [3.0, -1e4])
def test_the_default_rule_starts_at_the_minimum_or_far_from_it(x0):
    result = fa.minimize(bowl, x0)
    assert result.success and result.x == pytest.approx(3)


def test_divergence_and_a_cycle_are_not_success():
    diverged = fa.minimize(bowl, 0, jac=slope, rule=fa.FOGM.classic(10, 1))
    assert diverged.status == 2 and np.isfinite(diverged.path).all()
    cycling = fa.minimize(bowl, 0, jac=slope, rule=fa.FOGM.classic(10, 1.5), max_iter=200)
    assert cycling.status == 1 and not cycling.success


def test_a_callback_can_stop_it():
    def stop(x):
        raise StopIteration

    result = fa.minimize(bowl, 0, jac=slope, rule=MODIFIED, callback=stop)
    assert (result.nit, result.status) == (1, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": fa.FOGM()}, "FOGM.classic"),
        ({"x0": np.nan}, "x0 must hold finite"),
        ({"x0": 1j}, "real numbers"),
        ({"x_previous": [0, 1]}, "x_previous has shape"),
        ({"jac": lambda t: [1, 2]}, "gradient has shape"),
        ({"bounds": [(0, 1)]}, "cannot use bounds"),
        ({"max_iters": 5}, "no option"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(fa.InputError, match=message):
        fa.minimize(**{"fun": bowl, "x0": 0.0, **settings})
