"""The affine projection algorithm of Ozeki and Umeda (1984)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.algebra import dot
from fogm_adapt.core.iteration import vectors
from fogm_adapt.core.simd import load, padded_zeros, store
from fogm_adapt.core.state import Array, counter
from fogm_adapt.errors import real_number, whole_number
from fogm_adapt.rules.base import Rule, RuleState
from fogm_adapt.rules.level import Level


@dataclass(frozen=True)
class AffineProjection(Rule):
    """NLMS over the last few regressors X at once: w ← w + μ X (XᵀX + εI)⁻¹ e.

    It converges faster than NLMS on coloured input, at `order` times the cost.

    Parameters
    ----------
    step_size : float
        μ, between 0 and 2.
    order : int
        How many regressors, up to 32; 1 is NLMS.
    epsilon : float, optional
        A fixed ε, as in textbooks. By default it is a hundredth of the usual ‖x‖².
    """

    step_size: float = 0.5
    order: int = 4
    epsilon: float | None = None

    can_diverge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        real_number("step_size", self.step_size, 0, 2)
        whole_number("order", self.order, 1, 32)
        if self.epsilon is not None:
            real_number("epsilon", self.epsilon)

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "AffineProjectionState":
        return AffineProjectionState(self, n_weights, dtype, period)


class AffineProjectionState(RuleState):
    def __init__(
        self, rule: AffineProjection, n_weights: int, dtype: np.dtype[Any], period: int
    ) -> None:
        wide, order = np.promote_types(dtype, np.float64), int(rule.order)
        self.step_size = float(rule.step_size)
        self.epsilon = float(rule.epsilon or 0)
        self.floor = 0.01 if rule.epsilon is None else 0.0
        self.level = Level(n_weights, dtype, period)
        # Row r of each holds the same sample; the newest replaces the oldest.
        self.newest = counter(0, order - 1)
        self.conjugates = np.tile(padded_zeros(n_weights, dtype), (order, 1))
        self.errors = np.zeros(order, wide)  # under the present weights
        self.gram = np.zeros((order, order), wide)
        self.system = np.zeros((order, order + 1), wide)

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        order = self.errors.size
        new = self.newest = (self.newest + 1) % order
        for i in range(weights.size):
            self.conjugates[new, i] = regressor[i].conjugate()
        self.errors[new] = error
        for r in range(order):
            self.gram[new, r] = dot(self.conjugates[r], regressor, 0)
            self.gram[r, new] = self.gram[new, r].conjugate()
        if not energy > 0:
            return 0
        self.level.note(energy, error)
        # The last term keeps the system solvable in float32 when the energy leaps.
        epsilon = self.epsilon + self.floor * (self.level.usual + 1e-2 * energy)
        self.solve(epsilon)
        for r in range(order):
            amount = self.step_size * self.system[r, order]
            for i in vectors(self.conjugates[r]):
                store(weights, i, load(weights, i) + amount * load(self.conjugates[r], i))
            for other in range(order):
                self.errors[other] -= self.gram[other, r] * amount
        return 0

    def solve(self, epsilon: float) -> None:
        """Gauss-Jordan on [XᵀX + εI | e], which is positive definite and needs no pivoting."""
        system, order = self.system, self.errors.size
        for r in range(order):
            for c in range(order):
                system[r, c] = self.gram[r, c]
            system[r, r] += epsilon
            system[r, order] = self.errors[r]
        for pivot in range(order):
            scale = 1 / system[pivot, pivot].real
            for c in range(pivot + 1, order + 1):
                system[pivot, c] *= scale
                for r in range(order):
                    if r != pivot:
                        system[r, c] -= system[r, pivot] * system[pivot, c]

    def refresh(self, weights: Array, change: Array) -> None:
        self.level.revise(weights)

    def restart(self) -> None:
        for r in range(self.errors.size):
            self.errors[r] = 0
