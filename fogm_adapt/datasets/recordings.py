"""Real sounds as arrays at one sample rate."""

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import resample_poly

from fogm_adapt.datasets.download import BUNDLED, fetch

SAMPLE_RATE = 16_000


def read_recording(name: str, sample_rate: int = SAMPLE_RATE) -> NDArray[np.float64]:
    """A registered sound file at `sample_rate`, of shape (n,) or (n, channels)."""
    sound, recorded_rate = soundfile.read(fetch(name))
    return resample_poly(sound, sample_rate, recorded_rate)


def excerpt(
    name: str, start_s: float, length_s: float, sample_rate: int = SAMPLE_RATE
) -> NDArray[np.float64]:
    """Part of a registered sound file at unit power. Past its end, the file starts again."""
    samples = round(start_s * sample_rate) + np.arange(round(length_s * sample_rate))
    part = read_recording(name, sample_rate).take(samples, axis=0, mode="wrap")
    return part / part.std()


def demo_speech() -> NDArray[np.float64]:
    """Ten seconds of LibriVox speech at 16 kHz, which ship with the package."""
    return soundfile.read(BUNDLED / "demo-speech.flac")[0]
