"""The paper's tables. They print c − t_k, k from 1, and come from half the stated step."""

import numpy as np
import pytest

import fogm_adapt as fa
from fogm_adapt.optimize import cycle_bound, recommended_delta


def distances(ks, step_size, order, delta=0.0):
    rule = fa.FOGM.classic(step_size, order, delta)
    result = fa.minimize(
        lambda t: (t - 3) ** 2,
        0.0,
        jac=lambda t: 2 * (t - 3),
        rule=rule,
        x_previous=-1.0,
        max_iter=max(ks) - 2,
        tol=0,
    )
    return 3 - result.path[np.array(ks) - 1]


def test_the_first_row_of_table_1_which_skips_an_iterate():
    found = distances([1060, 1061, 1062, 1064, 1065, 1066], 0.005, 1)
    assert list(np.round(found / 1e-5, 2)) == [7.23, 7.16, 7.09, 6.95, 6.88, 6.81]


@pytest.mark.parametrize(
    ("order", "unit", "printed"),
    [(1.2, 1e-12, 1.56), (1.4, 1e-7, 8.84), (1.6, 1e-5, 7.31), (1.8, 1e-4, 6.65)],
)
def test_table_1(order, unit, printed):
    found = distances(range(1060, 1066), 0.005, order)
    assert list(np.round(found / unit, 2)) == [-printed, printed] * 3
    assert found[1] == pytest.approx(0.5 * 0.005 ** (1 / (order - 1)), rel=1e-3)


@pytest.mark.parametrize(
    ("delta", "unit", "digits", "printed"),
    [
        (0, 1e-3, 1, [1.3, -1.3] * 3),
        (0.04, 1e-16, 2, [0] * 6),
        (0.4, 1e-10, 2, [2.67, 2.25, 1.89, 1.60, 1.34, 1.13]),
        (0.004, 1e-16, 2, [-4.44, 4.44] * 3),
    ],
)
def test_table_2(delta, unit, digits, printed):
    found = distances(range(140, 146), 0.05, 1.5, delta) / unit
    # The paper rounds twice: 1.59495 shows as 1.5950 at four decimals, and is printed as 1.60.
    assert abs(found.round(4) - printed).max() <= 0.5001 * 10**-digits


@pytest.mark.parametrize("order", [0.332, 0.334])
def test_table_3_diverges_at_the_stated_step(order):
    result = fa.minimize(
        lambda t: abs(t - 100) ** (4 / 3),
        0.0,
        jac=lambda t: 4 / 3 * np.cbrt(t - 100),
        rule=fa.FOGM.classic(2, order),
        x_previous=-1.0,
        max_iter=160,
    )
    assert abs(result.x) > 1e50


def test_the_bounds_of_example_1_and_the_delta_of_example_3():
    bounds = [f"{cycle_bound(0.01, 2, order):.1e}" for order in (1.2, 1.4, 1.6, 1.8)]
    assert bounds == ["3.2e-09", "5.7e-05", "1.5e-03", "7.5e-03"]
    assert recommended_delta(0.1, 2, 1.5) == pytest.approx(0.04)
