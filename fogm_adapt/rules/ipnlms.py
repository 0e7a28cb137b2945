"""The improved proportionate NLMS of Benesty and Gay (2002)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.iteration import vectors
from fogm_adapt.core.simd import load, padded_zeros, splat, squared, store, total
from fogm_adapt.core.state import Array
from fogm_adapt.errors import real_number
from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.level import Level
from fogm_adapt.rules.nlms import NLMSState


@dataclass(frozen=True)
class IPNLMS(Rule):
    """NLMS in which large weights take larger steps, which suits sparse paths.

    w ← w + μ e k∘x / xᵀ(k∘x), with kᵢ = (1 − α) / 2 + (1 + α) |wᵢ| / (2 mean|w|).

    Parameters
    ----------
    step_size : float
        μ, between 0 and 2.
    proportionality : float
        α, from −1 (NLMS) to just below 1 (fully proportionate).
    """

    step_size: float = 0.5
    proportionality: float = -0.5

    can_diverge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        real_number("step_size", self.step_size, 0, 2)
        real_number("proportionality", self.proportionality, -1, 1, "[)")

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "IPNLMSState":
        return IPNLMSState(self, n_weights, dtype, period)


class IPNLMSState(NLMSState):
    def __init__(self, rule: IPNLMS, n_weights: int, dtype: np.dtype[Any], period: int) -> None:
        super().__init__(rule.step_size, Level(n_weights, dtype, period))
        self.proportional = (1 + rule.proportionality) / 2 * n_weights
        self.uniform = padded_zeros(n_weights, dtype)
        self.uniform[:n_weights] = (1 - rule.proportionality) / 2
        self.shares = self.uniform.copy()

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        if not energy > 0:
            return 0
        sizes = energies = splat(weights, 0).real
        for i in vectors(self.shares):
            sizes += abs(load(weights, i))
        scale = self.proportional / (total(sizes) + self.epsilon)
        for i in vectors(self.shares):
            shares = load(self.uniform, i).real + scale * abs(load(weights, i))
            store(self.shares, i, shares)
            energies += shares * squared(load(regressor, i))
        factor = self.normalised(error, total(energies))
        for i in vectors(self.shares):
            direction = load(self.shares, i) * load(regressor, i).conjugate()
            store(weights, i, load(weights, i) + factor * direction)
        return 0

    def step_sizes(self) -> Array:
        return self.step_size * self.shares
