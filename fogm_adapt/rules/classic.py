"""FOGM as published, applied sample by sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fogm_adapt.core.state import Array
from fogm_adapt.errors import InputError, real_number
from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.law import fractional_gain, has_arrived
from fogm_adapt.rules.lms import UnnormalisedState


@dataclass(frozen=True, eq=False)
class ClassicFOGM(Rule):
    """The paper's rule: w ← w − ρ · gradient · (|Δ| + δ)^(1 − α), with Δ the last change of w.

    Make one with `FOGM.classic`. A component whose |Δ| + δ is zero takes a plain gradient step.
    With an order above 1 and δ = 0 it never settles, and can hover far above the signal.
    On a noisy stream it is no better than LMS; `FOGM()` is the form made for streams.

    Parameters
    ----------
    step_size : float
        ρ, in the same units as LMS's step.
    order : float, tuple or array
        α, between 0 and 2; at 1 this is LMS. An array gives each weight its own order. A tuple
        ``(far, near)`` is the switching form: each weight uses `far` with δ = 0 until |Δ| < 1 or
        its gradient changes sign, and `near` with `delta` from then on.
    delta : float
        δ: 0 for the plain form, positive for the modified form. The switching form needs it.
    """

    step_size: float = 0.01
    order: Any = 0.75
    delta: float = 0.0

    def __post_init__(self) -> None:
        real_number("step_size", self.step_size)
        real_number("delta", self.delta, ends="[)")
        orders = np.array(self.order, dtype=object)
        for order in orders.flat:
            real_number("order", order, 0, 2)
        if self.switches and (len(self.order) != 2 or self.delta == 0):
            raise InputError(
                "a tuple of orders switches: give two, (far, near), and a positive delta;"
                " for an order for each weight, give an array"
            )
        if orders.ndim and not self.switches:
            frozen = orders.astype(float)
            frozen.flags.writeable = False
            object.__setattr__(self, "order", frozen)

    @property
    def switches(self) -> bool:
        """Whether this is the switching form."""
        return isinstance(self.order, tuple)

    def orders(self, n_weights: int) -> tuple[Array, Array]:
        """Each weight's order before the switch and after it; the same unless `switches`."""
        if isinstance(self.order, np.ndarray) and self.order.size != n_weights:
            raise InputError(f"order has {self.order.size} values for {n_weights} weights")
        far, near = self.order if self.switches else (np.ravel(self.order),) * 2
        return np.full(n_weights, far, float), np.full(n_weights, near, float)

    def start(self, n_weights: int, dtype: np.dtype[Any], period: int) -> "ClassicState":
        return ClassicState(self, n_weights, dtype)

    def _key(self) -> tuple[Any, ...]:
        return self.step_size, self.switches, tuple(np.ravel(self.order)), self.delta

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClassicFOGM) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class ClassicState(UnnormalisedState):
    def __init__(self, rule: ClassicFOGM, n_weights: int, dtype: np.dtype[Any]) -> None:
        super().__init__(rule.step_size, dtype)
        real = np.finfo(dtype).dtype
        self.delta = real.type(rule.delta)
        self.switches = int(rule.switches)
        self.far, self.near = (orders.astype(real) for orders in rule.orders(n_weights))
        self.changes = np.zeros(n_weights, dtype)
        self.first_gradients = np.zeros(n_weights, dtype)
        self.arrived = np.full(n_weights, not rule.switches)
        self.steps = np.full(n_weights, rule.step_size, real)

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        self.note_energy(energy)
        for i in range(weights.size):
            gradient, change = -error * regressor[i].conjugate(), self.changes[i]
            if not self.arrived[i]:
                if self.first_gradients[i] == 0:  # nothing has moved yet
                    self.first_gradients[i] = gradient
                else:
                    self.arrived[i] = has_arrived(change, gradient, self.first_gradients[i])
            order, delta = (self.near[i], self.delta) if self.arrived[i] else (self.far[i], 0)
            self.steps[i] = self.step_size * fractional_gain(change, order, delta)
            self.changes[i] = -self.steps[i] * gradient
            weights[i] += self.changes[i]
        return 0

    def restart(self) -> None:
        for i in range(self.changes.size):
            self.changes[i] = self.first_gradients[i] = 0
            self.arrived[i] = not self.switches

    def step_sizes(self) -> Array:
        return self.steps
