"""FOGM made for streams. docs/method.md derives it, and says which parts are the paper's."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.iteration import vectors
from fogm_adapt.core.simd import (
    load,
    maximum,
    padded_zeros,
    select,
    splat,
    squared,
    store,
    total,
)
from fogm_adapt.core.state import Array
from fogm_adapt.errors import InputError, real_number
from fogm_adapt.rules.base import Rule, RuleState
from fogm_adapt.rules.classic import ClassicFOGM
from fogm_adapt.rules.law import switching_gain
from fogm_adapt.rules.level import Level
from fogm_adapt.rules.travel import Travel

# The Kalman step. A variance is in units of error power / regressor energy.
ERROR_MEMORY = 45  # samples
NOISE_WEIGHT = 2.0
LEARNING = 0.72  # a diagonal covariance overrates what a sample teaches
PRIOR = 5.5  # times the mean squared weight: doubt beyond this fades
LEAST_VARIANCE, MOST_VARIANCE = 3e-5, 1e6
QUIET = 0.45  # of the usual energy: keeps the unit small while the reference is weak
# The law's hold on the variance, for each filter length.
DELTA = 400.0
GROWTH = 0.55
WAKING, WAKING_FROM = 0.6, 0.27
PROPORTIONATE = 0.75  # large weights are the likelier ones to have moved
# The first steps are large whatever the travel says.
HEAD_START_LENGTHS, TRUSTED_HEAD_START = 3.0, 0.005


@dataclass(frozen=True)
class FOGM(Rule):
    """The fractional order gradient method for streams. It needs no tuning, at any signal level.

    Each weight has its own step, which shrinks as a Kalman filter's would. The paper's law,
    z^(1 − α), acts on that step, with z the weight's recent travel in units of the noise: a
    travelling weight speeds up, and a settled one does not stall.

    Parameters
    ----------
    orders : (float, float)
        α while a weight travels (z ≥ 1) and once it has settled, each between 0 and 2.
        (1, 1) turns the law off. Multiples of 0.25 are several times faster than other values.
    step_size : float
        Scales the least step that a settled weight keeps. The filter is stable for any value.
    per_tap : bool
        False makes all the weights share one step.

    See Also
    --------
    FOGM.classic : The rule as published.
    """

    orders: tuple[float, float] = (0.25, 1.25)
    step_size: float = 1.0
    per_tap: bool = True

    prefers_whitening: ClassVar[bool] = True
    can_diverge: ClassVar[bool] = False
    classic: ClassVar[type[ClassicFOGM]] = ClassicFOGM

    def __post_init__(self) -> None:
        if not isinstance(self.orders, tuple | list) or len(self.orders) != 2:
            raise InputError(f"orders must be a pair such as (0.25, 1.25), not {self.orders!r}")
        orders = tuple(real_number("each order", order, 0, 2) for order in self.orders)
        object.__setattr__(self, "orders", orders)
        real_number("step_size", self.step_size)

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "FOGMState":
        return FOGMState(self, n_weights, dtype, period)


class FOGMState(RuleState):
    """Weight i has the variance `variance` · gains[i]; the gains have a mean of 1."""

    def __init__(self, rule: FOGM, n_weights: int, dtype: np.dtype[Any], period: int) -> None:
        real = np.finfo(dtype).dtype.type
        self.size, self.period, self.per_tap = n_weights, period, int(bool(rule.per_tap))
        self.far, self.near = rule.orders
        self.least = min(max(LEAST_VARIANCE * rule.step_size, 1e-12), 1e12)
        self.resolution = float(np.finfo(dtype).eps * np.sqrt(n_weights))
        self.smoothing = real(1 / ERROR_MEMORY)
        self.tiny, self.huge = np.finfo(dtype).tiny ** 0.7, np.finfo(dtype).max ** 0.8
        self.travel = Travel(n_weights, dtype, period)
        self.level = Level(n_weights, dtype, period)
        self.gains = padded_zeros(n_weights, dtype)
        self.gains[:n_weights] = 1
        self.variance, self.head_start, self.step = 0.0, 1.0, 1.0
        # No scale is known yet, so with no caution the first period is NLMS at step 1.
        self.caution, self.floor, self.error_power = real(0), self.tiny, real(0)
        self.steps, self.jitter = real(0), real(0)  # sums over the period

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        """w ← w + e P∘x / (xᵀ(P∘x) + c σ²), which cannot overshoot, however large P is.

        σ² is the error's power, the present sample included: a burst shrinks its own step.
        """
        past = self.error_power - self.smoothing * self.error_power + self.tiny
        self.error_power = past + self.smoothing * squared(error)
        if not energy > 0:
            return energy * error
        expected = energy + self.floor + self.caution * past
        expected += self.caution * self.smoothing * squared(error)
        factor = error / expected
        self.steps += energy / expected
        self.jitter += (factor * energy * factor.conjugate()).real
        self.level.note(energy, error)
        return factor

    def refresh(self, weights: Array, change: Array) -> None:
        if not self.level.revise(weights):
            return
        lengths, energy = self.travel.lengths, self.level.energy
        self.step = self.steps * (1 / self.period)
        self.travel.add(
            change, self.gains, self.jitter * (1 / self.size), self.step, self.error_power
        )
        if self.head_start > 0:  # it runs on the reference's energy, so a silent start keeps it
            self.head_start /= 1 + lengths / HEAD_START_LENGTHS * min(
                energy / self.level.usual, 1.0
            )
            self.head_start *= self.head_start > 1e-9
        unit = self.error_power / (energy + QUIET * self.level.usual) + 1e-300
        self.variance = unit * self.revise_gains(weights, 1 / unit)
        self.caution = min(NOISE_WEIGHT / self.variance, self.huge)
        self.floor = self.head_start * QUIET * self.level.usual + self.tiny
        self.steps = self.jitter = 0

    def revise_gains(self, weights: Array, per_unit: float) -> float:
        """Shrink each variance by what was learnt, and grow it by the law. Return their mean."""
        gains, lengths = self.gains, self.travel.lengths
        sums, mean_square = splat(gains, 0).real, self.level.mean_square_weight
        proportion = PROPORTIONATE / max(mean_square, self.tiny)
        before = min(self.variance * per_unit, MOST_VARIANCE)
        prior = PRIOR * mean_square * per_unit + 100 * self.head_start + 1e-12
        information = lengths * (LEARNING * self.travel.breadth() * self.step + before / prior)
        # A step lost in the weights' rounding would leave no travel to wake on.
        visible = min(self.resolution * np.sqrt(mean_square * per_unit), 1.0)
        least = max(2 * self.head_start, self.least, visible)
        for i in vectors(gains):
            gain = load(gains, i).real
            excess = switching_gain(self.travel.z(i), self.far, self.near, DELTA) - 1
            variance = before * gain / (1 + information * gain)
            variance *= maximum(1 + lengths * GROWTH * excess, 0.1)
            # After a jump the variance is far too small to be multiplied back up in time.
            shape = 1 - PROPORTIONATE + proportion * squared(load(weights, i))
            variance += lengths * WAKING * maximum(excess - WAKING_FROM, 0) * shape
            variance = select(gain > 0, maximum(variance, least), 0)
            store(gains, i, variance)
            sums += variance
        mean = total(sums) * (1 / self.size)
        own = self.per_tap / mean
        for i in vectors(gains):
            variance = load(gains, i).real
            store(gains, i, select(variance > 0, variance * own + (1 - self.per_tap), 0))
        return mean

    def restart(self) -> None:
        self.travel.restart()
        for i in range(self.size):
            self.gains[i] = 1
        self.variance, self.head_start, self.step = 0.0, 1.0, 1.0
        self.caution = self.error_power = self.steps = self.jitter = 0

    def trust_weights(self) -> None:
        self.head_start, self.step, self.caution = TRUSTED_HEAD_START, 0.0, self.huge

    def step_sizes(self) -> Array:
        return self.step * self.gains
