"""Fitting given orders by a given method, from nothing or from an earlier estimate."""

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders
from fogm_adapt.identification.equation_error import fit_arx
from fogm_adapt.identification.estimate import WHITE, Estimate
from fogm_adapt.identification.noise import fit_bj
from fogm_adapt.identification.output_error import descend, first_guess, oe_cost
from fogm_adapt.identification.simulation import STARTS


def fit_afresh(data: Dataset, like: Estimate) -> Estimate:
    """The same kind of model as `like`, owing nothing to its coefficients."""
    arx = fit_arx(data, like.orders)
    if like.method == "arx":
        return arx
    guess = first_guess(data, like._replace(theta=arx.theta, whitener=WHITE))
    return descend(data, guess._replace(whitener=like.whitener), 0.2, 15)


def fit_from_rest(data: Dataset, orders: Orders) -> Estimate:
    """Output error for a plant at rest before the record, at whichever input level suits best."""
    arx, starts = fit_arx(data, orders), STARTS[: 3 if data.has_offset else 1]
    levels = dict.fromkeys(tuple(x.levels(data, arx)[0][:, 0].round(12)) for x in starts)
    guesses = [arx._replace(method="oe", rest=np.array(level)) for level in levels]
    guess = min((first_guess(data, x, 3) for x in guesses), key=lambda x: oe_cost(data, x))
    return descend(data, first_guess(data, guess), 0.1, 20)


def polished(data: Dataset, estimate: Estimate) -> Estimate:
    """The estimate taken to full precision on `data`."""
    if estimate.method == "arx":
        return fit_arx(data, estimate.orders)
    if estimate.method == "bj":
        return fit_bj(data, estimate, 1e-3, 10)
    return descend(data, estimate, 1e-4, 30)
