"""The manual's code runs: each page's Python blocks, each example, and each docstring."""

import doctest
import importlib
import pkgutil
import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot
import pytest

import fogm_adapt

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    matplotlib.pyplot.close("all")


def run(script, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch):
    Path("page.py").write_text("\n".join(BLOCK.findall(page.read_text("utf-8"))), "utf-8")
    run(Path("page.py").resolve(), monkeypatch)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, monkeypatch, capsys, recording):
    if re.search(r"\b(fetch|excerpt|read_recording)\(", script.read_text("utf-8")):
        recording("noise/cleaner.wav")
    run(script, monkeypatch)
    assert capsys.readouterr().out


def test_docstrings():
    modules = pkgutil.walk_packages(fogm_adapt.__path__, "fogm_adapt.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0
