"""Small linear algebra on arrays whose rows are padded to whole vectors."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fogm_adapt.core.cache import inlined
from fogm_adapt.core.iteration import rolled, vectors
from fogm_adapt.core.simd import lanes, load, padded_zeros, splat, store, total
from fogm_adapt.core.state import Array


def padded_matrix(n_rows: int, n_columns: int, dtype: DTypeLike) -> Array:
    return np.tile(padded_zeros(n_columns, dtype), (n_rows, 1))


@inlined
def dot(padded: Any, other: Any, start: int) -> Any:
    """Σ padded[i] · other[start + i]. The zeros that pad the first hide what follows the second."""
    sums = splat(padded, 0)
    for i in vectors(padded):
        sums += load(padded, i) * load(other, start + i)
    return total(sums)


@inlined
def slide(line: Any, length: int, distance: int) -> None:
    """Move the first `length` elements up by `distance`. The line has a vector to spare above."""
    width = lanes(line)
    for i in range((length - 1) // width * width, -1, -width):
        store(line, i + distance, load(line, i))


@inlined
def combine_rows(matrix: Array, amounts: Array, out: Array) -> None:
    """out = Σⱼ conj(amounts[j]) · matrix[j]"""
    for i in vectors(out):
        even = odd = splat(matrix, 0)  # two sums that take turns, to hide the adder's latency
        at = i
        for j in rolled(0, len(matrix), 1):
            even, odd = odd, even + load(matrix, at) * amounts[j].conjugate()
            at += out.size
        store(out, i, even + odd)


@inlined
def subtract_outer(matrix: Array, down: Array, across: Array, share: Any, growth: Any) -> None:
    """matrix[j, i] ← growth · (matrix[j, i] − share · conj(down[j]) · across[i])

    The two vectors are multiplied first, so a real matrix and its transpose round alike.
    """
    for i in vectors(across):
        part, at = load(across, i), i
        for j in rolled(0, len(matrix), 1):
            outer = part * down[j].conjugate()
            store(matrix, at, growth * (load(matrix, at) - share * outer))
            at += across.size
