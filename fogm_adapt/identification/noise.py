"""An autoregressive model of what the simulation leaves, and the fit that uses it."""

from dataclasses import replace

import numpy as np

from fogm_adapt.identification.dataset import Dataset, count, gram_matrix
from fogm_adapt.identification.equation_error import equation_error
from fogm_adapt.identification.estimate import EXACT, WHITE, Estimate, bic_size, nested_fits
from fogm_adapt.identification.output_error import descend
from fogm_adapt.identification.simulation import simulation_error
from fogm_adapt.models.arrays import Array

MAX_NOISE_ORDER = 30


def whitening_filter(data: Dataset, error: Array) -> Array:
    """[1, d1, …] such that D error is white, with the order that BIC prefers. NaN is a gap."""
    known = ~np.isnan(error)
    data = replace(data, known=known, fitted=data.fitted & known)
    rows, stretches = count(data.runs), len(set(data.runs[:, 3].tolist()))
    most = min(MAX_NOISE_ORDER, rows // 25, rows // max(4 * stretches, 1))
    spans = data.spans(0, most)
    gram = gram_matrix(error[None], [(0, range(1, most + 1)), (0, range(1))], spans)
    if most == 0 or not EXACT * rows < gram[-1, -1] < np.inf:
        return WHITE
    factor, costs = nested_fits(gram)
    order = bic_size(costs, count(spans))
    return np.r_[1, -np.linalg.solve(factor[:order, :order].T, factor[-1, :order])]


def fit_bj(data: Dataset, start: Estimate, tolerance: float, rounds: int) -> Estimate:
    """Box-Jenkins with autoregressive noise: fit the noise and the plant in turn."""
    estimate = start
    for _ in range(rounds):
        whitener = whitening_filter(data, simulation_error(data, estimate))
        before = estimate._replace(method="bj", whitener=whitener)
        estimate = descend(data, before, tolerance, 8)
        if estimate is before:
            break
    return estimate


def one_step_error(data: Dataset, estimate: Estimate, miss: Array) -> tuple[Array, Array]:
    """Measured minus predicted output, NaN where there is none, and the noise filter behind it.

    `miss` is the simulation's error.
    """
    whole = replace(data, fitted=data.known)
    if estimate.method == "arx":
        noise, error = estimate.a, equation_error(data, estimate)
        spans = whole.spans(estimate.orders.reach, estimate.orders.na)
    else:
        noise = whitening_filter(data, miss)
        error, spans = data.fir(noise, miss), whole.spans(0, len(noise) - 1)
    error[~whole.mask(spans)] = np.nan
    return error, noise
