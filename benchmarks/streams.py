"""Whole arrays through `process`."""

import numpy as np

import fogm_adapt as fa
from benchmarks import peers
from benchmarks.timing import Row, best_seconds

UNIT = "ns/sample"
LENGTH = 100_000
STRUCTURES = {
    "FIR, 64 taps": lambda **options: fa.FIRFilter(64, **options),
    "ARX(2,2)": lambda **options: fa.ARXIdentifier(2, 2, **options),
    "IIR(2,2)": lambda **options: fa.IIRFilter(2, 3, **options),
    "Filtered-x, 64 taps": lambda **options: fa.FilteredXFilter(64, np.eye(64)[0], **options),
}


def nanoseconds(adaptive, x, d):
    return best_seconds(lambda: adaptive.process(x, d))[0] / len(x) * 1e9


def beside_cmsis(label, adaptive, length):
    x, d = peers.signals(length, "float32")
    nlms, state, error = peers.cmsis_nlms(adaptive.n_taps, length)
    calls = range(max(1, LENGTH // length))
    ours, peer = best_seconds(
        lambda: [adaptive.process(x, d) and None for _ in calls],
        lambda: [nlms(state, x, d, error) is None for _ in calls],
        repeats=7,
    )
    scale = 1e9 / (length * len(calls))
    return Row(label, UNIT, ours * scale, "cmsisdsp NLMS", peer * scale)


def rows():
    for rule in (fa.FOGM(), fa.NLMS()):
        name = type(rule).__name__
        for n_taps in (16, 20, 64, 100, 256, 300, 1000):
            adaptive = fa.FIRFilter(n_taps, rule, dtype="float32")
            yield beside_cmsis(f"FIR {name}, {n_taps} taps, float32", adaptive, LENGTH)
    for length in (64, 512):
        adaptive = fa.FIRFilter(64, dtype="float32")
        yield beside_cmsis(f"FIR FOGM, 64 taps, float32, {length} samples a call", adaptive, length)

    x, d = peers.signals(3 * LENGTH, "float32")
    for n_taps in (8, 32):
        ours = nanoseconds(fa.FIRFilter(n_taps, fa.RLS(), dtype="float32"), x, d)
        peer = peers.ffmpeg_rls_seconds(n_taps, x, d)
        yield Row(
            f"FIR RLS, {n_taps} taps, float32", UNIT, ours, "ffmpeg arls", peer and peer * 1e9
        )

    x, d = peers.signals(LENGTH)
    peer = peers.pydaptive_iir_seconds(x[:3000], d[:3000]) * 1e9
    for name in ("ARX(2,2)", "IIR(2,2)"):
        ours = nanoseconds(STRUCTURES[name](), x, d)
        yield Row(f"{name} FOGM, float64", UNIT, ours, "pydaptivefiltering", peer)
