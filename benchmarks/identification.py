"""Batch identification beside pysib, the order search, and growth to ten million rows."""

import ctypes
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import fogm_adapt as fa
from benchmarks.timing import Row, best_seconds

ORDERS = {"na": 2, "nb": 2, "nk": 1}

# In a process of its own, so that the peak is this job's. It includes Python and the signals.
GROWTH = """
import sys, time
import fogm_adapt as fa
from benchmarks.identification import ORDERS, record
fa.identify(*record(1000), **ORDERS).summary()
u, y = record(int(sys.argv[1]))
start = time.perf_counter()
fa.identify(u, y, **ORDERS).summary()
peak = next(x for x in open("/proc/self/status") if x.startswith("VmHWM")).split()[1]
print(time.perf_counter() - start, int(peak) / 1024)
"""


def record(length, a=(1, -1.5, 0.7), b=(0, 1, 0.5)):
    rng = np.random.default_rng(0)
    u = rng.standard_normal(length)
    y = lfilter(b, a, u)
    y += 0.3 * rng.standard_normal(length)
    return u, y


def quietly(job):
    """pysib's compiled code prints its progress."""
    libc, saved = ctypes.CDLL(None), os.dup(1)
    with Path(os.devnull).open("w") as sink:
        os.dup2(sink.fileno(), 1)
        try:
            return job()
        finally:
            libc.fflush(None)
            os.dup2(saved, 1)
            os.close(saved)


def beside_pysib():
    try:
        import pysib
    except ImportError:
        pysib = None
        print("pysib is not installed, so it is left out", file=sys.stderr)
    jobs = [("arx", 1000), ("arx", 100_000), ("arx", 1_000_000), ("oe", 1000), ("oe", 10_000)]
    for method, length in jobs:
        u, y = record(length)
        ours = partial(fa.identify, u, y, **ORDERS, method=method, offset=False)
        job = f"{method.upper()}(2,2), {length:,} rows"
        model = ours().model
        if pysib is None:
            yield Row(job, "ms", 1e3 * best_seconds(ours)[0])
            continue
        theirs = partial(getattr(pysib, method), u, y, 2, 2, 1)
        if method == "oe":
            theirs = partial(quietly, theirs)
        found = theirs()[1]
        apart = np.abs(
            np.r_[model.a - found["A" if method == "arx" else "F"], model.b - found["B"]]
        )
        times = best_seconds(ours, theirs, repeats=15 if method == "arx" else 2)
        job += f"; coefficients within {apart.max():.0e}"
        yield Row(job, "ms", 1e3 * times[0], "pysib", 1e3 * times[1])


def searches():
    for length, order in [(1000, 2), (100_000, 2), (100_000, 10), (100_000, 30)]:
        poles = 0.95 * np.exp(1j * np.linspace(0.2, 2.8, order // 2))
        a, b = np.poly([*poles, *poles.conj()]).real, np.cos(np.arange(order) ** 2)
        u, y = record(length, a, b)
        (seconds,) = best_seconds(lambda u=u, y=y: fa.identify(u, y).summary(), repeats=1)
        yield Row(f"Whole search and report, order {order}, {length:,} rows", "s", seconds)


def growth():
    for length in (1_000_000, 10_000_000) if sys.platform == "linux" else ():
        output = subprocess.check_output([sys.executable, "-c", GROWTH, str(length)])
        seconds, megabytes = map(float, output.split())
        yield Row(f"Given orders and report, {length:,} rows", "s", seconds)
        yield Row(f"Peak memory, {length:,} rows", "MB", megabytes)


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        np.savetxt(path, np.transpose(record(1000)), "%.5f", ",", header="u,y", comments="")
        command = [sys.executable, "-m", "fogm_adapt", "identify", path]
        (seconds,) = best_seconds(partial(subprocess.check_output, command), repeats=2)
        yield Row("`fogm-adapt identify`, 1,000 rows, start to finish", "s", seconds)


def rows():
    for group in (beside_pysib, searches, growth, command_line):
        yield from group()
