import itertools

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


def daily(method, **properties):
    """Three channels of hourly readings, with cycles of a day and its fractions."""
    hours, noise = np.arange(1200), np.random.default_rng(0)
    table = {
        f"thermometer_{k}": sum(np.cos(2 * np.pi * n * (hours / 24 + k / 7)) / n for n in range(1, 7))
        + 1e-3 * noise.standard_normal(len(hours))
        for k in range(3)
    }
    dates = np.datetime64("2020-01-01T00") + hours
    return getattr(dynamicmodes, method)(table, dates, time_unit="Hour", **properties)


def titled(figure, start):
    return next(axes for axes in figure.axes if axes.get_title("left").startswith(start))


def test_every_method_counts_in_a_readable_unit_and_says_its_level():
    power = titled(daily("spectral_pod", block_length=240, credible_level=0.8).plot(), "Power of each")
    frequencies, density = max((line.get_data() for line in power.lines[:3]), key=lambda xy: xy[1].max())
    assert power.get_xlabel() == "Frequency, per day" and "80% band" in power.get_title("left")
    assert frequencies[density.argmax()] == pytest.approx(1)

    tracks = titled(daily("windowed_dmd", window_length=300).plot(), "Frequency, per day, with 95%")
    assert tracks.get_xlabel() == "Days from the start"
    assert tracks.lines[-1].get_ydata() == pytest.approx(1, abs=1e-3)
    assert 0 < tracks.lines[-1].get_xdata().min() < tracks.lines[-1].get_xdata().max() < 50

    errors = titled(daily("pod").plot(), "What the modes leave")
    assert errors.lines[0].get_xdata() == pytest.approx(np.arange(1200) / 24)


@pytest.mark.parametrize(
    "low, value, high, text",
    [
        (0.065, 0.103, 0.141, "0.103 ± 0.038"),
        (-3.9, -1.9, 0.1, "-1.9 ± 2.0"),
        (0, 0, 0.22, "0.00 to 0.22"),
        (-4.4e-6, 1.2e-6, 6.8e-6, "(1.2 ± 5.6)×10⁻⁶"),
        (12000, 12340, 12680, "12340 ± 340"),
        (1.3 - 2e-12, 1.3, 1.3 + 2e-12, "1.300000 ± 2e-12"),
    ],
)
def test_a_value_has_the_digits_of_its_interval(low, value, high, text):
    from dynamicmodes.figure.titles import with_interval
    from dynamicmodes.figure.units import Unit

    assert with_interval({"X": value, "XLow": low, "XHigh": high}, "X", 4, Unit(), "95%") == f"{text} (95%)"


def drawn_texts(figure, monkeypatch):
    """Each text that reaches the page, with its box."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text

    canvas, draw, texts = FigureCanvasAgg(figure), Text.draw, {}

    def record(text, renderer):
        draw(text, renderer)
        # The box of a slanted text says little of where its letters are.
        if text.get_visible() and text.get_text() and text.get_rotation() % 90 == 0:
            texts[text] = Text.get_window_extent(text, renderer).padded(-0.5)

    monkeypatch.setattr(Text, "draw", record)
    canvas.draw()
    return [(text.get_text(), box) for text, box in texts.items()]


@pytest.mark.parametrize("method", ["dmd", "bayesian_dmd", "pod", "spectral_pod", "windowed_dmd"])
def test_no_text_overprints_another_or_leaves_the_page(method, monkeypatch):
    figure = daily(method).plot(modes=6)
    texts = drawn_texts(figure, monkeypatch)
    assert len(texts) > 30
    assert [(a, b) for (a, one), (b, other) in itertools.combinations(texts, 2) if one.overlaps(other)] == []
    assert [text for text, box in texts if figure.bbox.count_contains(box.corners()) < 4] == []


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
def test_a_title_says_if_its_mode_is_driven_or_drifts():
    steps, noise = np.arange(1000.0), np.random.default_rng(0).standard_normal((1000, 2)) @ [1, 1j]
    states = {
        "Mode 1:": np.exp(0.5j * steps) + 0.01 * noise,
        "Mode 1, driven:": np.convolve(noise, (0.9 * np.exp(0.5j)) ** steps)[:1000],
        "drifting:": np.exp(0.5j * steps + 1e-4j * steps**2) + 0.01 * noise,
    }
    for words, state in states.items():
        figure = dynamicmodes.dmd({"x": state.real, "y": state.imag}).plot(modes=1)
        texts = figure.findobj(lambda each: hasattr(each, "get_text"))
        assert any(words in text.get_text() for text in texts)
