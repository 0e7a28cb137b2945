"""Each claim of the paper, on 60 seeded convex problems of one variable.

The rule acts on each component alone, so a sum of such problems runs them all in one call.
Every minimum is at 0, where rounding cannot pass for convergence.
"""

import numpy as np
import pytest

import fogm_adapt as fa
from fogm_adapt.optimize import converges, cycle_bound, recommended_delta

COUNT = 60
MU = 3.0
STEP_SIZES = [0.03, 1.0, 30.0]  # gradient descent diverges from 2/3


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def gradient(rng):
    """Lopsided and strongly convex, with curvatures between MU / 10 and MU."""
    left, right = rng.uniform(0.2, 1, (2, COUNT)) * MU
    share, width = rng.uniform(0.5, 1, COUNT), 10 ** rng.uniform(-1, 1, COUNT)
    return lambda t: (
        np.where(t < 0, left, right) * (share * t + (1 - share) * width * np.tanh(t / width))
    )


def tail(rng, gradient, *rule, steps=1500):
    """The last hundred iterates, from starts between 1 and 100 away."""
    x0 = rng.choice([-1, 1], COUNT) * 10 ** rng.uniform(0, 2, COUNT)
    previous = x0 + rng.normal(0, 3, COUNT)
    settings = {"rule": fa.FOGM.classic(*rule), "x_previous": previous, "max_iter": steps}
    return fa.minimize(lambda t: 0, x0, jac=gradient, tol=0, **settings).path[-100:]


@pytest.mark.parametrize("order", [1.3, 1.5, 1.8])
@pytest.mark.parametrize("step_size", STEP_SIZES)
def test_lemma_1_and_theorems_1_and_2_the_plain_form_circles_within_the_bound(
    rng, gradient, step_size, order
):
    end = tail(rng, gradient, step_size, order)
    assert abs(end).max() <= cycle_bound(step_size, MU, order)
    assert (end.min(axis=0) < 0).all() and (end.max(axis=0) > 0).all()
    assert abs(end).max(axis=0).min() > 0.25 * cycle_bound(step_size / 2, MU / 10, order)


@pytest.mark.parametrize("step_size", STEP_SIZES)
def test_theorem_3_too_small_a_delta_still_keeps_the_bound(rng, gradient, step_size):
    delta = recommended_delta(step_size, MU, 1.5) / 100
    assert not converges(step_size, MU, 1.5, delta)
    assert delta < abs(tail(rng, gradient, step_size, 1.5, delta)).max() <= 100 * delta


@pytest.mark.parametrize("order", [1.3, 1.8])
@pytest.mark.parametrize("step_size", STEP_SIZES)
def test_theorem_4_the_modified_form_converges(rng, gradient, step_size, order):
    delta = 1.01 * recommended_delta(step_size, MU, order)
    assert converges(step_size, MU, order, delta)
    assert abs(tail(rng, gradient, step_size, order, delta)).max() < 1e-12


@pytest.mark.parametrize("step_size", STEP_SIZES)
def test_theorem_5_the_switching_form_converges_for_any_step(rng, gradient, step_size):
    delta = recommended_delta(step_size, MU, 1.3)
    assert abs(tail(rng, gradient, step_size, (0.7, 1.3), delta)).max() < 1e-12


def power_law(rng, p):
    """Gradients c·sign(t)·|t|^p, and their constant μ of order p."""
    scales = rng.uniform(0.5, 1, COUNT)
    return lambda t: scales * np.sign(t) * abs(t) ** p, 2 ** (1 - p)


@pytest.mark.parametrize(("p", "order"), [(1 / 3, 0.6), (1 / 3, 1.0), (0.7, 1.0), (0.7, 1.5)])
@pytest.mark.parametrize("step_size", [0.3, 30.0])
def test_theorems_6_and_7_an_order_above_p_is_bounded_but_never_settles(rng, step_size, p, order):
    """Order 1 is Corollaries 2 and 3."""
    gradient, mu = power_law(rng, p)
    reach = abs(tail(rng, gradient, step_size, order)).max(axis=0)
    assert reach.max() <= cycle_bound(step_size, mu, order, p)
    assert reach.min() > 0.25 * cycle_bound(step_size, mu / 4, order, p)


def test_theorem_7_an_order_of_p_can_settle(rng):
    gradient, _ = power_law(rng, 1 / 3)
    assert abs(tail(rng, gradient, 0.7, 1 / 3)).max() < 1e-9


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        (cycle_bound, (0.1, 2, 1.0)),
        (cycle_bound, (0.1, 2, 1.5, 0.4)),
        (recommended_delta, (-0.1, 2, 1.5)),
        (converges, (0.1, 2, 1.5, -1)),
    ],
)
def test_formulas_refuse_what_the_theorems_do_not_cover(formula, arguments):
    with pytest.raises(fa.InputError):
        formula(*arguments)
