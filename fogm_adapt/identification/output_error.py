"""Least squares on the simulation: y = x + v, where A x = B u + offset."""

import numpy as np

from fogm_adapt.identification.dataset import Dataset, count, gram_matrix
from fogm_adapt.identification.estimate import WHITE, Estimate, Normal
from fogm_adapt.identification.kernels import all_pole
from fogm_adapt.identification.simulation import from_best_state
from fogm_adapt.models.arrays import Array


def oe_normal(
    data: Dataset, estimate: Estimate, measured: bool = False, colour: Array = WHITE
) -> Normal:
    """The Gauss-Newton equations: ∂x/∂a_k = -x[n-k] / A and ∂x/∂b_k = u[n-k] / A.

    With `measured`, y stands for x, which is Steiglitz and McBride's step: it is drawn to the
    global minimum from much further away. `colour` also filters the regressors by 1/colour.
    """
    orders, a, n = estimate.orders, estimate.a, len(data.signals)
    n_free = orders.na if estimate.rest is None else 0
    blocks = [(n, range(n_free)), (n - 1, range(1, orders.na + 1))]
    blocks += [*enumerate(data.input_columns(orders)), (n + 1, range(1))]
    gram, rows = np.zeros((len(estimate.theta) + 1,) * 2), 0
    for _, batch in data.batches():
        batch = batch.filtered(estimate.whitener)
        signals = np.empty((n + 2, len(batch)))  # inputs, any ones, -x, pulse response, error
        signals[: n - 1], y, filtered = batch.signals[:-1], batch.y, list(signals[:n])
        if estimate.rest is None:
            x, signals[n] = from_best_state(batch, estimate)
        else:  # all are changes from rest, and the last parameter is the output's level
            level = estimate.theta[orders.size :].sum()
            signals[: data.n_inputs] -= estimate.rest[:, None]
            x, y = estimate.drive(batch, signals[: data.n_inputs]) - level, y - level
            all_pole(x, a, batch.segments)
            filtered[data.n_inputs : n - 1], signals[n] = [], 0
        np.subtract(y, x, out=signals[n + 1])
        np.negative(np.where(batch.fitted, y, x) if measured else x, out=signals[n - 1])
        for signal in filtered:
            all_pole(signal, a, batch.segments)
        for signal in signals[: n + 1] if len(colour) > 1 else ():
            all_pole(signal, colour, batch.segments)
        spans = batch.spans(orders.reach)
        gram += gram_matrix(signals, blocks, spans, np.zeros((len(batch.segments), n_free)))
        rows += count(spans) - n_free * len(set(spans[:, 2].tolist()))
    return Normal(gram, rows)


def oe_cost(data: Dataset, estimate: Estimate) -> float:
    return oe_normal(data, with_level(estimate)).cost


def with_level(estimate: Estimate) -> Estimate:
    """For a start at rest, swap the offset for the output's level, which fits far more easily."""
    if estimate.rest is None:
        return estimate
    a, b, offset = estimate.steady()
    return _with_last(estimate, (b @ estimate.rest + offset) / a)


def with_offset(estimate: Estimate) -> Estimate:
    """Undo `with_level`."""
    if estimate.rest is None:
        return estimate
    a, b, level = estimate.steady()
    return _with_last(estimate, a * level - b @ estimate.rest)


def _with_last(estimate: Estimate, value: Array | float) -> Estimate:
    theta = estimate.theta.copy()
    theta[estimate.orders.size :] = value
    return estimate._replace(theta=theta)


def largest_radius(data: Dataset) -> float:
    """Poles may lie just outside the unit circle, as an integrator's estimate often does."""
    return 1 + 1 / max(int(np.diff(data.segments).max()), 1000)


def _stabilised(data: Dataset, estimate: Estimate) -> Estimate:
    """The estimate with its unstable poles reflected into the unit circle."""
    if estimate.radius <= largest_radius(data):
        return estimate
    poles = np.roots(estimate.a)
    a = np.poly(np.where(np.abs(poles) > 1, 1 / poles.conj(), poles)).real
    return estimate._replace(theta=np.r_[a[1:], estimate.theta[estimate.orders.na :]])


def first_guess(data: Dataset, start: Estimate, steps: int = 10) -> Estimate:
    """The best of a few Steiglitz-McBride steps."""
    estimate = with_level(_stabilised(data, start))
    best, lowest, last = estimate, np.inf, np.inf
    for _ in range(steps):
        normal = oe_normal(data, estimate, measured=True)
        if normal.cost < lowest:
            best, lowest = estimate, normal.cost
        if not abs(last - normal.cost) > 1e-3 * normal.cost:
            break
        last = normal.cost
        estimate = _stabilised(data, estimate._replace(theta=estimate.theta + normal.step()))
    return with_offset(best)


def descend(data: Dataset, start: Estimate, tolerance: float, steps: int) -> Estimate:
    """Levenberg-Marquardt, until a step promises less than `tolerance` error variances."""
    first = estimate = with_level(start)
    normal, damping, limit = oe_normal(data, estimate), 0.0, largest_radius(data)
    while steps and damping < 1e3 and np.isfinite(normal.cost):
        step = normal.step(damping)
        if normal.promise(step) < tolerance:
            break
        trial = estimate._replace(theta=estimate.theta + step)
        if trial.radius <= limit:
            steps -= 1
            if (there := oe_normal(data, trial)).cost < normal.cost:
                estimate, normal, damping = trial, there, damping / 10
                continue
        # Damp enough to halve the step: the useful range depends on the conditioning.
        while normal.step(damping) @ step > step @ step / 2 and damping < 1e3:
            damping = max(4 * damping, 1e-15)
    return start if estimate is first else with_offset(estimate)
