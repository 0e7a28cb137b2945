import re

import numpy as np
import soundfile
from matplotlib.image import imread
from typer.testing import CliRunner

from fogm_adapt.cli import app
from fogm_adapt.datasets import demo_speech


def test_the_sounds_are_as_clean_as_the_demo_says_and_nothing_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fogm-demo").mkdir()
    (tmp_path / "fogm-demo/noisy.wav").write_text("the user's")
    (tmp_path / "fogm-demo-2").write_text("the user's too")
    output = CliRunner().invoke(app, ["demo"], catch_exceptions=False).output
    assert (tmp_path / "fogm-demo/noisy.wav").read_text() == "the user's"
    assert (tmp_path / "fogm-demo-2").read_text() == "the user's too"
    assert "fogm-demo-3" in output

    def noise_db(name):
        noise = soundfile.read(f"fogm-demo-3/{name}.wav")[0] - demo_speech()
        return np.mean(10 * np.log10(np.mean(noise.reshape(-1, 400) ** 2, axis=1)))

    heard = {rule: noise_db("noisy") - noise_db(rule.lower()) for rule in ("FOGM", "LMS", "NLMS")}
    heard["denoise"] = noise_db("room-noisy") - noise_db("room-clean")
    printed = dict(re.findall(r"(\w+) +([\d.]+) dB", output))
    np.testing.assert_allclose([float(printed[k]) for k in heard], list(heard.values()), atol=0.1)
    assert heard["FOGM"] > max(heard["LMS"], heard["NLMS"]) + 6
    assert heard["denoise"] > 25
    assert imread("fogm-demo-3/demo.png").std() > 0.1
