"""The weights and their rule: the vector work that every time-domain structure shares."""

from typing import Any

import numpy as np

from fogm_adapt.core.cache import inlined
from fogm_adapt.core.simd import (
    lanes,
    load,
    padded_zeros,
    select,
    splat,
    squared,
    store,
    total,
    totals,
)
from fogm_adapt.core.state import Array, State, counter


class Learner(State):
    """Applies  w ← w + factor · gains ∘ conj(regressor), with the factor from the rule.

    Regressors are windows into longer arrays. What lies past a window's end must be finite;
    the padding of the gains hides it.
    """

    def __init__(self, rule: Any, initial: Array, period: int) -> None:
        self.rule = rule
        self.size = initial.size
        self.period = period
        self.phase = counter(0, period - 1)  # samples since the last refresh
        self.factor = initial.dtype.type(0)  # of an update that is not applied yet
        self.negligible = np.finfo(initial.dtype).tiny ** 0.6
        self.weights, self.ones, self.change = (
            padded_zeros(initial.size, initial.dtype) for _ in range(3)
        )
        self.weights[: self.size], self.ones[: self.size] = initial, 1
        self.anchor = self.weights.copy()  # the weights at the last refresh

    def sweep(self, line: Array, raw: Any, start: int, previous: int) -> tuple[Any, Any, Any]:
        """In one pass, apply the pending update and measure the next regressor.

        Return the estimates from `raw` (if any) and from `line`, and the regressor's energy.
        The estimate from `line` is  w_old·v + factor · (direction·v), so that its sums need
        not wait for the factor: two samples are in flight at once.
        """
        weights, factor = self.weights, self.factor
        stale = overlap = energy = output = splat(weights, 0)
        for i in range(0, weights.size, lanes(weights)):
            gains = _gains(self.rule.gains, self.ones, i)
            regressor, old = load(line, start + i), load(weights, i)
            direction = gains * load(line, previous + i).conjugate()
            new = old + factor * direction
            store(weights, i, new)
            stale += old * regressor
            overlap += direction * regressor
            energy += gains * regressor * regressor.conjugate()
            if raw is not None:
                output += new * load(raw, start + i)
        self.factor = 0
        stale_sum, overlap_sum, energy_sum, output_sum = totals(stale, overlap, energy, output)
        estimate = stale_sum + factor * overlap_sum
        return estimate if raw is None else output_sum, estimate, energy_sum.real

    def consult(self, line: Array, start: int, error: Any, energy: Any) -> None:
        """Ask the rule for the next update, which stays pending."""
        weights, regressor = self.weights[: self.size], line[start:][: self.size]
        self.factor = self.rule.update(weights, regressor, error, energy)

    def apply(self, line: Array, start: int) -> None:
        """Apply the pending update now."""
        weights = self.weights
        for i in range(0, weights.size, lanes(weights)):
            direction = _gains(self.rule.gains, self.ones, i) * load(line, start + i).conjugate()
            store(weights, i, load(weights, i) + self.factor * direction)
        self.factor = 0

    def learn(self, regressor: Array, error: Any) -> None:
        """A whole update, for structures whose next regressor depends on it."""
        energy = splat(regressor, 0)
        for i in range(0, self.weights.size, lanes(regressor)):
            energy += _gains(self.rule.gains, self.ones, i) * squared(load(regressor, i))
        self.consult(regressor, 0, error, total(energy).real)
        self.apply(regressor, 0)
        self.phase += 1
        if self.phase == self.period:
            self.refresh()

    def refresh(self) -> None:
        """End a period. No update may be pending, since the gains change."""
        for i in range(0, self.weights.size, lanes(self.weights)):
            weights = load(self.weights, i)
            store(self.change, i, weights - load(self.anchor, i))
            # Weights that sink toward zero would become denormal, which is slow.
            weights = select(abs(weights) > self.negligible, weights, 0)
            store(self.weights, i, weights)
            store(self.anchor, i, weights)
        self.rule.refresh(self.weights, self.change)
        self.phase = 0

    def restart(self) -> None:
        for i in range(self.size):
            self.weights[i] = self.anchor[i] = 0
        self.factor = 0
        self.rule.restart()

    def current_weights(self, regressor: Array) -> Array:
        """In Python: the weights as they will be once the pending update is applied."""
        gains = self.ones if self.rule.gains is None else self.rule.gains
        return self.weights[: self.size] + self.factor * gains[: self.size] * regressor.conj()


@inlined
def _gains(gains: Any, ones: Array, i: int) -> Any:
    return load(ones if gains is None else gains, i).real
