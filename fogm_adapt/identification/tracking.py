"""One pass of a streaming rule over a record."""

import itertools
from typing import NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.kernels import Indices
from fogm_adapt.models.arrays import Array
from fogm_adapt.rules import Rule
from fogm_adapt.structures.arx import ARXIdentifier

_HISTORY_ROWS = 100_000
_CHUNK = 1 << 14


class Pass(NamedTuple):
    estimate: Estimate  # after the last row
    early: Estimate  # after the rows before `split`
    split: int
    error: Array  # before each update; NaN where there was none
    rows: Indices  # the rows at which `thetas` were kept
    thetas: Array


def shared_lags(orders: Orders) -> Orders:
    """The streaming identifier gives every input the same lags."""
    lags, n_inputs = orders.input_lags(), len(orders.nb)
    first, stop = min(x.start for x in lags), max(x.stop for x in lags)
    return Orders(orders.na, (stop - first,) * n_inputs, (first,) * n_inputs)


def track(data: Dataset, orders: Orders, rule: Rule) -> Pass:
    orders = shared_lags(orders)
    na, nb, nk, n_inputs = orders.na, orders.nb[0], orders.nk[0], data.n_inputs
    identifier = ARXIdentifier(na, nb, nk, rule=rule, n_inputs=n_inputs, offset=data.has_offset)
    # Its weights go lag by lag; ours go input by input.
    order = np.arange(orders.size + data.has_offset)
    order[na : orders.size] = na + np.arange(nb * n_inputs).reshape(nb, n_inputs).T.ravel()

    def estimate() -> Estimate:
        return Estimate("arx", orders, np.array(identifier.weights, float)[order])

    spans = data.spans(0)
    split = int(np.searchsorted(np.cumsum(data.known), 2 * data.known.sum() // 3))
    stride, error = -(-len(data) // _HISTORY_ROWS), np.full(len(data), np.nan)
    early, rows = estimate(), []
    thetas: list[Array] = []

    def run(piece: slice, every: int) -> None:
        out = identifier.process(data.u[:, piece].T, data.y[piece], history=every)
        error[piece] = out.error
        thetas.append(np.asarray(out.weights)[:, order])

    for start, stop in spans[:, :2]:
        identifier.restart_signals()
        cuts = sorted({*range(start, stop, _CHUNK), min(max(split, start), stop), stop})
        for part in itertools.starmap(slice, itertools.pairwise(cuts)):
            kept = part.start + -part.start % stride  # the first row whose weights are kept
            run(slice(part.start, min(kept + 1, part.stop)), every=kept + 1 - part.start)
            run(slice(kept + 1, part.stop), every=stride)
            rows.append(np.arange(kept, part.stop, stride))
            if part.stop <= split:
                early = estimate()
    error[~data.mask(data.spans(0, orders.reach))] = np.nan
    return Pass(estimate(), early, split, error, np.concatenate(rows), np.concatenate(thetas))
