import itertools
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from paraview import simple
from vtkmodules.vtkCommonDataModel import vtkImageData

import dynamicmodes
from support import TIMES, add_arrays, child_environment, decompose, make_table, static, wave

ROOT = Path(__file__).resolve().parents[2]


def titled(figure, start):
    return next(axes for axes in figure.axes if axes.get_title("left").startswith(start))


def volume(amplitude):
    """The same wave along x on every line of a box that is thinnest in y."""
    image = vtkImageData()
    image.SetDimensions(65, 3, 41)
    add_arrays(image.GetCellData(), {"cost $ in $": np.tile(amplitude, 2 * 40)})
    return image


def test_a_volume_is_drawn_by_its_middle_slice(tmp_path):
    dmd = decompose([volume(row) for row in wave()], Plane="Continuous")
    sources = len(simple.GetSources())
    figure = dynamicmodes.summary_figure(dmd)
    (picture,) = [image for axes in figure.axes for image in axes.images]
    assert picture.get_extent() == pytest.approx([0, 64, 0, 40], abs=1e-3)
    row = picture.get_array()[100]
    assert np.corrcoef(row, np.cos(np.linspace(0, 2 * np.pi, len(row))))[0, 1] > 0.99
    assert titled(figure, "Frequency").collections[0].get_offsets()[0].tolist() == pytest.approx([1.3, -0.2])
    assert len(simple.GetSources()) == sources and dmd.Plane == "Continuous"
    figure.savefig(tmp_path / "summary.pdf")
    assert (tmp_path / "summary.pdf").stat().st_size > 10000


def test_small_ellipses_are_magnified_and_say_so():
    noisy = wave() + 1e-3 * np.random.default_rng(0).standard_normal((100, 64))
    plane = titled(dynamicmodes.summary_figure(decompose(noisy, using="BayesianDMD")), "Eigenvalues")
    assert 0.01 < np.ptp(plane.patches[0].get_xy(), axis=0).max() < 0.5
    assert any(text.get_text().startswith("ellipse 1 ×") for text in plane.texts)


def test_intervals_say_their_level_and_labels_keep_apart():
    tones = sum(wave(k, 1.3 + 0.004 * k, 0) / k for k in range(1, 7))
    noisy = tones + 1e-3 * np.random.default_rng(0).standard_normal((100, 64))
    figure = dynamicmodes.summary_figure(
        decompose(noisy, using="BayesianDMD", CredibleLevel=0.9, Rank=12), modes=6
    )
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    titles = [text.get_text() for text in figure.findobj(Text) if text.get_text().startswith("Mode 1")]
    assert re.search(r"frequency 1\.30\d+ .* \(90%\)\ngrowth .* \(90%\)", titles[0])
    for plane in (titled(figure, "Eigenvalues, 90%"), titled(figure, "Frequency and growth, 90%")):
        boxes = [Text.get_window_extent(text, canvas.get_renderer()) for text in plane.texts]
        assert len(boxes) >= 6 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_table_is_drawn_by_channel():
    figure = dynamicmodes.summary_figure(
        decompose(static(make_table(time=TIMES, a=wave()[:, 0], b=wave()[:, 9])))
    )
    assert ["a", "b"] in [[label.get_text() for label in axes.get_xticklabels()] for axes in figure.axes]


def test_pod_is_drawn_with_its_energies():
    pod = decompose(wave(growth=0), using="ProperOrthogonalDecomposition", Weighting="Uniform")
    figure = dynamicmodes.summary_figure(pod)
    assert [bar.get_height() for bar in titled(figure, "Share").patches] == pytest.approx([0.5, 0.5])


def test_spectral_pod_is_drawn_at_its_peaks():
    steps = wave(1, 1.25, 0) + wave(5, 3.75, 0)
    spod = decompose(steps, using="SpectralPOD", ShownFrequency=2)
    figure = dynamicmodes.summary_figure(spod, modes=2)
    for title, wavenumber in (("Frequency 1.25", 1), ("Frequency 3.75", 5)):
        assert abs(np.fft.rfft(titled(figure, title).lines[0].get_ydata())).argmax() == wavenumber
    assert spod.ShownFrequency == 2


def test_windowed_dmd_is_drawn_in_time():
    figure = dynamicmodes.summary_figure(decompose(wave(), using="WindowedDMD"))
    assert titled(figure, "Growth").lines[-1].get_ydata() == pytest.approx(-0.2)
    assert titled(figure, "Track 1 at time").lines


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="Select a Dynamic Mode Decomposition"):
        dynamicmodes.summary_figure(simple.Sphere())
    with pytest.raises(ValueError, match="modes 1 to 1"):
        dynamicmodes.summary_figure(decompose(wave()), modes=[2])


def test_the_pvpython_tutorial_runs_without_a_display(tmp_path):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "tutorials" / "pvpython.md").read_text(), re.DOTALL
    )
    (tmp_path / "tutorial.py").write_text("\n".join(blocks))
    (tmp_path / "sample-data").symlink_to(ROOT / "sample-data")
    environment = {name: value for name, value in child_environment().items() if name != "DISPLAY"}
    result = subprocess.run(
        ["pvpython", "tutorial.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0 and "ERR|" not in result.stderr, result.stderr
    printed = [float(number) for number in re.findall(r"\d+\.\d+", result.stdout)]
    assert printed[:4] == pytest.approx([0.1632, 0.3263, 0.4895, 0.1632], abs=2e-4)
    assert all(
        (tmp_path / name).stat().st_size > 10000 for name in ("summary.png", "summary.pdf", "modes.vtp")
    )
