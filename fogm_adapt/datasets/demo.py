"""The demo's two scenes: the bundled speech under the noise of a simulated machine."""

import numpy as np
from scipy.signal import fftconvolve, lfilter

from fogm_adapt.datasets.recordings import SAMPLE_RATE, demo_speech
from fogm_adapt.datasets.rooms import simulated_room
from fogm_adapt.datasets.scene import Scene, Signal

N_TAPS = 64
MOVED_AT_S = 5


def demo_scenes(seed: int = 1000) -> tuple[Scene, Scene]:
    """The noise through a short path that jumps half way, and through a room's echo."""
    rng = np.random.default_rng(seed)
    speech = demo_speech()
    time = np.arange(speech.size) / SAMPLE_RATE
    roar = lfilter([1], [1, -0.8], rng.standard_normal(time.size)) * (2 + np.sin(7 * time))
    whine = sum(np.sin(2 * np.pi * 180 * k * time) / k for k in range(1, 6))
    x = roar + 2 * whine
    x *= speech.std() / x.std()

    def heard(path: Signal) -> Signal:
        noise = fftconvolve(x, path)[: x.size]
        return noise * speech.std() / noise.std()

    def scene(name: str, noise: Signal, n_taps: int) -> Scene:
        settings = {"n_taps": n_taps}
        return Scene(name, x, speech + noise, "fir", settings, noise, sample_rate=SAMPLE_RATE)

    paths = rng.standard_normal((2, N_TAPS)) * np.exp(-5 * np.arange(N_TAPS) / N_TAPS)
    moved = np.where(time < MOVED_AT_S, heard(paths[0]), heard(paths[1]))
    room = simulated_room(rng, t60_s=0.4)
    return scene("short path", moved, N_TAPS), scene("room", heard(room), room.size)
