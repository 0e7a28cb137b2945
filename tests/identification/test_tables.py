"""Logs as spreadsheets and loggers save them give the model of the clean file, or a reason."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat
from scipy.signal import lfilter

import fogm_adapt as fa
from fogm_adapt.files.tables import read_table

U = np.random.default_rng(0).uniform(-900, 900, 60).round(2)
Y = 2000 + lfilter([0, 0.5], [1, -0.8], U)
HEADER = "time,heater,température"
ROWS = [f"{30 * n},{u:.2f},{y:.6f}" for n, (u, y) in enumerate(zip(U, Y, strict=True))]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
GIVEN = ["--na", 1, "--nb", 1, "--nk", 1, "--method", "arx", "--json"]


def european(separator):
    return CLEAN.replace(",", separator).replace(".", ",")


def inserted(line):
    return "\n".join([HEADER, *ROWS[:20], line, *ROWS[20:]])


def noted(note, *rows):
    return "\n".join([HEADER + ",note", *(f"{x},{note * (n in rows)}" for n, x in enumerate(ROWS))])


def stamped(form, header=HEADER):
    stamps = pd.date_range("2024-02-01 23:50", periods=60, freq="30s").strftime(form)
    return "\n".join(
        [header, *(x + row[row.index(",") :] for x, row in zip(stamps, ROWS, strict=True))]
    )


FORMS = {
    "clean": CLEAN,
    "semicolons, decimal commas": european(";"),
    "tabs, decimal commas": european("\t"),
    "spaces, decimal commas": european("   "),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', european(";")).replace(";", ","),
    "aligned": "time (s)  heater (W)  température (°C)\n" + "\n".join(ROWS).replace(",", "    "),
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "tabs that align": CLEAN.replace(",-", "\t\t-").replace(",", "\t"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "upper case": CLEAN.upper(),
    "titles": "Rig 7,,\nDate,2024-02-01,\nRate,100,\n,,\n" + CLEAN,
    "units row": CLEAN.replace(HEADER, HEADER + "\ns,W,°C"),
    "group row": "clock,plant,\n" + CLEAN,
    "units in cells": re.sub(r"(\d)\n", r"\1 °C\n", CLEAN),
    "thousands": re.sub(r",(\d)(\d{3}\.\d+)\n", r',"\1,\2"\n', CLEAN),
    "minus signs": CLEAN.replace("-", "−"),
    "empty row": inserted(",,"),
    "remark": inserted("# valve checked"),
    "header again": inserted(HEADER),
    "total": CLEAN + "Total,1,2\n,,\n",
    "ISO dates": stamped("%Y-%m-%dT%H:%M:%S+01:00"),
    "day first": stamped("%d.%m.%Y %H:%M:%S"),
    "month first": stamped("%m/%d/%Y %I:%M:%S %p"),
    "time of day": stamped("%H:%M:%S"),
    "date and time": stamped("%d/%m/%Y,%H:%M:%S", "date," + HEADER),
    "aligned dates": stamped("%Y-%m-%d %H:%M:%S").replace(",", " "),
    "line break in the first row": noted('"started\nby Ann"', 0),
    "line breaks in notes": noted('"a ""b""\r\n\r\n2 valves, shut"', 0, 1, 30, 59),
    "line breaks in the header": CLEAN.replace(HEADER, 'time,"heater\n(W)","température\n(°C)"'),
    "line break in a title": '"Rig 7\nrun 2",,\n' + CLEAN,
    "open quote in a title": '"Rig 7\n' + CLEAN.replace("heater", '"heater"'),
    "padded with zero bytes": CLEAN + "\0" * 500,
    "inches": noted('2" pipe', 0, 30),
    "cut off in the last row": noted("ok", *range(60)) + "\n1800,5.25,20",
    **{x: CLEAN.encode(x) for x in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
}


def saved(folder, content):
    path = folder / "log.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_model(tmp_path, command, assert_plant, form):
    result = command(saved(tmp_path, FORMS[form]), "-u", "heater", "-y", "Température", *GIVEN)
    assert result.refusal is None
    assert_plant(result.json["a"], result.json["b"], 1e-7)
    assert [result.json[x] for x in ("n_rows", "n_gaps", "sample_time")] == [60, 0, 30]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_no_header_keeps_its_first_row(tmp_path, encoding):
    table = read_table(saved(tmp_path, "\n".join(ROWS).encode(encoding)))
    assert_allclose(table.columns([1, 2, 3]), np.column_stack([30 * np.arange(60), U, Y]))
    assert table.time_column() == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows of numbers"),
        (CLEAN.replace(".", ","), "3 names but the rows have 5 cells"),
        (CLEAN.replace("time", "heater"), "several columns called 'heater'"),
        (CLEAN.replace("heater", "valve"), "it has 1 'time', 2 'valve'"),
        (inserted("600,about 5,1"), "'about 5' in data row 21"),
        (inserted("600,5 kW,1"), "'5 kW' in data row 21"),
        (inserted('600,"1,5",1'), "'1,5' in data row 21"),
        (inserted("600,1,2,3,4"), "do not line up"),
        (noted('"', 20, 21), "quote .* in data row 21 runs on"),
        (noted('"open', 20, 40), "quote .* in data row 21 runs on"),
        ("heater\ty\n1,234\t5\n2,345\t6\n1,500\t7\n", "decimals or thousands"),
        (b"PK\3\4" + bytes(range(256)), "not a table"),
    ],
    ids=lambda x: str(x)[:20],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(fa.InputError, match=cause):
        read_table(saved(tmp_path, content)).column("heater")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("names", [["°C", "µm", "€"], ["Señal", "Vazão", "Höhe"]])
@pytest.mark.parametrize("shift", range(3))  # a long file's first part may end inside a character
def test_accents_survive(tmp_path, encoding, names, shift):
    text = " " * shift + ",".join(names) + "\n" + "1°,2°,3°\n" * 30_000
    assert read_table(saved(tmp_path, text.encode(encoding))).names == names


def test_another_code_page_is_read_by_number(tmp_path):
    text = CLEAN.replace(HEADER, "時間,流量、入口,温度")
    assert_allclose(read_table(saved(tmp_path, text.encode("cp932"))).column(2), U)


@pytest.mark.parametrize("mark", [-999.9, -9999, 32767, 65535])
def test_a_loggers_mark_for_no_reading_is_missing(command, write_log, assert_plant, mark):
    y = np.where(np.isin(np.arange(60), [9, 40]), mark, Y)
    result = command(write_log(u=U, y=y), *GIVEN).json
    assert_plant(result["a"], result["b"])
    assert result["dropped_rows"] == 2


def test_an_input_often_at_full_scale_is_kept(plant, rng):
    u = rng.choice([0, 1000, 65535], 100)
    assert fa.identify(u, plant(u), na=1, nb=1, nk=1, method="arx").dropped_rows == 0


def test_pandas_numbering_of_columns_is_not_a_row(tmp_path):
    table = read_table(saved(tmp_path, pd.DataFrame(np.column_stack([U, Y])).to_csv()))
    assert_allclose(table.column(3), Y)


def test_the_decimal_mark_settles_the_doubt(tmp_path):
    path = saved(tmp_path, "u\ty\n1,234\t5\n2,345\t6\n1,500\t7\n")
    assert [read_table(path, mark).column("u")[0] for mark in ".,"] == [1234, 1.234]


def test_missing_cells_and_switches(tmp_path):
    rows = ["1,ON", "2,off", "n/a,on", "#DIV/0!,on", "-,on", ",on", "7,TRUE"]
    table = read_table(saved(tmp_path, "\n".join(["a,b", *rows])))
    assert_allclose(table.columns(["a", "b"]).T, [[1, 2, *[np.nan] * 4, 7], [1, 0, 1, 1, 1, 1, 1]])


def test_a_short_row_of_aligned_text_is_not_shifted(tmp_path):
    table = read_table(saved(tmp_path, inserted("600,5").replace(",", " ")))
    assert np.isnan(table.columns([1, 2, 3])[20]).all()


def test_a_word_far_down_a_long_file_is_found(tmp_path):
    rows = "1,5;2\n" * 400_000
    assert read_table(saved(tmp_path, rows + "-;2\n2,5;1")).column(1)[[0, -1]].tolist() == [
        1.5,
        2.5,
    ]
    with pytest.raises(fa.InputError, match="'oops' in data row 400,001"):
        read_table(saved(tmp_path, rows + "oops;2\n" + rows[:600])).column(1)


def test_numpy_and_matlab_files(tmp_path):
    both = np.column_stack([U, Y])
    np.save(tmp_path / "log.npy", both)
    savemat(tmp_path / "log.mat", {"gain": 2.0, "run": {"u": U, "y": Y[:, None]}, "all": both})
    assert_allclose(read_table(tmp_path / "log.npy").columns([1, 2]), both)
    assert_allclose(read_table(tmp_path / "log.mat").columns(["run.u", "all:2"]), both)
    for name in ("log.npy", "log.mat"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:400])
        with pytest.raises(fa.InputError, match="not a whole"):
            read_table(tmp_path / name)


def test_huge_claims_and_pickles_are_refused(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    np.save(tmp_path / "pickle.npy", np.array([{}, {}]))
    for name in ("huge.npy", "pickle.npy"):
        with pytest.raises(fa.InputError, match="not a whole"):
            read_table(tmp_path / name)
    with pytest.raises(fa.InputError, match="limit of 4,096 columns"):
        read_table(saved(tmp_path, ("1," * 5000 + "\n") * 4))
