"""A real-time loop: remove an engine's vibration from a sensor, one sample at a time."""

import numpy as np
from scipy.signal import lfilter

import fogm_adapt as fa

# Stand-ins for the hardware: an accelerometer on the engine, and the sensor that it shakes.
rng = np.random.default_rng(0)
engine = lfilter([1], [1, -0.9], rng.standard_normal(20_000))
wanted = 0.1 * np.sin(np.arange(engine.size) / 40)
sensor = wanted + lfilter([0, 0.8, -0.4, 0.2], 1, engine)
sensor[12_345] = np.nan  # a glitch

canceller = fa.FIRFilter(n_taps=16, on_invalid="skip")  # compiles here, never in the loop
cleaned = []
for reference, measured in zip(engine.tolist(), sensor.tolist(), strict=True):
    cleaned.append(canceller.step(reference, measured))

before, after = (np.std((signal - wanted)[-5000:]) for signal in (sensor, np.array(cleaned)))
print(f"vibration down {20 * np.log10(before / after):.0f} dB; {canceller.skipped} sample skipped")
