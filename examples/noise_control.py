"""Active noise control: identify the secondary path, then cancel a vacuum cleaner.

The noise and both acoustic paths are real recordings. Halfway, the primary path changes.
"""

import numba
import numpy as np
from scipy.signal import lfilter

import fogm_adapt as fa

N_TAPS, SECONDS, RATE = 512, 12, 16_000

rng = np.random.default_rng(0)
primary, secondary = (np.loadtxt(fa.datasets.fetch(f"paths/impulse{n}.dat")) for n in (1, 2))

# 1. With the noise off, play two seconds of hiss and learn how it reaches the microphone.
hiss = rng.standard_normal(2 * RATE)
heard = lfilter(secondary, 1, hiss)
probe = fa.FIRFilter(len(secondary))
probe.process(hiss, heard + 0.03 * heard.std() * rng.standard_normal(hiss.size))
mismatch = np.linalg.norm(probe.weights - secondary) / np.linalg.norm(secondary)
print(f"secondary path identified to {20 * np.log10(mismatch):.0f} dB")

# 2. The source moves 10 cm further away at half time.
reference = fa.datasets.excerpt("noise/cleaner.wav", 0, SECONDS)
near, far = (lfilter(np.r_[np.zeros(delay), primary], 1, reference) for delay in (0, 5))
noise = np.where(np.arange(reference.size) < reference.size // 2, near, 0.8 * far)
noise += 0.01 * noise.std() * rng.standard_normal(noise.size)


@numba.njit(fastmath={"reassoc"})
def run(controller, reference, noise, path):
    """The loop that a controller runs, against the true path and not its model."""
    played, errors = np.zeros(path.size + noise.size), np.empty(noise.size)
    for n in range(noise.size):
        now = noise.size - n - 1
        played[now] = -controller.predict(reference[n])
        errors[n] = noise[n] + path @ played[now : now + path.size]
        controller.adapt(errors[n])
    return errors


def reduction_db(rule, talk):
    """Of the noise alone, as a mean over frames of 0.1 s, so that speed and depth both count."""
    controller = fa.FilteredXFilter(N_TAPS, probe.weights, rule)
    left = run(controller.kernel, reference, noise + talk, secondary) - talk
    before, after = (np.mean(s.reshape(-1, RATE // 10) ** 2, axis=1) for s in (noise, left))
    return np.mean(10 * np.log10(before / after))


speech = np.resize(fa.datasets.demo_speech(), noise.size)
for place, level in (("in an empty room", 0), ("beside a talker as loud as the noise", 1)):
    talk = level * noise.std() / speech.std() * speech
    rivals = {step: reduction_db(fa.NLMS(step), talk) for step in 2.0 ** np.arange(-6, 1)}
    best = max(rivals, key=rivals.get)
    print(f"{place}:")
    print(f"  filtered-x NLMS at its best step, {best:g}: {rivals[best]:.1f} dB quieter")
    print(f"  FOGM, with nothing tuned: {reduction_db(fa.FOGM(), talk):.1f} dB quieter")
