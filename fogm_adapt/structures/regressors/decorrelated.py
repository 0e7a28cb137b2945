"""Learning in whitened coordinates, for regressors too ill-conditioned for any gradient rule.

With R = L D Lᵀ the regressor's running covariance (L has a unit diagonal), the rule sees
v = D^(−1/2) L⁻¹ φ and the weights D^(1/2) Lᵀ θ. Its changes map back through L⁻ᵀ D^(−1/2).
"""

from typing import Any

import numpy as np

from fogm_adapt.core.learner import Learner
from fogm_adapt.core.state import Array, State

FIRST_GUESS = 1e-8  # of an entry's power: its D until the data say more


class Decorrelated(State):
    """Stands in for the `Learner` that it wraps. The factors are float64 at any dtype."""

    def __init__(self, learner: Learner, memory: int) -> None:
        size, dtype = learner.size, learner.weights.dtype
        self.learner = learner
        self.weights = learner.weights.copy()
        self.white = np.zeros_like(self.weights)
        self.before = np.zeros(size, dtype)
        self.rate, self.slowest = 0.5, 1 / memory
        self.floor = max(1e-14, 1e2 * float(np.finfo(dtype).eps) ** 2)  # above rounding noise
        self.columns = np.zeros((size, size))  # columns[j, i] = L[i, j]
        self.diagonal = np.zeros(size)
        self.powers = np.zeros(size)
        self.inverse_roots = np.zeros(size)
        self.work = np.zeros(size)

    def learn(self, regressor: Array, error: Any) -> None:
        if not self.absorb(regressor):
            return
        learner, work = self.learner, self.work
        if learner.phase == 0:
            self.express_weights()
        for j in range(work.size):
            self.before[j] = learner.weights[j]
        learner.learn(self.white, error)
        for j in range(work.size - 1, -1, -1):
            change = (learner.weights[j] - self.before[j]) * self.inverse_roots[j]
            for i in range(j + 1, work.size):
                change -= self.columns[j, i] * work[i]
            work[j] = change
            self.weights[j] += change

    def absorb(self, regressor: Array) -> bool:
        """R ← (1 − rate) R + rate φφᵀ as a rank-one update of L and D, which also yields v."""
        work, rate, is_silent = self.work, self.rate, True
        for j in range(work.size):
            work[j] = regressor[j]
            is_silent &= regressor[j] == 0
        if is_silent:
            return False
        odds, share = rate / (1 - rate), 1.0  # share: how much of the sample is still unexplained
        for j in range(work.size):
            power = np.float64(regressor[j]) ** 2
            if power > 0:
                self.powers[j] += rate * (power - self.powers[j])
            residual, old = work[j], self.diagonal[j]
            if old == 0:
                old = FIRST_GUESS * max(power, residual**2)
                if old == 0:
                    self.white[j] = 0
                    continue
            old = max(old, self.floor * self.powers[j], 1e-250)
            new = old + odds * share * residual**2
            inverse = 1 / new
            self.diagonal[j] = (1 - rate) * new
            self.inverse_roots[j] = np.sqrt(inverse * (1 + odds))
            self.white[j] = share * residual * self.inverse_roots[j]
            pull = odds * share * residual * inverse
            share *= old * inverse
            for i in range(j + 1, work.size):
                work[i] -= residual * self.columns[j, i]
                self.columns[j, i] += pull * work[i]
        if rate > self.slowest:
            self.rate = rate / (1 + rate)
        return True

    def express_weights(self) -> None:
        """Give the rule θ in today's coordinates; in between, it sees its own changes add up."""
        for j in range(self.work.size):
            value = np.float64(self.weights[j])
            if abs(value) < self.learner.negligible:
                self.weights[j] = 0
            for i in range(j + 1, self.work.size):
                value += self.columns[j, i] * self.weights[i]
            self.learner.weights[j] = self.learner.anchor[j] = value * np.sqrt(self.diagonal[j])

    def restart(self) -> None:
        self.learner.restart()
        for j in range(self.work.size):
            self.weights[j] = 0
