"""One output and its inputs, scaled for fitting, and which rows a fit may use."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogm_adapt.identification.kernels import Indices, add_fir, lagged_gram
from fogm_adapt.models.arrays import Array

Mask = NDArray[np.bool_]

# Fits work through a record in batches of about this many rows, which bounds their memory.
BATCH_ROWS = 1 << 17


class Orders(NamedTuple):
    """The shape of a model. Its parameters are a1 … a_na, each input's b, then any offset."""

    na: int
    nb: tuple[int, ...]
    nk: tuple[int, ...]

    @property
    def size(self) -> int:
        return self.na + sum(self.nb)

    @property
    def reach(self) -> int:
        """How far back the equation looks."""
        return max(self.na, *(nk + nb - 1 for nb, nk in zip(self.nb, self.nk, strict=True)))

    def input_lags(self) -> list[range]:
        return [range(nk, nk + nb) for nb, nk in zip(self.nb, self.nk, strict=True)]

    def polynomials(self, theta: Array) -> tuple[Array, Array, float]:
        """a, b with shape (lags, inputs), and the offset."""
        lags, taken = self.input_lags(), self.na
        b = np.zeros((max(x.stop for x in lags), len(lags)))
        for column, x in enumerate(lags):
            b[x.start : x.stop, column] = theta[taken : taken + len(x)]
            taken += len(x)
        return np.concatenate([[1.0], theta[: self.na]]), b, float(theta[taken:].sum())


@dataclass(frozen=True)
class Dataset:
    """Signals with zeros in their holes. A segment is a stretch with no gap in time or input."""

    signals: Array  # rows: the inputs, then ones if there is an offset, then the output
    zero: Array  # each input's value where the user's is 0
    segments: Indices  # (start, stop) of each
    known: Mask  # where there is an output
    fitted: Mask  # the known rows whose errors count; the others are held out
    unusable: int = 0  # samples at the start of each segment, and of each run of known output

    def __len__(self) -> int:
        return len(self.known)

    @property
    def n_inputs(self) -> int:
        return len(self.zero)

    @property
    def u(self) -> Array:
        return self.signals[: self.n_inputs]

    @property
    def y(self) -> Array:
        return self.signals[-1]

    @property
    def has_offset(self) -> bool:
        return len(self.signals) > self.n_inputs + 1

    @property
    def in_pieces(self) -> bool:
        """Whether gaps cut the record into many short segments."""
        return len(self.segments) > max(3, len(self) / 300)

    @cached_property
    def runs(self) -> Indices:
        """(start, stop, segment, where its known output began) of each stretch of fitted rows."""
        if len(self.segments) == 1 and self.fitted.all():
            return np.array([[0, len(self), 0, 0]])
        breaks = np.union1d(edges(self.known), self.segments)
        cuts = np.union1d(breaks, edges(self.fitted))
        start, stop = cuts[:-1], cuts[1:]
        segment = np.searchsorted(self.segments[:, 0], start, "right") - 1
        since = breaks[np.searchsorted(breaks, start, "right") - 1]
        return np.column_stack([start, stop, segment, since])[self.fitted[start]]

    def spans(self, reach: int, output_reach: int = 0) -> Indices:
        """The fitted rows whose past inputs and past outputs lie in no gap."""
        spans = self.runs.copy()
        first = np.maximum(self.segments[spans[:, 2], 0] + reach, spans[:, 3] + output_reach)
        spans[:, 0] = np.maximum(spans[:, 0], first + self.unusable)
        return spans[spans[:, 0] < spans[:, 1]]

    def mask(self, spans: Indices) -> Mask:
        change = np.zeros(len(self) + 1, np.int8)
        change[spans[:, 0]] += 1
        change[spans[:, 1]] -= 1
        return np.cumsum(change[:-1], dtype=np.int8).view(bool)

    def spread(self, levels: Array) -> Array:
        """Each segment's level at each of its rows, in a shape that broadcasts against them."""
        if len(self.segments) == 1:
            return levels
        lengths = np.diff(self.segments[1:, 0], prepend=0, append=len(self))
        return np.repeat(levels, lengths, axis=-1)

    def holding_out(self, rows: Mask) -> "Dataset":
        return replace(self, fitted=self.fitted & ~rows)

    def fir(self, polynomial: Array, signal: Array) -> Array:
        total = np.zeros(len(signal))
        add_fir(total, signal, polynomial, self.segments)
        return total

    def filtered(self, polynomial: Array) -> "Dataset":
        """Every signal through the same FIR filter, which leaves the plant as it is."""
        if len(polynomial) == 1:
            return self
        signals = np.array([self.fir(polynomial, signal) for signal in self.signals])
        return replace(self, signals=signals, unusable=self.unusable + len(polynomial) - 1)

    def part(self, rows: slice) -> "Dataset":
        """A stretch of the record. The cut starts a new segment."""
        segments = np.clip(self.segments, rows.start, rows.stop) - rows.start
        segments = segments[segments[:, 0] < segments[:, 1]]
        signals = np.ascontiguousarray(self.signals[:, rows])
        return Dataset(signals, self.zero, segments, self.known[rows], self.fitted[rows])

    @staticmethod
    def joined(parts: Sequence["Dataset"]) -> "Dataset":
        """The parts end to end, with a gap between them."""
        starts = np.cumsum([0, *map(len, parts)])
        known = np.concatenate([part.known for part in parts])
        segments = np.vstack([x.segments + start for x, start in zip(parts, starts, strict=False)])
        return Dataset(np.hstack([x.signals for x in parts]), parts[0].zero, segments, known, known)

    def batches(self, overlap: int = 0) -> Iterator[tuple[slice, "Dataset"]]:
        """The record in parts of bounded size, each with the rows it covers."""
        if len(self) <= BATCH_ROWS:
            yield slice(0, len(self)), self
            return
        cuts = np.linspace(0, len(self), -(-len(self) // BATCH_ROWS) + 1).astype(int)
        for start, stop in itertools.pairwise(cuts):
            rows = slice(max(start - overlap, 0), stop)
            if self.known[rows].any():
                yield rows, self.part(rows)

    def input_columns(self, orders: Orders) -> list[range]:
        """The lags of each signal that drives the output."""
        return orders.input_lags() + [range(1)] * self.has_offset


def edges(mask: Mask) -> Indices:
    return np.flatnonzero(mask[1:] != mask[:-1]) + 1


def count(spans: Indices) -> int:
    return int((spans[:, 1] - spans[:, 0]).sum())


def gram_matrix(
    signals: Array, blocks: Sequence[tuple[int, range]], spans: Indices, free: Array | None = None
) -> Array:
    """XᵀX for columns that are each block's signal at each of its lags; see `lagged_gram`."""
    columns = np.array([(row, lag) for row, lags in blocks for lag in lags], np.int64)
    free = np.empty((0, 0)) if free is None else free
    n_free, upper = free.shape[1], np.zeros((len(columns), len(columns)))
    lagged_gram(signals, columns, spans, n_free, upper, free)
    gram = upper + upper.T
    np.fill_diagonal(gram, upper.diagonal())
    return gram[n_free:, n_free:]
