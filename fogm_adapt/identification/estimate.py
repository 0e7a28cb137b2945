"""A fitted model in scaled units, and the normal equations that improve one."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders
from fogm_adapt.identification.kernels import add_fir
from fogm_adapt.models.arrays import Array

WHITE = np.ones(1)
# A mean square this small, of a signal scaled to 1, is rounding error.
EXACT = 1e-20


class Estimate(NamedTuple):
    method: str  # "arx", "oe" or "bj"
    orders: Orders
    theta: Array
    whitener: Array = WHITE  # the filter that "bj" applies to the simulation error
    rest: Array | None = None  # if "oe" starts at rest, the inputs' levels; else the state is free

    @property
    def a(self) -> Array:
        return np.concatenate([WHITE, self.theta[: self.orders.na]])

    @property
    def radius(self) -> float:
        """Of the outermost pole."""
        return float(np.abs(np.roots(self.a)).max(initial=0))

    def steady(self) -> tuple[float, Array, float]:
        """A(1), each input's B(1), and the offset: at rest, A(1) y = B(1) u + offset."""
        na, nb, _ = self.orders
        *starts, size = accumulate(nb, initial=na)
        sums = np.add.reduceat(self.theta[:size], starts)
        return 1 + self.theta[:na].sum(), sums, self.theta[size:].sum()

    def drive(self, data: Dataset, u: Array) -> Array:
        """B u + offset."""
        _, b, offset = self.orders.polynomials(self.theta)
        total = offset * data.signals[-2]
        for signal, column in zip(u, b.T, strict=True):
            add_fir(total, signal, column.copy(), data.segments)
        return total


class Normal:
    """The normal equations of a least-squares step, from the Gram matrix of [regressors, error]."""

    def __init__(self, gram: Array, rows: int) -> None:
        self.gram, self.rows = gram, max(rows, 1)
        finite = np.isfinite(gram).all()
        self.cost = max(float(gram[-1, -1]), EXACT * self.rows) if finite else np.inf
        self._factors: tuple[Array, Array] | None = None

    def factors(self) -> tuple[Array, Array]:
        """V and λ with (JᵀJ)⁻¹ = V diag(1/λ) Vᵀ, less the directions that rounding has erased."""
        if self._factors is None:
            scale = np.sqrt(np.maximum(self.gram.diagonal()[:-1], 1e-40))[:, None]
            values, vectors = np.linalg.eigh(self.gram[:-1, :-1] / scale / scale.T)
            kept = values > 1e-15 * values[-1]
            self._factors = vectors[:, kept] / scale, values[kept]
        return self._factors

    def step(self, damping: float = 0.0) -> Array:
        vectors, values = self.factors()
        return vectors @ (self.gram[-1, :-1] @ vectors / (values + damping))

    def promise(self, step: Array) -> float:
        """The fall in cost that a step promises, in units of the error's variance."""
        return float(step @ self.gram[-1, :-1]) * self.rows / self.cost


def nested_fits(gram: Array) -> tuple[Array, Array]:
    """The Cholesky factor, and the cost of fitting the last column by the first 0, 1, 2, …"""
    factor = np.linalg.cholesky(gram + 1e-12 * gram.max() * np.eye(len(gram)))
    return factor, np.cumsum(factor[-1, ::-1] ** 2)[::-1]


def bic_size(costs: Array, rows: int) -> int:
    """The number of columns that the Bayesian information criterion keeps."""
    return int(np.argmin(rows * np.log(costs) + np.log(rows) * np.arange(len(costs))))
