"""Real speech and noise heard through rooms, with the clean signal known."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.signal import fftconvolve, resample_poly

from fogm_adapt.datasets.recordings import SAMPLE_RATE, excerpt, read_recording
from fogm_adapt.datasets.scene import Scene, Signal

LENGTH_S = 12
ROOM_S = 0.2375  # what a filter of 256 ms can hold, with some to spare
FRAME_S = 0.256
LEVEL = 0.03
HISS = 0.01  # relative to the interference
FAR, NEAR = "speech/3436-172162-0000.hq.ogg", "speech/p286_011.wav"


def simulated_room(
    rng: np.random.Generator,
    t60_s: float,
    delay_s: float = 0.01,
    direct: float = 0.7,
    length_s: float = ROOM_S,
    sample_rate: int = SAMPLE_RATE,
) -> Signal:
    """An impulse response: a direct arrival, then a tail of unit energy that falls 60 dB in T60."""
    delay = round(delay_s * sample_rate)
    time = np.arange(round(length_s * sample_rate) - delay) / sample_rate
    tail = rng.standard_normal(time.size) * np.exp(-6.9 * time / t60_s)
    return np.r_[np.zeros(delay), direct, tail / np.linalg.norm(tail)]


def drifted(signal: Signal, ppm: float) -> Signal:
    """The signal as a faster clock records it: its delay grows by `ppm` samples in a million."""
    fine = resample_poly(signal, 8, 1, window=("kaiser", 10))
    places = 8 * np.arange(signal.size) * (1 - ppm * 1e-6)
    return map_coordinates(fine, [places])  # a cubic spline


class _Studio:
    """The sounds and rooms that all mixtures draw on."""

    def __init__(self, seed: int, rate: int) -> None:
        self.rng, self.rate = np.random.default_rng(seed), rate
        self.time = np.arange(LENGTH_S * rate) / rate
        self.cleaner = self.sound("noise/cleaner.wav", 15)
        self.dishes = self.sound("noise/doing_the_dishes.wav", 42)
        self.far, self.near = self.sound(FAR, 0), self.sound(NEAR, 0)
        self.remarks = self.near * ((abs(self.time - 4) < 1) | (abs(self.time - 9) < 1))
        self.seminar = read_recording("paths/rir_clap.wav", rate)
        self.binaural = read_recording("paths/brir_clap.wav", rate)[:, 1]

    def sound(self, name: str, start_s: float) -> Signal:
        return excerpt(name, start_s, LENGTH_S, self.rate)

    def heard(self, x: Signal, room: Signal, length_s: float = LENGTH_S) -> Signal:
        sound = fftconvolve(x, room[: round(length_s * self.rate)])[: x.size]
        return sound / sound.std()

    def scene(self, name: str, x: Signal, interference: Signal, wanted: Signal | float) -> Scene:
        d = interference + wanted + HISS * self.rng.standard_normal(x.size)
        frame = round(FRAME_S * self.rate)
        return Scene(
            name,
            LEVEL * x,
            LEVEL * d,
            "fir",
            {"n_taps": frame},
            clean=LEVEL * interference,
            frame=frame,
            pause=0.01,
            sample_rate=self.rate,
        )


def room_mixtures(seed: int = 1, sample_rate: int = SAMPLE_RATE) -> list[Scene]:
    """Ten 12 s mixtures whose rooms fit in 256 ms. A scene's `clean` is the interference alone."""
    studio = _Studio(seed, sample_rate)
    return [studio.scene(*parts) for parts in _fitting(studio)]


def _fitting(s: _Studio) -> Iterator[tuple[str, Signal, Signal, Signal | float]]:
    far2, near2 = s.sound(FAR, 4.4), s.sound(NEAR, 1.9)
    late = np.where(s.time < 2, 1e-3 * s.rng.standard_normal(s.time.size), s.far)
    dry = simulated_room(s.rng, 0.35, 1 / 64, 0.7, sample_rate=s.rate)
    live = simulated_room(s.rng, 0.5, 1 / 160, 0.3, sample_rate=s.rate)
    seminar, binaural = (room[: round(ROOM_S * s.rate)] for room in (s.seminar, s.binaural))

    def moved(x: Signal, at_s: float, before: Signal, after: Signal) -> Signal:
        return np.where(s.time < at_s, s.heard(x, before), s.heard(x, after))

    yield "cleaner, 0 dB", s.cleaner, s.heard(s.cleaner, seminar), s.far
    yield "dishes, 0 dB", s.dishes, s.heard(s.dishes, binaural), s.near
    yield "dishes, 10 dB", s.dishes, s.heard(s.dishes, dry), np.sqrt(10) * far2
    yield "noise, path jump", s.cleaner, moved(s.cleaner, 5.2, binaural, seminar), near2
    yield "echo", s.far, s.heard(s.far, seminar), 0
    yield "some double talk", far2, s.heard(far2, live), s.remarks
    yield "constant double talk", s.far, s.heard(s.far, binaural), near2
    yield "echo, path jump", far2, moved(far2, 6.6, seminar, dry), 0
    yield "quiet start", late, s.heard(late, dry), s.near * (abs(s.time - 5.75) > 3.25)
    yield "20 ppm of drift", s.far, drifted(s.heard(s.far, dry), 20), s.remarks


def hard_room_mixtures(seed: int = 1, sample_rate: int = SAMPLE_RATE) -> list[Scene]:
    """Mixtures that no 256 ms linear filter can model: longer rooms, and a clipping loudspeaker."""
    s = _Studio(seed, sample_rate)
    hall = simulated_room(s.rng, 1.2, length_s=1.2, sample_rate=sample_rate)
    limit = np.quantile(abs(s.far), 0.99)
    clipped = s.heard(s.far.clip(-limit, limit), s.seminar, ROOM_S)
    return [
        s.scene("whole seminar room (1 s), dishes", s.dishes, s.heard(s.dishes, s.seminar), s.near),
        s.scene("whole seminar room (1 s), echo", s.far, s.heard(s.far, s.seminar), s.remarks),
        s.scene("hall (T60 1.2 s), dishes", s.dishes, s.heard(s.dishes, hall), s.near),
        s.scene("hall (T60 1.2 s), echo", s.far, s.heard(s.far, hall), s.remarks),
        s.scene("loudspeaker clips 1% of samples", s.far, clipped, s.remarks),
    ]
