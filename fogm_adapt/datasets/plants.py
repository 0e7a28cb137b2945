"""Seeded scenes with poles: ARX plants to track, and resonances for IIR filters.

A plant's weights are [a1, …, a_na, b…], in y[n] + a1·y[n−1] + … = b·(recent inputs).
"""

from itertools import product

import numpy as np
from scipy.linalg.lapack import dtbtrs
from scipy.signal import lfilter

from fogm_adapt.datasets.scene import Scene, Signal

FRAME = 100
PAUSE = 0.01
EVENTS = ("steady", "jumps", "drift", "bursts")
NOISE_LEVELS = (0.02, 0.2)
# na, nb, nk, and the pole that colours the input
OTHER_PLANTS = ((1, 1, 1, 0.0), (2, 2, 2, 0.9), (3, 2, 1, 0.7), (4, 4, 1, 0.5))
# pairs of poles, and their radius
RESONANCES = ((1, 0.9), (1, 0.95), (1, 0.99), (2, 0.95))


def arx_scenes(seed: int) -> list[Scene]:
    """Eight ARX(2,2) scenes: one plant that stays, jumps, drifts or meets bursts of noise."""
    rng = np.random.default_rng(seed)
    usual = np.array([-1.5, 0.7, 1.0, 0.5])
    changes = {"jumps": np.array([0.2, -0.1, -0.4, 0]), "drift": np.array([0.1, 0, 0.4, 0])}
    return [
        _arx_scene((2, 2, 1, 0.0), usual, changes.get(event, 0 * usual), event, level, rng)
        for event, level in product(EVENTS, NOISE_LEVELS)
    ]


def varied_arx_scenes(seed: int) -> list[Scene]:
    """Sixteen ARX scenes: random plants of orders 1 to 4, most with a coloured input."""
    rng = np.random.default_rng([seed, 1])
    scenes = []
    for (row, plant), (column, event) in product(enumerate(OTHER_PLANTS), enumerate(EVENTS)):
        na, nb = plant[:2]
        poles = _poles(rng.uniform(0.6, 0.88, (na + 1) // 2), na, rng)
        b = rng.choice([-1, 1], nb) * rng.uniform(0.4, 1.2, nb)
        usual = np.r_[np.poly(poles)[1:], b]
        other = np.r_[np.poly(0.93 * poles)[1:], b * rng.uniform(0.6, 1.4, nb)]
        level = NOISE_LEVELS[(row + column) % 2]
        scenes.append(_arx_scene(plant, usual, other - usual, event, level, rng))
    return scenes


def iir_scenes(seed: int, form: str = "output") -> list[Scene]:
    """Eight resonant plants, steady or with a jump, whose output has noise 20 dB down."""
    rng = np.random.default_rng(seed)
    length = 20_000
    scenes = []
    for (pairs, radius), event in product(RESONANCES, ("steady", "jump")):
        na, nb = 2 * pairs, 2 * pairs + 1
        plants = []
        for _ in range(2):
            a, b = np.poly(_poles(np.full(pairs, radius), na, rng)), rng.standard_normal(nb)
            gain = np.linalg.norm(lfilter(b, a, np.arange(1000) == 0))
            plants.append(np.r_[a[1:], b / gain])
        weights = np.array(plants)[(np.arange(length) >= length // 2) * int(event == "jump")]
        x = rng.standard_normal(length)
        clean = _respond(weights, na, 0, x, np.zeros(length))
        d = clean + 0.1 * clean.std() * rng.standard_normal(length)
        name = f"IIR({na},{nb}), {form} error, radius {radius}, {event}"
        settings = {"na": na, "nb": nb, "form": form}
        truth = weights[FRAME - 1 :: FRAME].copy()
        scenes.append(Scene(name, x, d, "iir", settings, clean, truth, FRAME, PAUSE))
    return scenes


def _poles(radii: Signal, count: int, rng: np.random.Generator) -> np.ndarray:
    """Conjugate pairs, each in its own part of the band, and a real pole if `count` is odd."""
    pairs = count // 2
    angles = np.pi * (np.arange(pairs) + rng.uniform(0.1, 0.7, pairs)) / max(pairs, 1)
    upper = radii[:pairs] * np.exp(1j * angles)
    return np.r_[upper, upper.conj(), radii[pairs:]]


def _arx_scene(
    plant: tuple[int, int, int, float],
    usual: Signal,
    change: Signal,
    event: str,
    noise_level: float,
    rng: np.random.Generator,
) -> Scene:
    na, nb, nk, colour = plant
    n = np.arange(10_000)
    u = lfilter([np.sqrt(1 - colour**2)], [1, -colour], rng.standard_normal(n.size))
    noise = noise_level * rng.standard_normal(n.size)
    if event == "bursts":
        noise *= np.where(n % 3000 > 2700, 10, 1)
    course = {"jumps": n // 2000 % 2, "drift": np.sin(n / 1500)}.get(event, 0 * n)
    weights = usual + np.outer(course, change)
    y = _respond(weights, na, nk, u, noise)
    name = f"ARX({na},{nb},{nk}), {'coloured' if colour else 'white'}, noise {noise_level}, {event}"
    settings = {"na": na, "nb": nb, "nk": nk}
    truth = weights[FRAME - 1 :: FRAME].copy()
    return Scene(name, u, y, "arx", settings, y - noise, truth, FRAME, PAUSE)


def _respond(weights: Signal, na: int, nk: int, u: Signal, noise: Signal) -> Signal:
    """Run a plant whose weights, one row a sample, may change: a banded triangular system."""
    drive = noise.copy()
    for lag, b in enumerate(weights[:, na:].T, start=nk):
        drive[lag:] += b[lag:] * u[: len(u) - lag]
    bands = [np.ones(len(u)), *(np.roll(weights[:, lag - 1], -lag) for lag in range(1, na + 1))]
    return dtbtrs(np.array(bands), drive, uplo="L")[0]
