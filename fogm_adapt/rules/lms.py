"""Least mean squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fogm_adapt.core.simd import maximum
from fogm_adapt.core.state import Array
from fogm_adapt.errors import real_number
from fogm_adapt.rules.base import Rule, RuleState


@dataclass(frozen=True)
class LMS(Rule):
    """Standard LMS: w ← (1 − μγ) w + μ e x.

    Parameters
    ----------
    step_size : float
        μ. It depends on the signal's level: above 2 / ‖x‖² the filter diverges.
    leakage : float
        γ, which pulls the weights toward zero.
    sign_error : bool
        Use the sign of e in place of e, which resists clicks.
    """

    step_size: float = 0.01
    leakage: float = 0.0
    sign_error: bool = False

    def __post_init__(self) -> None:
        real_number("step_size", self.step_size)
        real_number("leakage", self.leakage, 0, 1 / self.step_size, "[)")

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "LMSState":
        return LMSState(self, dtype)


class UnnormalisedState(RuleState):
    """A rule with a step in the signal's units. It notes what a stable step would be."""

    def __init__(self, step_size: float, dtype: np.dtype[Any]) -> None:
        real = np.finfo(dtype).dtype.type
        self.step_size = real(step_size)
        self.largest_energy = real(0)

    def note_energy(self, energy: Any) -> None:
        self.largest_energy = maximum(energy, self.largest_energy)

    def stable_step(self) -> float:
        """With μ‖x‖² ≤ 1 at every sample, no LMS update overshoots."""
        return 1 / float(self.largest_energy) if self.largest_energy else np.inf


class LMSState(UnnormalisedState):
    def __init__(self, rule: LMS, dtype: np.dtype[Any]) -> None:
        super().__init__(rule.step_size, dtype)
        self.leak = np.finfo(dtype).dtype.type(rule.step_size * rule.leakage)
        self.sign_error = int(bool(rule.sign_error))

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        self.note_energy(energy)
        if self.leak:
            for i in range(weights.size):
                weights[i] -= self.leak * weights[i]
        if self.sign_error and error != 0:
            return self.step_size / abs(error) * error
        return self.step_size * error
