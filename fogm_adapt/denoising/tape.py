"""Windows on a signal that arrives in blocks, so that memory does not grow with its length."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from fogm_adapt.errors import InputError

LARGEST_SAMPLE = 1e30


class Tape:
    """Holds the blocks from the last `forget` to the furthest read. Past its ends it is zero."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._coming = iter(blocks)
        self._held: deque[tuple[int, np.ndarray]] = deque()
        self._end = 0

    def reach(self, stop: int) -> int:
        """Read up to `stop`, and return it, or the signal's length if that is less."""
        while self._end < stop and (block := next(self._coming, None)) is not None:
            self._held.append((self._end, block))
            self._end += len(block)
        return min(stop, self._end)

    def read(self, start: int, stop: int, channel: int) -> np.ndarray:
        self.reach(stop)
        window = np.zeros(stop - start)
        for at, block in self._held:
            first, last = max(start, at), min(stop, at + len(block))
            if first < last:
                window[first - start : last - start] = block[first - at : last - at, channel]
        return window

    def forget(self, before: int) -> None:
        while self._held and self._held[0][0] + len(self._held[0][1]) <= before:
            self._held.popleft()


@dataclass(frozen=True)
class Track:
    """One channel of a tape."""

    tape: Tape
    channel: int

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.tape.read(start, stop, self.channel)


def checked(blocks: Iterable[np.ndarray], name: str, used: Sequence[int]) -> Iterator[np.ndarray]:
    """Pass blocks on, but refuse the first unusable sample of the channels in use by its place."""
    position = 0
    for block in blocks:
        bad = ~(np.abs(block[:, used], dtype=float) <= LARGEST_SAMPLE)
        if bad.any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{name} holds {block[row, used[column]]:g} at sample {position + row:,} of "
                f"channel {used[column]}; samples must be finite and within ±{LARGEST_SAMPLE:g}"
            )
        position += len(block)
        yield block


def resampled(
    blocks: Iterable[np.ndarray], channels: int, rate: float, new_rate: float
) -> Iterator[np.ndarray]:
    """The blocks at another sample rate, with no shift in time."""
    stream = soxr.ResampleStream(rate, new_rate, channels, dtype="float64", quality="VHQ")
    step = max(1, int(2**16 * min(1, rate / new_rate)))
    for block in blocks:
        for start in range(0, len(block), step):
            yield stream.resample_chunk(np.ascontiguousarray(block[start : start + step], float))
    yield stream.resample_chunk(np.zeros((0, channels)), last=True)
