"""Between the user's units and signals of about unit size."""

from typing import NamedTuple

import numpy as np

from fogm_adapt.errors import InputError
from fogm_adapt.identification.dataset import Dataset, Mask, edges
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.kernels import Indices
from fogm_adapt.identification.records import Records
from fogm_adapt.models.arrays import Array


class Scaling(NamedTuple):
    """user = level + size × scaled, for each input and then the output."""

    level: Array
    size: Array

    def inputs(self, scaled: Array) -> Array:
        return self.level[:-1] + self.size[:-1] * scaled

    def output(self, scaled: Array) -> Array:
        return self.level[-1] + self.size[-1] * scaled

    def factors(self, estimate: Estimate) -> Array:
        """What takes each coefficient of a and b to the user's units."""
        na, nb, _ = estimate.orders
        return np.repeat([1, *self.size[-1] / self.size[:-1]], [na, *nb])

    def polynomials(self, estimate: Estimate) -> tuple[Array, Array, float]:
        """a, b and the offset, in the user's units."""
        a, b, offset = estimate.orders.polynomials(estimate.theta)
        b *= self.size[-1] / self.size[:-1]
        offset = offset * self.size[-1] + a.sum() * self.level[-1] - b.sum(axis=0) @ self.level[:-1]
        return a, b, float(offset) if abs(offset) > 1e-12 * self.size[-1] else 0.0


def scaled(records: Records, output: int, offset: bool) -> tuple[Dataset, Scaling]:
    """A copy of the inputs and one output, with zero mean if there is an offset, and unit r.m.s."""
    length, n_inputs = records.u.shape
    signals = np.empty((n_inputs + offset + 1, length))
    signals[n_inputs:-1] = 1
    names = [f"the input {name!r}" for name in records.input_names]
    names.append(f"the output {records.output_names[output]!r}")
    sources, rows = [*records.u.T, records.y[:, output]], [*signals[:n_inputs], signals[-1]]
    measures = [_standardise(*x, offset) for x in zip(names, sources, rows, strict=True)]
    level, size, present = zip(*measures, strict=True)
    scaling = Scaling(np.array(level), np.array(size))
    driven = np.ones(length, bool)
    for mask in present[:-1]:
        if mask is not None:
            driven &= mask
    known = driven if present[-1] is None else driven & present[-1]
    zero = -scaling.level[:-1] / scaling.size[:-1]
    return Dataset(signals, zero, _segments(driven, records.breaks), known, known), scaling


def _standardise(
    name: str, source: Array, into: Array, centre: bool
) -> tuple[float, float, Mask | None]:
    """Fill `into`; return the level, the size and, if any cell is missing, which are there."""
    values, present = source, None
    with np.errstate(all="ignore"):
        total = source.sum()
        if not np.isfinite(total):
            present = np.isfinite(source)
            values = source[present]
            total = values.sum()
        if not len(values):
            raise InputError(f"{name} holds no numbers")
        level = total / len(values) if centre else 0.0
        np.subtract(source, level, out=into)
        if present is not None:
            into[~present] = 0
        size = np.sqrt(np.einsum("i,i", into, into) / len(values))
    if values[0] == values[len(values) // 2] == values[-1] and values.min() == values.max():
        advice = "does not excite the model; for a step test, keep the rows before the step"
        raise InputError(
            f"{name} is constant, so it {advice if 'input' in name[:9] else 'shows no response'}"
        )
    if not 1e-150 < size < 1e150:
        raise InputError(f"{name} has values too large or too small to compute with")
    into *= 1 / size
    return level, size, present


def _segments(driven: Mask, breaks: Indices) -> Indices:
    cuts = np.unique(np.concatenate([breaks, edges(driven), [len(driven)]]))
    return np.column_stack([cuts[:-1], cuts[1:]])[driven[cuts[:-1]]]
