"""Clean a recording, given a second recording of the noise alone.

Run it as `python denoise_file.py noisy.wav noise.wav`, or with no arguments on a made-up pair.
"""

import sys

import numpy as np
import soundfile
from scipy.signal import fftconvolve

import fogm_adapt as fa
from fogm_adapt.datasets import demo_speech
from fogm_adapt.datasets.rooms import simulated_room


def make_example():
    """Speech in noise that came through a room; the noise's recorder started 0.3 s later."""
    rng, speech = np.random.default_rng(0), demo_speech()
    noise = speech.std() * rng.standard_normal(speech.size)
    heard = fftconvolve(noise, simulated_room(rng, t60_s=0.3))[: speech.size]
    soundfile.write("example_noisy.wav", speech + heard, 16_000)
    soundfile.write("example_noise.wav", noise[4800:], 16_000)
    return "example_noisy.wav", "example_noise.wav"


noisy, noise = sys.argv[1:] or make_example()
result = fa.denoise_file(noisy, "clean.wav", reference=noise)
print(result)
result.plot("clean.png")
