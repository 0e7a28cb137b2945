"""A complex equaliser: train on known QPSK symbols, then carry on from its own decisions."""

import numpy as np
from scipy.signal import lfilter

import fogm_adapt as fa

TRAINING, DELAY = 500, 7

rng = np.random.default_rng(0)
symbols = rng.choice([-1, 1], (10_000, 2)) @ [1, 1j]
noise = 0.05 * rng.standard_normal((symbols.size, 2)) @ [1, 1j]
received = lfilter([0.3 + 0.3j, 1, -0.5 + 0.4j, 0.2j], 1, symbols) + noise
sent = np.roll(symbols, DELAY)  # what should come out, once it has crossed channel and equaliser


def decide(value):
    return np.sign(value.real) + 1j * np.sign(value.imag)


equaliser = fa.FIRFilter(n_taps=21, dtype="complex128")
equaliser.process(received[:TRAINING], sent[:TRAINING])
decisions = []
for sample in received[TRAINING:]:
    estimate = equaliser.predict(sample)
    decisions.append(decide(estimate))
    equaliser.adapt(decisions[-1] - estimate)

print(f"symbol errors without it: {np.mean(decide(received[1:]) != symbols[:-1]):.2%}")
print(f"symbol errors with it:    {np.mean(decisions != sent[TRAINING:]):.2%}")
