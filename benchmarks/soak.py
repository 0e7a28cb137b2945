"""10⁸ rough samples through each structure and normalised rule, in both precisions.

    python -m benchmarks.soak [STRUCTURE ...]

Each cycle of two million samples has noise, digital silence, a tone, a drop and a leap of
100 dB, and ends with a fixed probe: a new path in noise 40 dB down.
"""

import resource
import sys
import time

import numpy as np
from scipy.signal import lfilter

import fogm_adapt as fa
from fogm_adapt.rules import RULES

CYCLES, PART = 50, 250_000
STRUCTURES = {
    "fir": lambda **options: fa.FIRFilter(16, **options),
    "arx": lambda **options: fa.ARXIdentifier(1, 4, nk=0, **options),
    "iir": lambda **options: fa.IIRFilter(1, 4, **options),
    "filtered-x": lambda **options: fa.FilteredXFilter(16, [1, 0.3], **options),
    "frequency": lambda **options: fa.FrequencyDomainFilter(512, block_size=128, **options),
}


def cycle(dtype):
    """x, d, and the noiseless d."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((6, PART))
    tone = np.sin(0.3 * np.arange(PART))
    parts = [noise[0], 0 * tone, tone, 1e-5 * noise[1], noise[2], 1e5 * noise[3], *noise[4:]]
    clean = np.concatenate([lfilter(rng.standard_normal(4) / 2, 1, part) for part in parts])
    level = np.repeat([1, 0, 1, 1, 1, 1e5, 1, 1], PART)  # the quiet reference drowns in the noise
    d = clean + 0.01 * level * rng.standard_normal(clean.size)
    return np.concatenate(parts).astype(dtype), d.astype(dtype), clean


def soak(adaptive):
    """The probe's depth in the first and last cycles, and the speed of the last over the first."""
    x, d, clean = cycle(adaptive.dtype)
    out, depths, seconds = (np.empty_like(d), np.empty_like(d)), [], []
    probe = np.arange(d.size - PART + 10_000, d.size - PART + 30_000)
    for _ in range(CYCLES):
        start = time.process_time()
        estimate = adaptive.process(x, d, out=out).estimate
        seconds.append(time.process_time() - start)
        if not np.isfinite(estimate).all():
            raise SystemExit(f"{adaptive!r} gave a sample that is not finite")
        depths.append(
            20
            * np.log10(
                clean[probe].std() / (estimate[probe + adaptive.latency] - clean[probe]).std()
            )
        )
    return depths[0], depths[-1], min(seconds[-5:]) / min(seconds[:5])


def main(names):
    print("| Structure | Rule | dtype | First probe, dB | Last | Time, last / first | Peak MB |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name in names:
        for key, rule in RULES.items():
            if rule.can_diverge or (name == "frequency" and key not in ("fogm", "nlms")):
                continue
            for dtype in ("float64", "float32"):
                first, last, slowing = soak(STRUCTURES[name](rule=rule(), dtype=dtype))
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                cells = f"{first:.1f} | {last:.1f} | {slowing:.2f} | {peak:.0f}"
                print(f"| {name} | {key} | {dtype} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or STRUCTURES)
