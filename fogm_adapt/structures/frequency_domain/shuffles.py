"""The two rearrangements of vector lanes that the FFT needs."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from fogm_adapt.core.simd import shuffle


def _rearrangement(order: Callable[[int], list[int]]) -> Any:
    """A compiled function that lays two vectors end to end, reorders, and returns both halves."""

    @intrinsic
    def rearrange(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            picks = order(first.count)
            halves = picks[: first.count], picks[first.count :]
            vectors = [shuffle(builder, args[0], half, args[1]) for half in halves]
            return context.make_tuple(builder, signature.return_type, vectors)

        return types.UniTuple(first, 2)(first, second), generate

    return rearrange


interleave = _rearrangement(lambda n: [i + half for i in range(n) for half in (0, n)])
deinterleave = _rearrangement(lambda n: [*range(0, 2 * n, 2), *range(1, 2 * n, 2)])
