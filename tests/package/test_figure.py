import numpy as np
import pytest

import dynamicmodes
from test_arrays import TIMES, waves

pytest.importorskip("matplotlib")


def pictures(figure):
    return [image.get_array() for axes in figure.axes for image in axes.images]


def test_a_grid_is_drawn_as_it_is(tmp_path):
    result = dynamicmodes.dmd(waves(), TIMES, plane="Continuous")
    figure = result.plot()
    assert (np.array(pictures(figure)) == result.modes.real).all()
    assert result.spectrum["X"][0] == pytest.approx(0.5)
    figure.savefig(tmp_path / "summary.pdf")


def test_a_vector_is_drawn_by_its_strongest_component():
    result = dynamicmodes.dmd(waves()[..., None] * [1, 5, 0], TIMES)
    assert (pictures(result.plot(modes=[2]))[0] == result.modes[1, ..., 1].real).all()


@pytest.mark.parametrize(
    "data, labels",
    [
        ({"lift": waves()[:, 0, 0], "drag": waves()[:, 0, 3]}, ["lift", "drag"]),
        (waves()[:, 0, :3], ["0", "1", "2"]),
    ],
)
def test_channels_are_drawn_as_bars(data, labels):
    figure = dynamicmodes.dmd(data, TIMES).plot()
    assert labels in [[label.get_text() for label in axes.get_xticklabels()] for axes in figure.axes]


@pytest.mark.parametrize(
    "method, title", [("pod", "Share"), ("spectral_pod", "Frequency 0.125"), ("windowed_dmd", "Track 1 at")]
)
def test_the_other_methods_have_their_own(method, title):
    wave = np.cos(np.arange(40) - np.pi / 4 * np.arange(128)[:, None])
    figure = getattr(dynamicmodes, method)(wave).plot()
    assert any(axes.get_title("left").startswith(title) for axes in figure.axes)


def test_stems_stand_on_the_spectrum_by_what_the_modes_add_over_the_record():
    times, x = np.arange(400.0)[:, None], np.linspace(0, 2 * np.pi, 50, endpoint=False)
    brief = 3 * np.exp(-0.1 * times) * np.cos(2 * x - 2 * np.pi * 0.3 * times)
    result = dynamicmodes.dmd(np.cos(x - 2 * np.pi * 0.125 * times) + brief)
    axes = next(each for each in result.plot().axes if each.get_title("left") == "Power spectrum")
    (brief_frequency, brief_height), (frequency, height) = axes.collections[-1].get_offsets()
    assert (frequency, brief_frequency) == pytest.approx((0.125, 0.3)) and brief_height < 0.2 * height
    assert height == pytest.approx(result.power_spectrum["Power"].max(), rel=0.15)
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == result.power_spectrum["Power"].max()


def test_channels_show_magnitude_and_phase():
    turns = 2 * np.pi * 0.5 * TIMES
    figure = dynamicmodes.dmd({"lift": np.cos(turns), "drag": 2 * np.cos(turns - 1)}, TIMES).plot()
    bars = next(axes for axes in figure.axes if axes.get_ylabel().startswith("magnitude"))
    assert bars.patches[1].get_height() == pytest.approx(2 * bars.patches[0].get_height())
    (phases,) = (axes for axes in bars.get_shared_x_axes().get_siblings(bars) if axes is not bars)
    assert phases.lines[0].get_ydata() == pytest.approx([0, -1], abs=1e-6)


def test_the_array_the_component_the_crop_and_the_part_can_be_chosen():
    result = dynamicmodes.dmd({"p": waves()[..., None] * [1, 1], "v": waves()[..., None] * [1, 5]}, TIMES)
    (picture,) = pictures(result.plot(modes=1, array="v", component=0, crop=(2, 5, 1, 2), part="phase"))
    assert (picture == np.angle(result.modes["v"][0, 1:3, 2:6, 0])).all()
