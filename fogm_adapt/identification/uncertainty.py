"""Standard errors, in the user's units."""

from typing import Any, NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset
from fogm_adapt.identification.equation_error import arx_normal
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.output_error import oe_normal, with_level
from fogm_adapt.identification.scaling import Scaling
from fogm_adapt.models.arrays import Array


class StandardErrors(NamedTuple):
    """Each has the shape of the model's attribute of that name. They take the orders as given."""

    a: Array
    b: Array
    offset: float
    gain: Any


def standard_errors(
    data: Dataset, scaling: Scaling, estimate: Estimate, noise: Array, variance: float
) -> StandardErrors:
    """`noise` whitens the simulation's error, and `variance` is of what then remains."""
    orders, size = estimate.orders, estimate.orders.size
    covariance = _covariance(data, estimate, noise, variance)
    a, b, _ = scaling.polynomials(estimate)
    factors = scaling.factors(estimate)
    owner = np.repeat(np.arange(-1, data.n_inputs), [orders.na, *orders.nb])  # -1 for a

    def spread(slopes: Array, last: float = 0.0) -> float:
        """Of a quantity with these slopes along the user's a and b, and the last parameter."""
        gradient = np.r_[slopes * factors, last][: len(covariance)]
        return float(np.sqrt(np.abs(gradient @ covariance @ gradient)))

    # offset = A(1) y0 - B(1) u0 + c, about the means or, for a start at rest, about that rest.
    point, last = scaling.level, scaling.size[-1]
    if estimate.rest is not None:
        level = with_level(estimate).theta[size:].sum()
        point, last = np.r_[scaling.inputs(estimate.rest), scaling.output(level)], last * a.sum()
    offset = spread(np.where(owner < 0, 1, -1) * point[owner], last)
    gains = [
        spread(np.where(owner < 0, -gain, owner == k) / a.sum())
        for k, gain in enumerate(b.sum(axis=0) / a.sum())
    ]
    of_a, of_b, _ = orders.polynomials(np.sqrt(np.abs(covariance.diagonal()[:size])) * factors)
    of_a[0] = 0
    if data.n_inputs == 1:
        return StandardErrors(of_a, of_b[:, 0], offset, gains[0])
    return StandardErrors(of_a, of_b, offset, tuple(gains))


def _covariance(data: Dataset, estimate: Estimate, noise: Array, variance: float) -> Array:
    if estimate.method == "arx":
        normal = arx_normal(data, estimate.orders, estimate)
    else:
        normal = oe_normal(data, with_level(estimate))
    vectors, values = normal.factors()
    inverse = (vectors / values) @ vectors.T
    if estimate.method == "oe" and len(noise) > 1:
        # Output error ignores the noise's colour; its errors may not: (JᵀJ)⁻¹ JᵀΣJ (JᵀJ)⁻¹.
        coloured = oe_normal(data, with_level(estimate), colour=noise).gram[:-1, :-1]
        return variance * inverse @ coloured @ inverse
    return inverse * normal.cost / max(normal.rows - len(inverse), 1)
