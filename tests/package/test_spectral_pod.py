"""Spectral POD against a direct computation, and its bands against a linear system's true spectrum."""
import numpy as np
import pytest
from pytest import approx

import dynamicmodes


def direct(data, length, hop, step=1.0):
    """The power, modes x frequencies, and at each frequency the modes as columns."""
    window = np.sin(np.pi * np.arange(length) / length)[:, None] ** 2
    data = data - data.mean(0)
    blocks = [
        np.fft.rfft(window * data[at : at + length], axis=0) for at in range(0, len(data) - length + 1, hop)
    ]
    shapes, sizes, _ = np.linalg.svd(np.stack(blocks, -1), full_matrices=False)
    power = sizes.T**2 * step / np.sum(window**2) / len(blocks) / data.shape[1]
    power[:, 1 : (length + 1) // 2] *= 2
    return power, shapes


def by_mode(result, column="Power"):
    return result.modal_power[column].reshape(int(result.modal_power["Mode"].max()), -1)


def red_field(steps, values, seed=0):
    """Of full rank, with a power that falls through eight decades."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=(steps, values)), axis=0)
    return 3 + np.fft.irfft(spectrum * np.logspace(0, -4.2, len(spectrum))[:, None], steps, axis=0)


@pytest.mark.parametrize(
    "steps, values, length, overlap",
    [(5000, 2500, 256, 0.5), (400, 777, 45, 0.2), (3000, 5, 64, 0.75), (600, 101, 100, 0), (900, 1, 32, 0.5)],
)
def test_it_equals_a_direct_computation(steps, values, length, overlap):
    data = red_field(steps, values)
    result = dynamicmodes.spectral_pod(
        data, 0.1 * np.arange(steps), block_length=length, overlap=overlap, shown_frequency=4.5
    )
    power, shapes = direct(data, length, length - int(overlap * length), 0.1)
    assert by_mode(result) == approx(power, rel=1e-6, abs=0)
    assert by_mode(result, "Frequency")[0] == approx(np.fft.rfftfreq(length, 0.1))
    mode = result.fields["X_real"] + 1j * result.fields["X_imag"]
    shown = round(result.field_data["ShownFrequency"] * length * 0.1)
    assert abs(shown - 0.45 * length) <= 0.5
    assert np.mean(abs(mode) ** 2) == approx(1, rel=1e-5)
    assert abs(np.vdot(shapes[shown, :, 0], mode)) == approx(np.sqrt(values), rel=1e-5)


def travelling(values=600, steps=1024):
    x = np.linspace(0, 2 * np.pi, values, endpoint=False)
    j = np.arange(steps)[:, None]
    return x, 7 + 2 * np.cos(x - 2 * np.pi * j / 8) + np.cos(3 * x - 2 * np.pi * j / 4)


@pytest.mark.parametrize("values", [60, 600])
def test_the_highest_peak_is_shown_and_can_be_filmed(values):
    x, data = travelling(values)
    result = dynamicmodes.spectral_pod(data)
    assert result.field_data["ShownFrequency"] == 1 / 8
    spectrum = result.power_spectrum
    assert spectrum["Power"].sum() * spectrum["Frequency"][1] == approx(data.var())
    assert not np.any(spectrum["mode05"] <= 0), "a zero would keep the chart from its logarithmic axis"
    film = result.reconstruct([0, 2], coefficients="One Cycle")
    start = np.angle(np.vdot(np.exp(1j * x), film[0]))
    assert film == approx(2 * np.cos(x + start - np.array([[0], [np.pi / 2]])), abs=1e-6)
    result.update(shown_frequency=0.26, block_length=16)
    assert abs(np.fft.fft(result.modes[0]))[-3] == approx(values)


def test_the_second_mode_of_a_frequency():
    random = np.random.default_rng(3)
    data = red_field(500, 600) * random.uniform(0, 3, 600) ** 3
    result = dynamicmodes.spectral_pod(data, block_length=32, shown_frequency=0.125, shown_mode=2)
    assert result.field_data["ShownMode"] == 2
    assert abs(np.vdot(direct(data, 32, 16)[1][4, :, 1], result.modes[0])) == approx(np.sqrt(600))


def test_arrays_of_different_units_count_alike():
    first, second = red_field(300, 600), red_field(300, 600, 1)
    result = dynamicmodes.spectral_pod({"u": first, "p": 1e5 * second}, block_length=32)
    scaled = [each / (each - each.mean(0)).std() for each in (first, second)]
    assert by_mode(result) == approx(2 * direct(np.hstack(scaled), 32, 16)[0], rel=1e-6)


def test_gaps_and_lost_steps_are_bridged():
    _, data = travelling()
    data[np.random.default_rng(4).random(data.shape) < 0.02] = np.nan
    kept = np.setdiff1d(np.arange(1024), [200, *range(500, 540)])
    with pytest.warns(dynamicmodes.DataWarning, match="1 of 984 were interpolated"):
        result = dynamicmodes.spectral_pod(data[kept], kept, block_length=64)
    assert by_mode(result)[0, [8, 16]] == approx(np.array([2, 0.5]) * 64 / 1.5, rel=0.01)


def test_memory_that_is_too_small_is_named():
    with pytest.warns(dynamicmodes.DataWarning, match="Raise MemoryLimit"):
        dynamicmodes.spectral_pod(red_field(400, 600), directions=20)


@pytest.mark.parametrize(
    "properties, cause",
    [
        ({"block_length": 2000}, "stretch without a break has 1024"),
        ({"shown_frequency": 0.7}, "reach from 0 to 0.5"),
        ({"shown_mode": 99}, "ShownMode is 99"),
        ({"overlap": 1}, "Overlap"),
    ],
)
def test_settings_that_cannot_be_met(properties, cause):
    with pytest.raises(dynamicmodes.Error, match=cause):
        dynamicmodes.spectral_pod(travelling(60)[1], **properties)


def driven_system(random, states, values, steps):
    """Snapshots of a stable linear system under white noise, and a function for its true modal power."""
    operator = random.normal(size=(states, states))
    operator *= 0.85 / abs(np.linalg.eigvals(operator)).max()
    forcing = random.normal(size=(states, states)) * 0.6 ** np.arange(states)
    shapes = random.normal(size=(values, states))
    record = random.normal(size=(steps + 100, states)) @ forcing.T
    for j in range(1, len(record)):
        record[j] += operator @ record[j - 1]

    def truth(length):
        """Modes x frequencies: as it is, and as a Hann window of this length blurs it."""
        fine = np.arange(16 * length)
        turns = np.exp(2j * np.pi * fine / len(fine))[:, None, None] * np.eye(states)
        response = np.linalg.qr(shapes)[1] @ np.linalg.inv(turns - operator) @ forcing
        cross = 2 / values * response @ response.conj().transpose(0, 2, 1)
        kernel = abs(np.fft.fft(np.sin(np.pi * np.arange(length) / length) ** 2, len(fine))) ** 2
        blurred = np.fft.ifft(
            np.fft.fft(cross, axis=0) * np.fft.fft(kernel / kernel.sum())[:, None, None], axis=0
        )
        return [np.linalg.eigvalsh(each[16 : 8 * length : 16]).T[::-1] for each in (cross, blurred)]

    return record[100:] @ shapes.T, truth


@pytest.mark.parametrize("states, steps", [(1, 2000), (2, 600), (4, 5000), (8, 2000)])
def test_the_bands_hold_the_true_spectrum(states, steps):
    """A weak mode also holds what the window blurs in from the strong ones beside it."""
    random = np.random.default_rng(states)
    held = []
    for _ in range(20):
        data, truth = driven_system(random, states, 20, steps)
        result = dynamicmodes.spectral_pod(data)
        sharp, blurred = truth(int(result.field_data["BlockLength"]))
        power = np.vstack([sharp[:1], blurred[1:4]])
        low, high = (by_mode(result, name)[: len(power), 1:-1] for name in ("PowerLow", "PowerHigh"))
        held.append(((low <= power) & (power <= high)).mean(1))
    assert np.mean(held, 0) == approx(0.94, abs=0.04)


@pytest.mark.filterwarnings("error::dynamicmodes.DataWarning")
@pytest.mark.parametrize("seed", range(8))
def test_waves_that_are_smooth_on_the_mesh_lose_no_step(seed):
    random = np.random.default_rng(seed)
    places, orders = np.linspace(0, 2 * np.pi, 30_000), np.arange(10)
    turns = np.outer(np.arange(60), 0.03 + 0.042 * orders + random.uniform(0, 0.01, 10))
    waves = (0.8**orders * np.exp(2j * np.pi * turns)) @ np.exp(1j * np.outer(1 + 2 * orders, places))
    data = waves.real.astype(np.float32) + 0.01 * random.standard_normal(waves.shape, np.float32)
    assert dynamicmodes.spectral_pod(data).field_data["Steps"] == 60
