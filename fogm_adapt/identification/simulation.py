"""Simulating an estimate over a record whose starting state was not measured."""

from typing import NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset, gram_matrix
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.kernels import all_pole
from fogm_adapt.models.arrays import Array


def from_best_state(data: Dataset, estimate: Estimate) -> tuple[Array, Array]:
    """The simulation from each segment's least-squares starting state.

    Also returns the pulse response, whose first na lags span every free response.
    """
    a, na, reach = estimate.a, estimate.orders.na, estimate.orders.reach
    x, pair = estimate.drive(data, data.u), np.zeros((2, len(data)))
    pulse, miss = pair
    if na:
        first = data.segments[:, 0] + reach + data.unusable
        used = first < data.segments[:, 1]
        pulse[first[used] - na] = 1
        all_pole(pulse, a, data.segments)
        all_pole(x, a, data.segments)
        np.subtract(data.y, x, out=miss)
        free = np.zeros((len(data.segments), na))
        gram_matrix(pair, [(0, range(na)), (1, range(1))], data.spans(reach), free)
        miss[:] = 0
        miss[first[used, None] + np.arange(-na, 0)] = free[used]
        all_pole(miss, a, data.segments)
        x += miss
    return x, pulse


class Start(NamedTuple):
    """Steady levels before each segment, as `LinearModel.simulate` assumes them."""

    inputs: str  # at "zero", their "first" sample, their "mean", or the estimate's "rest"
    settled: bool  # the output is in equilibrium with them; otherwise at its first sample

    def levels(self, data: Dataset, estimate: Estimate) -> tuple[Array, Array]:
        """The inputs, with shape (inputs, segments), and the output, with shape (segments,)."""
        first = data.segments[:, 0]
        u = data.u[:, first]
        if self.inputs == "rest" and estimate.rest is not None:
            u[:] = estimate.rest[:, None]
        elif self.inputs != "first":
            u[:] = data.zero[:, None] if self.inputs == "zero" else data.u.mean(1, keepdims=True)
        if self.settled:
            a, b, offset = estimate.steady()
            return u, (b @ u + offset) / a
        known = data.runs[:, 3]
        return u, data.y[known[np.searchsorted(known, first).clip(max=len(known) - 1)]]

    def simulate(self, data: Dataset, estimate: Estimate) -> Array:
        u, y = self.levels(data, estimate)
        a, b, _ = estimate.steady()
        x = estimate.drive(data, data.u - data.spread(u))
        x += data.spread(b @ u - a * y)
        all_pole(x, estimate.a, data.segments)
        return x + data.spread(y)


STARTS = [Start(u, settled) for settled in (True, False) for u in ("zero", "first", "mean")]


def best_start(data: Dataset, estimate: Estimate, among: list[Start] = STARTS) -> Start:
    """The start that simulates the record best; the earliest in the list if it hardly matters."""
    head = data.part(slice(0, 8192)) if len(data) > 8192 and data.known[:8192].any() else data
    misses = ((head.y - start.simulate(head, estimate))[head.fitted] for start in among)
    costs = np.nan_to_num([miss @ miss for miss in misses], nan=np.inf)
    return among[int(np.argmax(costs <= costs.min() * (1 + 4 / len(head))))]


def simulation_error(data: Dataset, estimate: Estimate, start: Start | None = None) -> Array:
    """Measured minus simulated output, held-out rows included; NaN where there is none.

    Without a `start`, it is the estimate's own: at rest, or the best state for the fitted rows.
    """
    if start is None and estimate.rest is not None:
        start = Start("rest", settled=True)
    error = np.full(len(data), np.nan)
    for rows, batch in data.batches():
        if start is not None and rows.start == 0:
            x, scored = start.simulate(batch, estimate), batch.known
            x[np.isnan(x)] = np.inf
        else:
            x = from_best_state(batch, estimate)[0]
            spans = batch.spans(estimate.orders.reach)
            # A segment that is held out whole has no rows to find its state from.
            segments = batch.segments[np.unique(spans[:, 2])]
            segments[:, 0] += estimate.orders.reach
            scored = batch.known & batch.mask(segments)
        np.subtract(batch.y, x, out=error[rows], where=scored)
    return error
