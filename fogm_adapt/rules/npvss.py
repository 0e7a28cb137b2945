"""The non-parametric variable step-size NLMS of Benesty, Rey, Rey Vega and Tressens (2006)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.iteration import vectors
from fogm_adapt.core.simd import load, padded_zeros, select, splat, squared, store, total
from fogm_adapt.core.state import Array
from fogm_adapt.errors import real_number
from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.level import Level
from fogm_adapt.rules.nlms import NLMSState


@dataclass(frozen=True)
class NPVSS(Rule):
    """NLMS with the step μ = 1 − σ_noise / σ_error, which falls as the error nears the noise.

    Parameters
    ----------
    noise_power : float, optional
        The power of the noise in d. By default it is estimated, as the part of the error's
        power that does not correlate with x.
    memory : float
        How long the powers are averaged, in filter lengths.
    """

    noise_power: float | None = None
    memory: float = 6.0

    can_diverge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        real_number("memory", self.memory, 1, ends="[)")
        if self.noise_power is not None:
            real_number("noise_power", self.noise_power, ends="[)")

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "NPVSSState":
        return NPVSSState(self, n_weights, dtype, period)


class NPVSSState(NLMSState):
    def __init__(self, rule: NPVSS, n_weights: int, dtype: np.dtype[Any], period: int) -> None:
        super().__init__(1.0, Level(n_weights, dtype, period))
        self.estimates_noise = int(rule.noise_power is None)
        self.noise_power = float(rule.noise_power or 0)
        self.slowest, self.rate = 1 / (rule.memory * n_weights), 1.0
        self.error_power = self.input_power = 0.0
        self.correlation, self.mask = (padded_zeros(n_weights, dtype) for _ in range(2))
        self.mask[:n_weights] = 1

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        if not energy > 0:
            return energy * error
        rate = self.rate
        self.rate = max(rate / (1 + rate), self.slowest)
        self.error_power += rate * (squared(error) - self.error_power) + 1e-300
        self.input_power += rate * (energy / weights.size - self.input_power)
        if self.estimates_noise:  # σ²_noise = σ²_error − ‖r‖² / σ²_x, with r = E[e x]
            sums, scale = splat(regressor, 0), 1 / np.sqrt(self.input_power)
            for i in vectors(self.mask):
                r = load(self.correlation, i)
                r += rate * (error * load(self.mask, i) * load(regressor, i).conjugate() - r)
                store(self.correlation, i, select(abs(r) > self.epsilon, r, 0))
                sums += squared(scale * r)
            self.noise_power = max(self.error_power - total(sums).real, 0.0)
        self.step_size = max(1 - np.sqrt(self.noise_power / self.error_power), 0.0)
        return self.normalised(error, energy)

    def restart(self) -> None:
        self.rate = 1.0
