import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import resample_poly

import fogm_adapt as fa
from fogm_adapt import cli
from fogm_adapt.datasets.user_files import table_scene
from fogm_adapt.evaluation.contenders import CONTENDERS


@pytest.fixture
def command(signals, tmp_path, monkeypatch, capsys):
    """Runs `fogm-adapt compare` among some files; returns the exit status and the output."""
    x, echo, wanted = signals
    monkeypatch.chdir(tmp_path)
    for name, sound in {"noisy": echo + wanted, "noise": x, "speech": wanted}.items():
        soundfile.write(f"{name}.wav", sound, 8000, "DOUBLE")
    soundfile.write("both.wav", np.c_[x, echo + wanted], 8000, "DOUBLE")
    table = pd.DataFrame({"time": np.arange(x.size), "Valve": x, "Flow": echo + wanted})
    table.to_csv("log.csv", sep=";", decimal=",", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["fogm-adapt", "compare", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, capsys.readouterr().out

    return run


def removed_db(outcome):
    status, output = outcome
    assert status == 0
    return json.loads(output)["summary"][0]["removed_db"]


def test_sound_files_and_tables_score_as_their_arrays_do(command, signals):
    x, echo, wanted = signals
    for line, noiseless in [
        ("noisy.wav -r noise.wav", None),
        ("noisy.wav -r noise.wav --wanted speech.wav", echo),
        ("both.wav --channel 1 --reference-channel 0", None),
        ("log.csv --input valve --output flow", None),
    ]:
        expected = fa.compare(x=x, d=echo + wanted, noiseless=noiseless, rules="fogm", n_taps=8)
        found = removed_db(command(f"{line} --taps 8 --rule fogm --json"))
        assert found == pytest.approx(expected.summary.removed_db["FOGM"])


def test_a_reference_may_differ_in_rate_length_and_start(command, signals):
    soundfile.write("late.wav", resample_poly(signals[0][500:], 2, 1), 16_000, "DOUBLE")
    line = "noisy.wav -r late.wav --taps 32 --rule nlms"
    assert "No rule removed 1 dB" in command(line)[1]
    assert removed_db(command(f"{line} --delay 485 --json")) > 6


def test_named_scenes_give_a_table_a_csv_file_and_a_plot(command):
    status, output = command("arx --rule fogm,nlms --seeds 2 --csv runs.csv --plot curves.png")
    runs = pd.read_csv("runs.csv")
    assert status == 0 and len(runs) == 2 * 8 * 2
    assert f"{runs.gain_db[runs.rule == 'FOGM'].mean():+.1f}" in output.splitlines()[1]
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_help_names_every_scene_and_rule(command):
    words = command("--help")[1].replace("-\n", "-").replace(" ", "")
    assert all(name in words for name in (*fa.datasets.SCENE_NAMES, *CONTENDERS))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("noisy.wav", "needs a --reference"),
        ("noisy.wav -r noisy.wav", "the same signal"),
        ("noisy.wav -r gone.wav", "cannot read gone.wav"),
        ("log.csv -u valve -y flow --csv log.csv", "would overwrite"),
        ("log.csv -u valve -y level", "level"),
        ("log.csv -r noise.wav", "--input and --output"),
        ("both.wav -r noise.wav", "choose one with --channel"),
        ("both.wav --channel 2 -r noise.wav", "must be from 0 to 1"),
        ("log.csv arx", "one file"),
        ("arx -r noise.wav", "name the sound file"),
        ("arx --plot curves.doc", "cannot draw"),
        ("arx --csv gone/runs.csv", "does not exist"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(command, line, message):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    status, output = command(line)
    assert message in status and "\n" not in status and not output
    assert before == {file: file.read_bytes() for file in Path().iterdir()}


def test_a_table_follows_its_time_column(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.arange(600), rng.standard_normal((600, 2))])

    def scene(table):
        np.savetxt(tmp_path / "log.csv", table, delimiter=",", header="time,u,y", comments="")
        return table_scene(tmp_path / "log.csv", ["u"], "y")

    assert np.allclose(scene(rows[::-1]).d, scene(rows).d)
    with pytest.raises(fa.InputError, match="1 gap"):
        scene(np.delete(rows, slice(200, 250), axis=0))
