import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from fogm_adapt.cli import main
from fogm_adapt.datasets import demo_speech
from fogm_adapt.datasets.rooms import simulated_room


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def below():
    """How many dB the second signal lies below the first."""
    return lambda a, b: 10 * np.log10(np.sum(np.square(a)) / (np.sum(np.square(b)) + 1e-300))


@pytest.fixture(scope="session")
def shifted():
    """A signal delayed by so many samples, or advanced, at the same length."""
    return lambda s, k: np.pad(s, (k, 0))[: len(s)] if k >= 0 else np.pad(s[-k:], (0, -k))


@pytest.fixture(scope="session")
def room():
    """Five seconds of speech in noise that reaches it, after 160 samples, through a room."""
    rng = np.random.default_rng(0)
    speech = demo_speech()[:80_000]
    speech *= 0.03 / speech.std()
    x = 0.03 * rng.standard_normal(speech.size)
    path = simulated_room(rng, 0.15, length_s=0.1)
    noise = fftconvolve(x, path)[: x.size]
    return SimpleNamespace(x=x, d=speech + noise, speech=speech, noise=noise, path=path)


@pytest.fixture
def files(room, tmp_path, monkeypatch):
    """Stand in a folder that holds the room as noisy.wav and noise.wav."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("noisy.wav", room.d, 16_000)
    soundfile.write("noise.wav", room.x, 16_000)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `fogm-adapt denoise`; return what it printed and its error line, if any."""

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["fogm-adapt", "denoise", *line.split(), *map(str, more)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        error = stop.value.code or ""
        assert isinstance(error, str), capsys.readouterr().err
        assert "\n" not in error
        return SimpleNamespace(out=capsys.readouterr().out, error=error)

    return run
