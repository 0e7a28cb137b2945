"""The callback's work, with no sound card."""

import tracemalloc

import numpy as np
import pytest

from fogm_adapt import InputError
from fogm_adapt.live.canceller import Canceller

RATE, BLOCK = 8000, 100


@pytest.fixture
def blocks():
    """Channel 2 is channel 0, delayed and halved, plus a quiet tone."""
    inputs = 0.1 * np.random.default_rng(0).standard_normal((2 * RATE, 3))
    inputs[:, 2] = 0.5 * np.roll(inputs[:, 0], 7) + 1e-3 * np.sin(np.arange(2 * RATE))
    return inputs.astype(np.float32).reshape(-1, BLOCK, 3)


@pytest.mark.parametrize("n_taps", [32, None])
def test_it_plays_and_keeps_the_cleaned_signal(blocks, n_taps):
    canceller = Canceller(2, [0], RATE, BLOCK, n_taps)
    played = np.full((len(blocks), BLOCK, 2), np.nan, np.float32)
    for index, block in enumerate(blocks):
        canceller.callback(block, played[index], dropped=index in (3, 9))
        if index == 139:
            earlier = canceller.totals
    recent = canceller.totals.since(earlier)
    assert recent.level_db(recent.reference) == pytest.approx(-20, abs=0.5)
    assert recent.level_db(recent.primary) == pytest.approx(-26, abs=0.5)
    assert 30 < recent.removed_db < 37.5  # the tone is 37 dB down
    assert canceller.totals.dropouts == 2
    np.testing.assert_array_equal(played[..., 0], played[..., 1])
    np.testing.assert_array_equal(canceller.collect(), played[..., 0].ravel())
    assert canceller.collect().size == canceller.unrecorded == 0


@pytest.mark.parametrize("n_taps", [32, None])
def test_bad_and_loud_samples_never_reach_the_loudspeaker(blocks, n_taps):
    blocks[20, 5, 0], blocks[30, 5, 2], blocks[40, 5, 2] = np.nan, np.inf, 5
    canceller = Canceller(2, [0], RATE, BLOCK, n_taps)
    played = np.empty((len(blocks), BLOCK, 1), np.float32)
    for block, out in zip(blocks, played, strict=True):
        canceller.callback(block, out, False)
    assert abs(played).max() == 1 and canceller.filter.skipped == 2
    assert np.isfinite(canceller.totals).all()


def test_a_reader_that_falls_behind_is_told_how_much_it_lost(blocks):
    canceller = Canceller(2, [0], RATE, BLOCK, 32)
    played = np.empty((6 * len(blocks), BLOCK, 1), np.float32)
    for index, out in enumerate(played):
        canceller.callback(blocks[index % len(blocks)], out, False)
    np.testing.assert_array_equal(canceller.collect(), played.ravel()[2 * RATE :])
    assert canceller.unrecorded == 2 * RATE


def test_the_callback_makes_no_buffers():
    canceller = Canceller(0, [1], 48_000, 8192, 32)
    block = np.random.default_rng(0).uniform(-1, 1, (8192, 2)).astype(np.float32)
    out = np.empty_like(block)
    canceller.callback(block, out, False)
    tracemalloc.start()
    for _ in range(100):
        canceller.callback(block, out, False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8192


def test_a_channel_cannot_cancel_itself():
    with pytest.raises(InputError, match="different channels"):
        Canceller(1, [1], RATE, BLOCK)
