"""The downloader meets only a server that these tests start on the loopback address."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from fogm_adapt import InputError, datasets
from fogm_adapt.datasets import download

NAME, CONTENT = "noise/hiss.dat", b"1 2 3\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one file of a registry whose address is a local server."""
    file = tmp_path / "hiss.dat"
    file.write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}/hiss.dat"
    entry = datasets.Recording(NAME, "tests", "MIT", hashlib.sha256(CONTENT).hexdigest(), url)
    monkeypatch.setattr(download, "registry", lambda: {NAME: entry})
    monkeypatch.setattr(download.pooch, "os_cache", lambda project: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FOGM_ADAPT_DATA", raising=False)
    yield file
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served, tmp_path):
    assert datasets.fetch(NAME) == tmp_path / "cache" / NAME
    served.unlink()
    assert datasets.fetch(NAME).read_bytes() == CONTENT


def test_a_damaged_copy_in_the_cache_is_replaced(served):
    datasets.fetch(NAME).write_bytes(b"1 2")
    assert datasets.fetch(NAME).read_bytes() == CONTENT


def test_a_download_with_the_wrong_checksum_is_not_kept(served, tmp_path):
    served.write_bytes(b"something else")
    with pytest.raises(InputError, match="wrong checksum"):
        datasets.fetch(NAME)
    assert not list((tmp_path / "cache/noise").iterdir())


def test_a_failed_download_says_how_to_get_the_file(served):
    served.unlink()
    with pytest.raises(InputError, match=r"http://127.*FOLDER/noise/hiss.dat.*FOGM_ADAPT_DATA"):
        datasets.fetch(NAME)


def test_the_data_folder_comes_first_and_is_never_written(served, tmp_path, monkeypatch):
    own = tmp_path / "own" / NAME
    own.parent.mkdir(parents=True)
    monkeypatch.setenv("FOGM_ADAPT_DATA", str(tmp_path / "own"))
    assert datasets.fetch(NAME) == tmp_path / "cache" / NAME
    assert not own.exists()

    own.write_bytes(CONTENT)
    assert datasets.fetch(NAME) == own

    own.write_bytes(b"edited")
    with pytest.raises(InputError, match="wrong checksum"):
        datasets.fetch(NAME)
    assert own.read_bytes() == b"edited"


def test_an_unknown_name_gets_the_nearest_one():
    with pytest.raises(InputError, match=r"noise/cleaner\.wav"):
        datasets.fetch("cleaner.wav")


def test_every_registered_recording_has_its_credit_and_checksum(recording):
    for name, entry in datasets.registry().items():
        assert entry.credit and entry.licence
        assert recording(name) == datasets.fetch(name)


def test_an_excerpt_is_resampled_looped_and_at_unit_power(recording):
    recording("speech/p286_011.wav")
    whole = datasets.read_recording("speech/p286_011.wav")
    part = datasets.excerpt("speech/p286_011.wav", 1, 10)
    assert len(whole) == pytest.approx(6.77 * 16_000, rel=1e-3)
    assert len(part) == 160_000 and part.std() == pytest.approx(1)
    assert np.corrcoef(part[len(whole) - 16_000 :][:9000], whole[:9000])[0, 1] == pytest.approx(1)


def test_the_demo_clip_ships_with_its_credit():
    speech = datasets.demo_speech()
    assert speech.shape == (160_000,) and 0.01 < speech.std() < abs(speech).max() < 1
    assert "LibriVox" in (download.BUNDLED / "demo-speech.txt").read_text()
