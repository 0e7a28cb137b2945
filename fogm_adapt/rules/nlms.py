"""Normalised least mean squares."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.simd import maximum
from fogm_adapt.core.state import Array
from fogm_adapt.errors import real_number
from fogm_adapt.rules.base import Rule, RuleState
from fogm_adapt.rules.level import Level

FLOOR = 0.03  # of the usual energy


@dataclass(frozen=True)
class NLMS(Rule):
    """Normalised LMS: w ← w + μ e x / (‖x‖² + ε).

    Parameters
    ----------
    step_size : float
        μ, between 0 and 2. 1 converges fastest; smaller values settle deeper.
    epsilon : float, optional
        A fixed ε, as in textbooks. By default ε follows the level: it tops ‖x‖² up to a
        share of its long-run mean, so that a quiet spell cannot throw the weights off.
    """

    step_size: float = 0.5
    epsilon: float | None = None

    can_diverge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        real_number("step_size", self.step_size, 0, 2)
        if self.epsilon is not None:
            real_number("epsilon", self.epsilon, ends="[)")

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "NLMSState":
        return NLMSState(self.step_size, Level(n_weights, dtype, period), self.epsilon)


class NLMSState(RuleState):
    def __init__(self, step_size: float, level: Level, epsilon: float | None = None) -> None:
        real = type(level.energies)
        self.step_size, self.level = real(step_size), level
        self.epsilon = real((epsilon or 0) + np.finfo(real).tiny ** 0.8)
        self.floor_share, self.floor = FLOOR if epsilon is None else 0.0, real(0)

    def normalised(self, error: Any, energy: Any) -> Any:
        self.level.note(energy, error)
        # In this order, the division need not wait for the error.
        return self.step_size / (maximum(energy, self.floor) + self.epsilon) * error

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        return self.normalised(error, energy) if energy > 0 else energy * error

    def refresh(self, weights: Array, change: Array) -> None:
        self.level.revise(weights)
        self.floor = self.floor_share * self.level.usual
