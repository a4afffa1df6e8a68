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
