"""FOGM made for streams."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fogm_adapt.core.simd import (
    lanes,
    load,
    maximum,
    padded_zeros,
    select,
    splat,
    sqrt,
    squared,
    store,
    total,
)
from fogm_adapt.core.state import Array
from fogm_adapt.rules.base import Rule, RuleState
from fogm_adapt.rules.classic import ClassicFOGM
from fogm_adapt.rules.law import switching_gain
from fogm_adapt.rules.level import Level

P = dict(
    cn=1.27,
    tau=45.0,
    beta=0.6,
    mem=30.0,
    mem0=16.0,
    pool=0.9,
    thr=1.6,
    thrn=3.7,
    a=0.3,
    b=0.01,
    b2=0.3,
    over=0.3,
    q0=1e-7,
    prop=0.55,
    eps=0.1,
    head=2.0,
    h0=2.0,
    prior=3.2,
    pfloor=0.7,
    drain=0.3,
    delta=100.0,
    cap=10.0,
)


@dataclass(frozen=True)
class FOGM(Rule):
    orders: tuple[float, float] = (0.25, 1.25)
    step_size: float = 1.0
    per_tap: bool = True

    prefers_whitening: ClassVar[bool] = True
    can_diverge: ClassVar[bool] = False
    classic = ClassicFOGM

    def start(self, n_weights: int, dtype: Any, period: int) -> Any:
        return FOGMState(self, n_weights, dtype, period)


class FOGMState(RuleState):
    def __init__(self, rule: FOGM, n_weights: int, dtype: np.dtype[Any], period: int) -> None:
        real = np.finfo(dtype).dtype.type
        for k, v in P.items():
            setattr(self, k, real(v))
        self.size, self.period, self.per_tap = n_weights, period, int(rule.per_tap)
        self.far, self.near = map(float, rule.orders)
        self.step_size = float(rule.step_size)
        self.tiny = np.finfo(dtype).tiny ** 0.7
        self.smoothing = real(1 / P["tau"])
        self.gains, self.travel = (padded_zeros(n_weights, dtype) for _ in range(2))
        self.gains[:n_weights] = 1
        self.level = Level(np.dtype(float), 16_000 / period)
        self.error_power, self.caution, self.floor = real(0), real(0), self.tiny
        self.shares, self.jitter, self.energies = real(0), real(0), real(0)
        self.head_start, self.spread, self.share = 1.0, 0.0, 1.0

    def update(self, weights: Array, regressor: Array, error: Any, energy: Any) -> Any:
        past = self.error_power - self.smoothing * self.error_power + self.tiny
        self.error_power = past + self.smoothing * squared(error)
        expected = energy + self.floor + self.caution * past
        expected += self.caution * self.smoothing * squared(error)
        factor = error / expected
        if not energy > 0:
            return energy * error
        self.shares += energy / expected
        self.jitter += (factor * energy * factor.conjugate()).real
        self.energies += energy
        return factor

    def refresh(self, weights: Array, change: Array) -> None:
        if self.energies == 0:
            return
        size, gains, travel = self.size, self.gains, self.travel
        lengths = self.period / size
        energy = self.energies / self.period
        self.level.follow(energy)
        unit = self.error_power / (energy + self.eps * self.level.mean)
        self.share = self.shares / self.period
        keep = 1 / (
            1 + self.period / (self.mem * size + self.mem0) + self.drain * self.share * lengths
        )
        self.spread = keep * keep * self.spread + 1
        scale = 1 / sqrt(self.jitter / size + 1e-300)
        travels = sizes = splat(gains, 0).real
        for i in range(0, gains.size, lanes(gains)):
            moved = keep * load(travel, i) + load(change, i) * (
                scale / (load(gains, i).real + self.tiny)
            )
            store(travel, i, moved)
            travels += squared(moved)
            sizes += squared(load(weights, i))
        pooled, mean_size = total(travels) / size, total(sizes) / size + 1e-300
        threshold = 1 / ((self.thr + self.thrn / np.sqrt(size)) * self.spread)
        self.head_start /= 1 + lengths / self.head * min(1.0, energy / self.level.mean)
        if self.head_start < 1e-12:
            self.head_start = 0
        # in units of `unit`
        now = self.cn / (self.caution * unit) if self.caution > 0 else 0.0
        now = min(now, self.cap)
        relative = 1 / max(mean_size, self.tiny)
        fit = min(mean_size / unit, 1e20)
        sums = splat(gains, 0).real
        for i in range(0, gains.size, lanes(gains)):
            gain = load(gains, i).real
            z = sqrt(
                (1 - self.pool) * threshold * squared(load(travel, i))
                + self.pool * threshold * pooled
            )
            excess = switching_gain(z, self.far, self.near, np.float64(self.delta)) - 1
            own = squared(load(weights, i)) * relative
            variance = now * gain / (1 + self.beta * self.share * lengths * gain)
            wake = (
                self.q0
                + self.b * select(z >= 1, excess, 0)
                + self.b2 * maximum(excess - self.over, 0)
            )
            variance *= maximum(1 + lengths * self.a * excess, 0.1)
            variance += lengths * self.step_size * wake * (1 - self.prop + self.prop * own)
            variance = maximum(variance, self.h0 * self.head_start + 1e-12)
            prior = (
                self.prior * fit * (own + self.pfloor) + 100 * self.head_start + 1e-12
            ) / lengths
            variance = select(gain > 0, variance / (1 + variance / prior), 0)
            store(gains, i, variance)
            sums += variance
        mean = total(sums) / size
        for i in range(0, gains.size, lanes(gains)):
            variance = load(gains, i).real
            store(
                gains,
                i,
                variance * (1 / mean)
                if self.per_tap
                else select(variance > 0, splat(gains, 1).real, 0),
            )
        self.caution = self.cn / (mean * unit)
        self.floor = self.head_start * self.eps * self.level.mean + self.tiny
        self.shares = self.jitter = self.energies = 0

    def restart(self) -> None:
        for i in range(self.size):
            self.gains[i], self.travel[i] = 1, 0
        self.head_start, self.spread, self.share = 1.0, 0.0, 1.0
        self.error_power = self.caution = self.shares = self.jitter = self.energies = 0

    def step_sizes(self) -> Array:
        return self.share * self.gains
