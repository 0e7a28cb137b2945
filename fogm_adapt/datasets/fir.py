"""Seeded scenes for FIR filters, with a synthetic or a recorded reference."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from fogm_adapt.datasets.recordings import SAMPLE_RATE, excerpt
from fogm_adapt.datasets.scene import Scene, Signal

FRAME = 400

# reference, shape of the path, signal-to-noise ratio in dB, event
SYNTHETIC = (
    ("white", "flat", 30, "steady"),
    ("white", "decaying", 30, "jump"),
    ("white", "sparse", 30, "jump"),
    ("white", "decaying", 10, "jump"),
    ("white", "decaying", 0, "steady"),
    ("white", "decaying", 30, "bursts"),
    ("white", "decaying", 30, "drift"),
    ("coloured", "decaying", 30, "jump"),
    ("coloured", "decaying", 10, "steady"),
    ("modulated", "decaying", 30, "jump"),
    ("modulated", "decaying", 30, "bursts"),
)
# reference, taps, signal-to-noise ratio in dB, event
REAL = (
    ("speech", 64, 30, "steady"),
    ("talker", 128, 20, "jump"),
    ("speech", 64, 30, "jump"),
    ("talker", 32, 10, "steady"),
    ("dishes", 64, 30, "talk"),
    ("cleaner", 128, 15, "jump"),
    ("cleaner", 64, 30, "talk"),
    ("dishes", 96, 20, "jump"),
)
DISTURBED = (
    ("speech", 64, 30, "clicks"),
    ("cleaner", 96, 25, "clicks"),
    ("talker", 64, 30, "reference fades"),
    ("dishes", 48, 25, "path fades"),
    ("speech", 64, 30, "constant talk"),
    ("cleaner", 128, 30, "constant talk"),
)


class Sounds(NamedTuple):
    """The four recordings of the real scenes, each as a name and the second to start from."""

    speech: tuple[str, float]
    talker: tuple[str, float]
    dishes: tuple[str, float]
    cleaner: tuple[str, float]


HELD_OUT = Sounds(
    ("speech/198-209-0000.hq.ogg", 1),
    ("speech/3436-172162-0000.hq.ogg", 1),
    ("noise/doing_the_dishes.wav", 1),
    ("noise/cleaner.wav", 1),
)


def synthetic_scenes(seed: int, n_taps: int = 64) -> list[Scene]:
    """Eleven FIR scenes with Gaussian references, and paths that stay, jump or drift."""
    rng = np.random.default_rng(seed)
    length = FRAME * max(n_taps, 60)
    envelopes = {
        "flat": lambda: np.ones(n_taps),
        "decaying": lambda: np.exp(-6 * np.arange(n_taps) / n_taps),
        "sparse": lambda: rng.permutation(n_taps) < 5,
    }
    scenes = []
    for colour, shape, snr_db, event in SYNTHETIC:
        x = _gaussian_reference(colour, length, rng)
        paths = np.array([envelopes[shape]() * rng.standard_normal(n_taps) for _ in range(2)])
        paths /= np.linalg.norm(paths, axis=1, keepdims=True)
        level = np.full(length, 10 ** (-snr_db / 20))
        if event == "bursts":  # three times, the noise is as loud as the signal
            for quarter in (1, 2, 3):
                level[quarter * length // 4 :][: length // 12] = 1
        name = f"{colour}, {shape} path, {snr_db} dB, {event}"
        scenes.append(_scene(name, x, paths, event, level * rng.standard_normal(length)))
    return scenes


def real_scenes(seed: int, sounds: Sounds = HELD_OUT) -> list[Scene]:
    """Eight FIR scenes of 3 s, with recorded speech or noise as the reference."""
    return _recorded_scenes(REAL, np.random.default_rng(seed), sounds, skip_s=0)


def disturbed_scenes(seed: int, sounds: Sounds = HELD_OUT) -> list[Scene]:
    """Six more real scenes, from the next 3 s: clicks, fades and a talker who never stops."""
    return _recorded_scenes(DISTURBED, np.random.default_rng([seed, 1]), sounds, skip_s=3)


def _gaussian_reference(colour: str, length: int, rng: np.random.Generator) -> Signal:
    x = rng.standard_normal(length)
    if colour != "white":
        x = lfilter([1], [1, -0.8], x)
    if colour == "modulated":
        x *= rng.lognormal(size=length // FRAME).repeat(FRAME)
    return x / x.std()


def _recorded_scenes(
    recipes: tuple, rng: np.random.Generator, sounds: Sounds, skip_s: float
) -> list[Scene]:
    clips = {
        role: excerpt(name, start_s + skip_s, 3)
        for role, (name, start_s) in sounds._asdict().items()
    }
    scenes = []
    for role, n_taps, snr_db, event in recipes:
        x = clips[role]
        paths = rng.standard_normal((2, n_taps)) * np.exp(-5 * np.arange(n_taps) / n_taps)
        noise = 10 ** (-snr_db / 20) * rng.standard_normal(len(x))
        if event in ("talk", "constant talk"):
            start = int(0.3 * len(x)) if event == "talk" else 0
            noise[start:] += clips["talker"][start:]
        if event == "clicks":  # five a second, some ten times the signal's r.m.s.
            noise[rng.choice(len(x), 15, replace=False)] += 10 * rng.standard_normal(15)
        if event == "reference fades":
            x = x * _fades(len(x), depth_db=30)
        name = f"{role}, {n_taps} taps, {snr_db} dB, {event}"
        scenes.append(_scene(name, x, paths, event, noise, SAMPLE_RATE))
    return scenes


def _fades(length: int, depth_db: float) -> Signal:
    """A gain that sinks by `depth_db` and comes back, twice."""
    return 10 ** (-depth_db / 20 * np.sin(np.linspace(0, 2 * np.pi, length)) ** 2)


def _scene(
    name: str, x: Signal, paths: Signal, event: str, noise: Signal, rate: float | None = None
) -> Scene:
    """Pass x through a changing blend of two paths; `noise` is relative to the result's r.m.s."""
    time = np.linspace(0, 1, len(x))
    first, second = np.ones(len(x)), np.zeros(len(x))
    if event == "jump":
        first, second = first * (time < 0.5), first * (time >= 0.5)
    if event == "drift":
        first, second = np.cos(time), np.sin(time)
    if event == "path fades":
        first = _fades(len(x), depth_db=6)
    clean = first * lfilter(paths[0], 1, x) + second * lfilter(paths[1], 1, x)
    weights = np.column_stack([first, second])[FRAME - 1 :: FRAME] @ paths
    d = clean + clean.std() * noise
    settings = {"n_taps": paths.shape[1]}
    return Scene(name, x, d, "fir", settings, clean, weights, FRAME, sample_rate=rate)
