"""Scenes from the user's sound files and tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from fogm_adapt.datasets.scene import Scene, Signal
from fogm_adapt.datasets.signals import MAX_SAMPLES, measured_scene
from fogm_adapt.errors import InputError, whole_number
from fogm_adapt.files.audio import open_audio
from fogm_adapt.files.tables import read_table
from fogm_adapt.files.tables.log import plant_log
from fogm_adapt.files.timing import find_timing, runs_backwards


def audio_scene(
    noisy: Path,
    reference: Path | None = None,
    wanted: Path | None = None,
    *,
    channel: int | None = None,
    reference_channels: Sequence[int] = (),
    delay: int = 0,
    **settings: Any,
) -> Scene:
    """A scene from one channel of a recording, and a reference brought to its rate and length.

    Channels count from 0; without a `reference` file, `reference_channels` are the recording's.
    `wanted` is the recording without its interference. `delay` is the number of samples by which
    the recording lags the reference. `settings` go to `measured_scene`.
    """
    if reference is None and not reference_channels:
        raise InputError(f"{noisy} needs a --reference or a --reference-channel: the noise alone")
    d, rate = _read(noisy, () if channel is None else [channel])
    if d.shape[1] > 1:
        raise InputError(f"{noisy} has {d.shape[1]} channels; choose one with --channel, from 0")
    x, reference_rate = _read(reference or noisy, reference_channels)
    if len(x) == len(d) and (x == d).all(axis=0).any():
        raise InputError(f"the reference is the same signal as {noisy}; it must be the noise alone")
    if reference_rate != rate:
        whole_number(f"the length of {reference}", len(x) * rate // reference_rate, 1, MAX_SAMPLES)
        x = soxr.resample(x, reference_rate, rate)
    delay = whole_number("delay", delay, -len(x), len(d))
    x = np.pad(x, ((max(delay, 0), len(d)), (0, 0)))[max(-delay, 0) :][: len(d)]
    noiseless = None
    if wanted is not None:
        signal, wanted_rate = _read(wanted, ())
        if (wanted_rate, signal.shape) != (rate, d.shape):
            raise InputError(f"{wanted} must be mono, with the rate and the length of {noisy}")
        noiseless = d - signal
    return measured_scene(x, d, noiseless, name=noisy.name, sample_rate=rate, **settings)


def _read(path: Path, channels: Sequence[int]) -> tuple[Signal, int]:
    """Those channels of a sound file, or all if none are named."""
    with open_audio(path) as file:
        whole_number(f"the length of {path}", file.frames, 0, MAX_SAMPLES)
        chosen = [whole_number(f"a channel of {path}", n, 0, file.channels - 1) for n in channels]
        blocks = [block[:, chosen] if chosen else block for block in file.stream()]
        return np.concatenate(blocks), file.samplerate


def table_scene(
    path: Path,
    inputs: Sequence[str],
    output: str | None,
    decimal: str | None = None,
    **settings: Any,
) -> Scene:
    """A scene from columns of a table, by name or by number from 1; ARX unless taps are given."""
    log = plant_log(read_table(path, decimal), inputs, [output] if output else [], None)
    for name, column in (*log.u.items(), *log.y.items()):
        if missing := column.isna().sum():
            raise InputError(f"{path}: the column {name!r} has {missing} missing value(s)")
    rows = slice(None)
    if log.time is not None:
        rows = slice(None, None, -1 if runs_backwards(log.time) else 1)
        if (gaps := find_timing(log.time[rows]).breaks).size:
            raise InputError(
                f"{path}: its time has {gaps.size} gap(s); compare needs one unbroken run"
            )
    settings.setdefault("structure", "fir" if "n_taps" in settings else "arx")
    return measured_scene(log.u[rows], log.y[rows], name=path.name, **settings)
