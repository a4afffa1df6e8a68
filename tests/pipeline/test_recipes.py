"""Each page of docs/recipes is a script, and finds what its sample is known to hold."""
import re

import numpy as np
import pytest
from pytest import approx

from support import ROOT, point_arrays


@pytest.fixture
def cook(tmp_path, monkeypatch):
    """Runs a page, and returns its variables."""
    (tmp_path / "sample-data").symlink_to(ROOT / "sample-data")
    monkeypatch.chdir(tmp_path)

    def run(name):
        page, names = (ROOT / "docs" / "recipes" / f"{name}.md").read_text(encoding="utf-8"), {}
        exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
        assert (tmp_path / f"{name}.png").stat().st_size > 10000
        return names

    return run


def test_start_up(cook):
    names = cook("start-up")
    middles, growth, frequency = (np.array(names["tracks"][name])
                                  for name in ("Time", "track01_GrowthRate", "track01_Frequency"))
    # The shedding is the part of the flow that breaks its mirror symmetry.
    reader = names["windowed"].Input[0]
    times = np.array(reader.TimestepValues)
    flow = np.array([point_arrays(reader, time)["U"][:, :2].reshape(19, 48, 2) for time in times])
    size = np.linalg.norm((flow - flow[:, ::-1] * [1, -1]).reshape(len(times), -1), axis=1)
    for middle, rate in zip(middles, growth):
        # The mean rate under the window's taper. Where one mode fits the window, its strong end counts more.
        taper = np.maximum(1 - ((times - middle) / (middles[0] - times[0])) ** 2, 0)
        slopes = [np.average(np.gradient(np.log(size), times), weights=taper * size**k) for k in (0, 2)]
        assert min(slopes) - 0.01 < rate < max(slopes) + 0.01
    assert growth[0] > 0.1 and (growth[-1], frequency[-1]) == approx((0, 0.163), abs=0.002)


def test_turbulence(cook):
    names = cook("turbulence")
    assert 0.1 <= names["frequency"] <= 0.16 and names["share"] > 0.6


def test_climate(cook):
    modes = cook("climate")["modes"]
    assert modes["Period"][0] == approx(1, abs=1 / 365) and abs(modes["GrowthRate"][0]) < 1e-3
    assert modes["Driven"][0] < 0.1 and modes["Driven"][1] > 0.7
    # Against the truth, at four times the deviation that a 95% interval stands for.
    for name, truth in [("Frequency", 1 / 4), ("GrowthRate", -1 / 3)]:
        width = modes[f"{name}High"][1] - modes[f"{name}Low"][1]
        assert abs(modes[name][1] - truth) < width < abs(truth) * 2


def test_vibration(cook):
    names = cook("vibration")
    assert np.sort(names["natural"]) / (2 * np.pi) == approx([1.514, 4.359, 6.678, 8.192], rel=0.01)
    assert (np.array(names["least"]) < 0.02).all() and (np.array(names["most"]) > 0.02).all()


def test_coming_from_pydmd(cook):
    names = cook("pydmd")
    assert names["rows"]["Frequency"] == approx([0.4, 1.1], abs=0.003)
    assert names["rows"]["GrowthRate"] == approx([0, -0.2], abs=0.01) and names["modes"].shape == (300, 4)
    # Exact DMD, as its paper states it.
    before, after = names["X"][:, :-1], names["X"][:, 1:]
    left, values, right = np.linalg.svd(before, full_matrices=False)
    expected = np.linalg.eigvals(left[:, :3].T @ after @ right[:3].T / values[:3])
    found = names["exact"].eigenvalues
    assert np.sort_complex(found["Real"] + 1j * found["Imag"]) == approx(
        np.sort_complex(expected[expected.imag >= 0]), abs=1e-6)
