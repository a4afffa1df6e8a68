"""The result in words, as the views and the panel show it."""
import re

import numpy as np
import pytest
from paraview import simple

from support import ROOT, Series, decompose, field_data, line, make_table, static, wave


def test_the_shown_mode_and_what_was_chosen():
    dmd = decompose([line(u=u) for u in 3 * wave(1, 1.3, -0.2) + wave(2, 2.5, -0.1)], ShownMode=2)
    record = field_data(dmd)
    assert record["Chosen"] == ["u, rank 4, delays 1"] and record["Caption"] == record["Captions"][1:]
    assert record["Caption"][0].startswith("Mode 2: frequency 2.5, period 0.4; growth rate -0.1, ")
    assert record["Caption"][0].endswith("% of the energy")


@pytest.mark.parametrize("unit, step, words", [
    ("ms", 1, "Mode 1: 125 Hz; growth rate -10 per second"),
    ("s", 5, "Mode 1: period 40 seconds; growth rate -0.002 per second"),
    ("h", 3, "Mode 1: period 24 hours; growth rate -0.0033 per hour"),
    ("h", 12, "Mode 1: period 4 days; growth rate -0.02 per day"),
    ("days", 182.625, "Mode 1: period 4 years; growth rate -0.02 per year"),
])
def test_times_with_a_unit_get_a_readable_one(unit, step, words):
    steps = np.arange(60.0)
    values = wave(1, 1 / 8, -0.01, steps)
    columns = {f"Time ({unit})": step * steps, "a": values[:, 0], "b": values[:, 9], "c": values[:, 20]}
    assert field_data(decompose(static(make_table(**columns))))["Caption"][0].startswith(words)


def test_an_estimate_ends_where_its_margin_does():
    noisy = wave(1, 1.3, 0) + 2 * np.random.default_rng(0).normal(size=(100, 64))
    (caption,) = field_data(decompose(noisy, using="BayesianDMD", Rank=2))["Caption"]
    value, margin = re.match(r"Mode 1: frequency (\S+) ± (\S+),", caption).groups()
    assert abs(float(value) - 1.3) < 2 * float(margin) and len(value) <= len(f"{float(margin):#.2g}")


def test_a_mode_that_noise_sustains_is_called_driven():
    tower = simple.CSVReader(FileName=[str(ROOT / "sample-data" / "tower.csv")])
    assert re.match(r"Mode 1: 1.5\d* Hz, driven; growth rate -", field_data(decompose(tower))["Caption"][0])


def test_a_window_and_a_frequency_have_their_own_modes():
    noise = 0.01 * np.random.default_rng(0).normal(size=(200, 64))
    times = 0.1 * np.arange(200)
    series = Series(np.where(times[:, None] < 10, wave(1, 1.25, 0, times), wave(1, 2.5, 0, times)) + noise)
    windowed = decompose(series, using="WindowedDMD", WindowLength=40)
    assert "frequency 1.25" in field_data(windowed, 2)["Caption"][0]
    assert "frequency 2.5" in field_data(windowed, 18)["Caption"][0]
    spectral = decompose(series, using="SpectralPOD", BlockLength=40, ShownFrequency=2.5, ShownMode=2)
    assert field_data(spectral)["Caption"][0].startswith("Mode 2: frequency 2.5, period 0.4; power ")
