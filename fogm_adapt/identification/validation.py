"""Holding rows out, so that a model is scored on rows that it was not fitted to."""

from collections.abc import Iterator

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Mask, Orders
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.fitting import fit_afresh
from fogm_adapt.identification.simulation import Start, best_start, simulation_error
from fogm_adapt.models.arrays import Array

N_FOLDS = 3


def activity(data: Dataset, index: int) -> Array:
    """The squared change of an input at each sample."""
    change = np.diff(data.u[index], prepend=0.0)
    change[data.segments[:, 0]] = change[data.segments[:-1, 1]] = 0
    change[: data.segments[0, 0]] = change[data.segments[-1, 1] :] = 0
    return np.square(change, out=change)


def excerpt(data: Dataset, size: int) -> tuple[Dataset, list[slice]]:
    """At most `size` rows, from where each input moves most, and where they came from."""
    if len(data) <= size:
        return data, [slice(0, len(data))]
    cuts = np.arange(0, len(data), size // 256)
    width, chosen = 256 // data.n_inputs, np.zeros(len(cuts) + 1, bool)
    for index in range(data.n_inputs):
        change = activity(data, index)
        change *= data.known
        moves = np.convolve(np.add.reduceat(change, cuts), np.ones(width), "valid")
        busy = np.flatnonzero(moves >= 0.8 * moves.max())
        first = busy[len(busy) // 2]  # which centres a lone step
        chosen[first : first + width] = True
    bounds = np.append(cuts, len(data))[np.flatnonzero(np.diff(chosen, prepend=False))]
    rows = [slice(start, stop) for start, stop in bounds.reshape(-1, 2)]
    return Dataset.joined([data.part(x) for x in rows]), rows


class Folds:
    """Three sets of rows that are held out in turn.

    Each is two sixths of the record. Where one would hold all the input's movement, as in a single
    step test, or the record is in short pieces, each is every third row or short run of rows.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.in_pieces = data.in_pieces
        sixths = np.arange(2 * N_FOLDS) * len(data) // (2 * N_FOLDS)
        amounts = [*(activity(data, k) for k in range(data.n_inputs)), data.known.astype(float)]
        shares = [np.add.reduceat(x, sixths).reshape(2, N_FOLDS).sum(axis=0) for x in amounts]
        self.in_sixths = not self.in_pieces and all(x.max() < 0.9 * x.sum() for x in shares)
        runs = 6 if self.in_sixths else len(data) if self.in_pieces else min(len(data), 1000)
        fold = np.arange(len(data)) * runs // len(data) % N_FOLDS
        self.head = np.zeros(len(data), bool)  # the first twelfth of each segment
        for start, stop in data.segments if self.in_sixths else ():
            self.head[start : start + (stop - start) // 12] = True
        self._folds = [(fold == k, data.holding_out(fold == k)) for k in range(N_FOLDS)]

    def refits(self, estimate: Estimate) -> Iterator[tuple[Mask, Dataset, Estimate]]:
        """For each fold: its rows, the record without them, and such a model fitted to that."""
        for rows, others in self._folds:
            yield rows, others, fit_afresh(others, estimate)

    def start(self, estimate: Estimate) -> Start | None:
        """A steady start, as users simulate: a fitted state would let slow poles soak up drift.

        Short pieces are mostly transient, though, so each has its state fitted to its own rows.
        """
        return None if self.in_pieces else best_start(self.data, estimate)

    def scored(self, orders: Orders) -> Mask:
        """The rows that count. Those at the head of a short piece go to finding its state."""
        return self.data.mask(self.data.spans((orders.reach + 2 * orders.na) * self.in_pieces))

    def miss(self, data: Dataset, estimate: Estimate, start: Start | None) -> Array:
        """The simulation's error, with NaN where it does not count."""
        error = simulation_error(data, estimate, start)
        if self.in_pieces:
            error[~self.scored(estimate.orders)] = np.nan
        return error
