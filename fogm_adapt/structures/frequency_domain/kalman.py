"""The default long filter: a diagonal Kalman step over a window of errors."""

from typing import Any

import numpy as np

from fogm_adapt.core.simd import lanes, load, minimum, splat, sqrt, store, total
from fogm_adapt.core.state import Array, State, counter
from fogm_adapt.rules.fogm import FOGM
from fogm_adapt.structures.frequency_domain.arrays import append, copy, fill, mean_square, multiply
from fogm_adapt.structures.frequency_domain.clock import Clock
from fogm_adapt.structures.frequency_domain.guard import MOST, Guard
from fogm_adapt.structures.frequency_domain.partitions import Partitions
from fogm_adapt.structures.frequency_domain.prior import OWN, Prior
from fogm_adapt.structures.frequency_domain.transform import (
    SECTORS,
    add_product,
    forward,
    get,
    power,
    put,
    reshape,
)
from fogm_adapt.structures.frequency_domain.travel import Travel

BLOCKS = 4  # in a frame; the errors of all but the first are used
TAPER = 0.6  # exponent of the errors' sine window
LEAKAGE = 0.2  # share of the untapered |X|² in a bin's energy
NOISE_RATE = 0.78  # how fast the noise estimate follows the error
NOISE_WEIGHT = 2.1
STEP_GAIN = 3.6  # makes up for what the window and the constraint take from the step
RELAXATION = 0.8  # share of the way to the least error
LONGEST = 1.3  # the most that the line search may stretch a step
SUREST = 0.92  # the most that one block may take from a variance
# The least noise in a bin, relative to the mean error. Any step spills a little into a band that a
# codec or a resampler has emptied, and with no floor there the line search would refuse it.
EMPTY_BAND = 3e-6
FORGETTING = 4e-8  # steady process noise, relative to the prior


