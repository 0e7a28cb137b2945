"""Saved filters: old files open, and bad files are refused quickly."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fogm_adapt as fa

pytestmark = pytest.mark.xdist_group("FIRFilter")
FORMAT_1 = Path(__file__).parent / "format_1"


def probe(n):
    """A fixed signal that needs no random generator."""
    return np.sin(n**2 / 7), np.sin((n - 1) ** 2 / 7) / 2 + np.sin(n**2 / 3) / 10


@pytest.mark.parametrize("name", json.loads((FORMAT_1 / "next_errors.json").read_text()))
def test_files_of_format_1_resume_where_they_stopped(name):
    """Each was saved after samples 0 to 1002 of `probe`. Never write them again."""
    expected = json.loads((FORMAT_1 / "next_errors.json").read_text())[name]
    error = fa.load(FORMAT_1 / f"{name}.npz").process(*probe(np.arange(1003, 1303))).error
    assert_allclose(error[::30], expected, atol=1e-6)


@pytest.fixture
def saved(tmp_path):
    fa.FIRFilter(8).save(tmp_path / "filter.npz")
    return tmp_path / "filter.npz"


def rewrite(path, header=None, **members):
    with np.load(path) as archive:
        arrays = dict(archive)
    text = json.dumps(json.loads(arrays["header"].tobytes()) | (header or {}))
    np.savez(path, **arrays | members | {"header": np.frombuffer(text.encode(), np.uint8)})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"header": {"format": 2}}, "format is 2"),
        ({"header": {"structure": "denoise"}}, "not a saved filter"),
        ({"header": {"structure": "Rule"}}, "not a filter"),
        ({"header": {"rule": "Unknown"}}, "import or define"),
        ({"header": {"settings": {"n_taps": 10**12}}}, "n_taps must be"),
        ({"header": {"settings": {"n_taps": 1000}}}, "does not fit"),
        ({"loop.structure.learner.phase": np.array(10**6)}, "out of range"),
        ({"loop.peak": np.array(np.nan)}, "NaN"),
        ({"loop.peak": np.array([print], object)}, "not a saved filter"),
    ],
)
def test_altered_files_are_refused(saved, changes, cause):
    rewrite(saved, **changes)
    with pytest.raises(fa.InputError, match=f"filter.npz.*{cause}"):
        fa.load(saved)


def test_short_foreign_and_missing_files_are_refused(saved):
    whole = saved.read_bytes()
    for content in (b"", b"hello", whole[:100], whole[: len(whole) // 2], whole[:-30]):
        saved.write_bytes(content)
        with pytest.raises(fa.InputError, match="cut short"):
            fa.load(saved)
    with pytest.raises(fa.InputError, match="cannot read"):
        fa.load(saved.with_name("other"))


def test_a_claim_of_a_huge_array_allocates_nothing(saved):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "|u1", "fortran_order": False, "shape": (10**15,)}
    )
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(fa.InputError, match="damaged"):
        fa.load(saved)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fa.FIRFilter(2, fa.FOGM.classic(0.01, [0.7, 1.3], 0.1), weights=[1, 2]),
        lambda: fa.FIRFilter(2, fa.FOGM.classic(0.01, (0.7, 1.3), 0.1), on_invalid="skip"),
        lambda: fa.FIRFilter(np.int64(2), fa.NLMS(np.float32(0.5)), dtype=complex, weights=[1j, 2]),
    ],
)
def test_settings_survive(make, tmp_path):
    original = make()
    original.freeze()
    original.save(tmp_path / "filter")
    loaded = fa.load(tmp_path / "filter")
    assert (loaded.rule, loaded.frozen) == (original.rule, True)
    loaded.reset()
    assert_array_equal(loaded.weights, original.weights)


def test_load_opens_models_too(tmp_path):
    fa.LinearModel([1, -0.8], [0, 0.5]).save(tmp_path / "model.json")
    assert_array_equal(fa.load(tmp_path / "model.json").a, [1, -0.8])
