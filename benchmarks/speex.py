"""SpeexDSP's echo canceller, through ctypes (Debian: libspeexdsp1)."""

import ctypes
import ctypes.util
import functools
import sys

import numpy as np

SET_SAMPLING_RATE = 24


@functools.cache
def library():
    """The shared library, or None with a note."""
    name = ctypes.util.find_library("speexdsp")
    if name is None:
        print("SpeexDSP is not installed, so it is left out", file=sys.stderr)
        return None
    speex = ctypes.CDLL(name)
    speex.speex_echo_state_init.restype = ctypes.c_void_p
    speex.speex_echo_ctl.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p]
    speex.speex_echo_cancellation.argtypes = [ctypes.c_void_p] * 4
    speex.speex_echo_state_destroy.argtypes = [ctypes.c_void_p]
    return speex


def to_int16(signal, length):
    samples = np.rint(signal[:length] * 32768).clip(-32768, 32767).astype(np.int16)
    return np.pad(samples, (0, length - samples.size))


def cancel_int16(d, x, rate, n_taps, block):
    speex, out = library(), np.empty_like(d)
    state = speex.speex_echo_state_init(block, n_taps)
    speex.speex_echo_ctl(state, SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(rate)))
    mic, reference, error = d.ctypes.data, x.ctypes.data, out.ctypes.data
    for at in range(0, d.nbytes, 2 * block):
        speex.speex_echo_cancellation(state, mic + at, reference + at, error + at)
    speex.speex_echo_state_destroy(state)
    return out


def cancel(d, x=None, rate=16_000):
    """Cancel x from d, with a 256 ms filter in 16 ms blocks.

    SpeexDSP high-passes d, so its output must be compared with its own output for no x.
    """
    block = round(0.016 * rate)
    length = d.size + -d.size % block
    x = to_int16(np.zeros(0) if x is None else x, length)
    return cancel_int16(to_int16(d, length), x, rate, 16 * block, block)[: d.size] / 32768