class KalmanFilter(State):
    """Each weight has a variance, 1 / (information + 1 / prior), which sets its step."""

    def __init__(
        self, rule: FOGM, n_taps: int, block: int, n_inputs: int, dtype: np.dtype[Any]
    ) -> None:
        self.filter = partitions = Partitions(n_taps, block, BLOCKS, n_inputs, dtype)
        self.prior = Prior(partitions, dtype)
        self.travel = Travel(rule, partitions, dtype)
        self.clock = Clock(partitions, dtype)
        self.tiny = float(np.finfo(dtype).tiny) ** 0.85
        self.guard = Guard(block, self.tiny)
        size, bins, frame = partitions.transform.size, partitions.transform.bins, partitions.frame
        self.known = counter(0, BLOCKS)  # how many of the newest blocks of d may be learnt from
        self.quiet = counter(0, partitions.count + BLOCKS)  # blocks since x was last heard

        self.taper = np.pad(np.sqrt(2) * _sine(frame), (0, size - frame)).astype(dtype)
        self.window = np.pad(_sine(frame - block) ** TAPER, (block, size - frame)).astype(dtype)
        self.mask = self.window / dtype.type(bins)
        self.d, self.error, self.gradient, self.effect = np.zeros((4, size), dtype)
        self.noise, self.precision, self.moved = np.zeros((3, bins), dtype)
        self.energies, self.information, self.variance = np.zeros((3, partitions.rows, bins), dtype)
        self.change = np.zeros((partitions.rows, size), dtype)

    def run(self, x: Array, d: Array, estimate: Array, learn: bool) -> None:
        partitions, frame, d_power = self.filter, self.filter.frame, mean_square(d)
        partitions.take(x)
        self.measure_energies()
        append(self.d, frame, d)
        heard = False
        for channel in range(partitions.n_inputs):
            heard |= mean_square(x[channel]) > self.tiny
        self.quiet = 0 if heard else min(self.quiet + 1, partitions.count + BLOCKS)
        audible = d_power > self.tiny  # a muted microphone says nothing about the path
        self.known = min(self.known + 1, BLOCKS) if learn and audible else 0
        learns = self.known > 0 and self.quiet < partitions.count + BLOCKS
        if learns:
            self.prior.hear(x, d_power, self.travel.everywhere)
            self.prior.review(partitions, self.information)

        partitions.convolve()
        if learns:
            self.clock.stretch(partitions)
        copy(partitions.output[frame - d.size : frame], estimate)
        for i in range(0, self.d.size, lanes(d)):
            store(self.error, i, load(self.d, i) - load(partitions.output, i))
        error = self.error[frame - d.size : frame]
        error_power = mean_square(error)
        if not error_power < np.inf:
            self.restart()
            copy(self.effect[: d.size], estimate)
            return
        if learn:
            self.guard.hear(d_power)
        if learns:
            newest = frame - d.size - 1
            self.guard.weigh(self.d[newest:frame], self.error[newest:frame], d_power - error_power)
        self.guard.apply(estimate, d_power, error_power if learn else 0.0)
        if learns:
            self.set_precision()
            self.propose()
            self.update(self.line_search())
            self.clock.settle(partitions)

    def measure_energies(self) -> None:
        """|X|² of each input's newest frame, mostly tapered, so that weak bins read as weak."""
        partitions, tapered = self.filter, self.effect
        for channel in range(partitions.n_inputs):
            slot = channel * partitions.count + partitions.newest
            multiply(partitions.references[channel], self.taper, tapered)
            forward(partitions.transform, tapered, tapered)
            for k in range(0, self.noise.size, lanes(tapered)):
                leak = LEAKAGE * power(partitions.spectra[slot], k)
                store(self.energies[slot], k, (1 - LEAKAGE) * power(tapered, k) + leak)

    def set_precision(self) -> None:
        """precision = 1 / (Σ variance·|X|² + noise): how far this frame's error can be believed."""
        partitions, error, precision = self.filter, self.error, self.precision
        width = lanes(error)
        for i in range(partitions.frame - self.known * partitions.block):
            error[i] = 0
        multiply(error, self.window, error)
        forward(partitions.transform, error, error)
        floor = self.tiny + 1e-13 * self.d.size * mean_square(self.d)
        floor += EMPTY_BAND * 2 * mean_square(error)
        for k in range(0, precision.size, width):
            noise = load(self.noise, k)
            noise += NOISE_RATE * (power(error, k) + floor - noise)
            store(self.noise, k, noise)
            store(precision, k, NOISE_WEIGHT * noise)
        for row in range(partitions.rows):
            weights, energies = partitions.weights[row], self.energies[partitions.slot(row)]
            common = self.prior.common(row) + self.tiny
            for k in range(0, precision.size, width):
                prior = common + OWN * power(weights, k)
                information = load(self.information[row], k)
                information /= load(self.travel.growth, k % SECTORS) + FORGETTING * (
                    prior * information
                )
                variance = prior / (1 + prior * information)
                store(self.information[row], k, information)
                store(self.variance[row], k, variance)
                store(precision, k, load(precision, k) + variance * load(energies, k))
        for k in range(0, precision.size, width):
            store(precision, k, 1 / load(precision, k))
        multiply(partitions.output, self.window, self.effect)
        forward(partitions.transform, self.effect, self.effect)
        self.clock.follow(self.effect, error, precision)

    def propose(self) -> None:
        """change = constrained(variance · conj(X) · precision · E), and its effect on the error."""
        partitions, gradient, width = self.filter, self.gradient, lanes(self.gradient)
        bins = self.noise.size
        for k in range(0, bins, width):
            (real, imag), scale = get(self.error, k), STEP_GAIN * load(self.precision, k)
            put(gradient, k, scale * real, scale * imag)
        reshape(partitions.transform, gradient, self.mask)
        fill(self.effect, 0.0)
        fill(self.moved, 0.0)
        for row in range(partitions.rows):
            spectrum, change = partitions.spectra[partitions.slot(row)], self.change[row]
            for k in range(0, bins, width):
                (a, b), (c, d) = get(spectrum, k), get(gradient, k)
                variance = load(self.variance[row], k)
                put(change, k, variance * (a * c + b * d), variance * (a * d - b * c))
            partitions.constrain(change, row)
            for k in range(0, bins, width):
                add_product(spectrum, change, self.effect, k)
                store(self.moved, k, load(self.moved, k) + power(change, k))
        reshape(partitions.transform, self.effect, self.mask)

    def line_search(self) -> float:
        """The share of the change that stops at the least weighted error. Tones diverge past it."""
        along, length = splat(self.error, 0), splat(self.error, 0)
        for k in range(0, self.noise.size, lanes(self.error)):
            (a, b), (c, d) = get(self.effect, k), get(self.error, k)
            along += load(self.precision, k) * (a * c + b * d)
            length += load(self.precision, k) * (a * a + b * b)
        return min(RELAXATION * total(along) / total(length), LONGEST) if total(along) > 0 else 0.0

    def update(self, share: float) -> None:
        partitions, bins, width = self.filter, self.noise.size, lanes(self.noise)
        for k in range(0, bins, width):  # travel counts each bin's step as one unit long
            store(self.moved, k, 1 / sqrt(load(self.moved, k) + self.tiny))
        for row in range(partitions.rows):
            weights, change = partitions.weights[row], self.change[row]
            energies = self.energies[partitions.slot(row)]
            sizes = splat(weights, 0)
            for k in range(0, bins, width):
                (a, b), (c, d), (u, v) = get(weights, k), get(change, k), get(self.clock.turn, k)
                a, b = a + share * c, b + share * d
                put(weights, k, a * u - b * v, a * v + b * u)
                sizes += a * a + b * b
                news = load(energies, k) * load(self.precision, k)
                news /= 1 - minimum(load(self.variance[row], k) * news, SUREST)
                store(self.information[row], k, load(self.information[row], k) + news)
            self.prior.partition_power[row] = total(sizes) / bins
            self.travel.add(row, change, self.moved)
        self.travel.set_growth()

    def restart(self) -> None:
        """Levels beyond the dtype's range have overflowed the weights."""
        fill(self.filter.weights, 0.0)
        fill(self.information, 0.0)
        fill(self.travel.sums, 0.0)
        fill(self.travel.growth, 1.0)
        fill(self.noise, 0.0)
        fill(self.effect, 0.0)
        for row in range(self.filter.rows):
            self.prior.partition_power[row] = 0
        self.clock.restart()
        self.guard.evidence = 0.0

    def step_sizes(self) -> Array:
        """The share of each partition's misalignment that the last block corrected."""
        slots = [self.filter.slot(row) for row in range(self.filter.rows)]
        return (self.variance * self.energies[slots] * self.precision).mean(1) * self.filter.rows

    def trust_weights(self) -> None:
        """Subtract from the first block on: these weights were given, not guessed."""
        self.guard.evidence, self.guard.share = MOST, 1.0
        self.guard.proved = self.prior.limit
        self.prior.was_given = True


def _sine(length: int) -> Array:
    return np.sin(np.pi * (np.arange(length) + 0.5) / length)
