"""POD, Spectral POD and Windowed DMD in ParaView. tests/package has their numerics."""
import numpy as np
import pytest
from paraview import simple

from support import (
    DYNAMICS,
    ROOT,
    Series,
    X,
    decompose,
    field_data,
    make_table,
    point_arrays,
    reconstruct,
    static,
    table,
    wave,
)

METHODS = ["ProperOrthogonalDecomposition", "SpectralPOD", "WindowedDMD"]


def sample(name):
    return simple.OpenDataFile(str(ROOT / "sample-data" / name))


def test_the_start_up_grows_and_settles():
    columns = table(decompose(sample("startup.pvd"), using="WindowedDMD"))
    time, growth, frequency = (
        columns[name][columns["Track"] == 1] for name in ("Time", "GrowthRate", "Frequency")
    )
    # The part of the flow that breaks its mirror symmetry grows at this rate about that time.
    assert np.interp(33.6, time, growth) == pytest.approx(0.166, abs=0.015)
    assert np.all(np.diff(growth) < 1e-3) and abs(growth[-1]) < 1e-3
    # That part turns at 0.123 to 0.126 until it saturates, and then ever faster.
    assert frequency[:3] == pytest.approx(0.124, rel=0.05)
    assert np.all(np.diff(frequency[2:]) > 0) and frequency[-1] == pytest.approx(0.1632, rel=0.01)


def test_one_wave_packet_rules_the_peak_of_the_jet():
    result = decompose(sample("jet.pvd"), using="SpectralPOD")
    spectrum = table(result, 2)
    peak = spectrum["Frequency"] == field_data(result)["ShownFrequency"]
    assert (
        0.1 < spectrum["Frequency"][peak] < 0.16
        and spectrum["mode01_low"][peak] > 4 * spectrum["mode02"][peak]
    )


def test_the_mesh_follows_the_slider_and_each_step_is_read_once():
    series = Series(np.vstack([wave(1, growth=0), wave(4, growth=0)]))
    result = decompose(series, using="WindowedDMD", PointArrays=["u"], WindowLength=30)
    for time, wavenumber in ((2, 1), (18, 4), (3, 1)):
        fields = point_arrays(result, time)
        assert abs(np.fft.fft(fields["u_real"] + 1j * fields["u_imag"])).argmax() == len(X) - wavenumber
    result.WindowLength = 20
    assert field_data(result)["WindowLength"] == [20]
    assert sorted(series.reads) == list(range(200))


def test_while_accumulating_the_last_window_is_the_present():
    series = Series(np.vstack([wave(growth=-0.1)[:40], wave(growth=0.2)[:40]]))
    result = simple.WindowedDMD(Input=series.source, Accumulate=1, WindowLength=20)
    latest = [table(result, time=time).get("GrowthRate", [np.nan])[-1] for time in series.times]
    assert np.isnan(latest[0]) and [latest[39], latest[79]] == pytest.approx([-0.1, 0.2])


def test_pod_is_reconstructed():
    steps = 3 + wave() + wave(2, 2.1)
    result = decompose(steps, using="ProperOrthogonalDecomposition")
    assert len(table(result)["Mode"]) == 4
    assert point_arrays(result)["u_mean"] == pytest.approx(steps.mean(0))
    assert point_arrays(reconstruct(result), 0.7)["u"] == pytest.approx(steps[7])


def test_a_spectral_mode_is_filmed():
    result = decompose(wave(frequency=1.25, growth=0)[:96], using="SpectralPOD")
    assert field_data(result)["ShownFrequency"] == pytest.approx([1.25])
    film = reconstruct(result, Coefficients="One Cycle")
    first, half = (point_arrays(film, time)["u"] for time in (0, 0.4))
    assert half == pytest.approx(-first) and np.mean(first**2) == pytest.approx(0.5)


@pytest.mark.parametrize("using", METHODS)
def test_a_table_has_a_row_for_each_channel(using):
    angle = 0.7 * np.arange(200)
    result = decompose(static(make_table(a=np.cos(angle), b=50 * np.sin(angle))), using=using)
    assert table(result, 0)["Channel"] == ["a", "b"]
    assert len(table(result)["Mode"]) > 0


def test_no_step_of_a_clean_start_up_is_an_outlier():
    """Its last steps are all far from what its quiet first half predicts."""
    modes = decompose(sample("startup.pvd"), TimeWindow=[0, 68])
    assert len(table(modes, DYNAMICS)["Time"]) == 131
