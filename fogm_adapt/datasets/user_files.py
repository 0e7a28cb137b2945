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


def audio_scene(
    noisy: Path, reference: Path, wanted: Path | None = None, delay: int = 0, **settings: Any
) -> Scene:
    """A scene from a mono recording and a reference, which is brought to its rate and length.

    `wanted` is the recording without its interference. `delay` is the number of samples by which
    the recording lags the reference. `settings` go to `measured_scene`.
    """
    d, rate = _read(noisy, mono=True)
    x, reference_rate = _read(reference)
    if x.shape == d.shape and np.array_equal(x, d):
        raise InputError(
            f"{reference} is the same signal as {noisy}; a reference is the noise alone"
        )
    if reference_rate != rate:
        whole_number(f"the length of {reference}", len(x) * rate // reference_rate, 1, MAX_SAMPLES)
        x = soxr.resample(x, reference_rate, rate)
    delay = whole_number("delay", delay, -len(x), len(d))
    x = np.pad(x, ((max(delay, 0), len(d)), (0, 0)))[max(-delay, 0) :][: len(d)]
    noiseless = None
    if wanted is not None:
        signal, wanted_rate = _read(wanted, mono=True)
        if (wanted_rate, signal.shape) != (rate, d.shape):
            raise InputError(f"{wanted} must have the sample rate and the length of {noisy}")
        noiseless = d - signal
    return measured_scene(x, d, noiseless, name=noisy.name, sample_rate=rate, **settings)


def _read(path: Path, mono: bool = False) -> tuple[Signal, int]:
    with open_audio(path) as file:
        if mono and file.channels > 1:
            raise InputError(
                f"{path} has {file.channels} channels; compare takes one as its target"
            )
        whole_number(f"the length of {path}", file.frames, 0, MAX_SAMPLES)
        return np.concatenate(list(file.stream())), file.samplerate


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
    settings.setdefault("structure", "fir" if "n_taps" in settings else "arx")
    return measured_scene(log.u, log.y, name=path.name, **settings)
