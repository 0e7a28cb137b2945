import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from fogm_adapt.cli import main


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def plant():
    """y[n] = 0.8 y[n-1] + 0.5 u[n-1], from rest."""
    return lambda u: lfilter([0, 0.5], [1, -0.8], u)


@pytest.fixture(scope="session")
def assert_plant():
    def check(a, b, tolerance=1e-9):
        np.testing.assert_allclose(a, [1, -0.8], atol=tolerance)
        np.testing.assert_allclose(b, [0, 0.5], atol=tolerance)

    return check


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `fogm-adapt identify`; the result has `out`, `refusal` and, after --json, `json`."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fogm-adapt", "identify", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        out, refusal = capsys.readouterr().out, stop.value.code or None
        if refusal:
            assert not out
            assert "\n" not in refusal
        parsed = json.loads(out) if "--json" in arguments and not refusal else None
        return SimpleNamespace(out=out, refusal=refusal, json=parsed)

    return run


@pytest.fixture
def write_log(tmp_path):
    def write(name="log.csv", **columns):
        table = np.column_stack(list(columns.values()))
        np.savetxt(tmp_path / name, table, "%.17g", ",", header=",".join(columns), comments="")
        return tmp_path / name

    return write
