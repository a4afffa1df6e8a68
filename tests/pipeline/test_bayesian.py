"""The Bayesian DMD filter: its ports and properties. The samplers are tested in the core."""
import numpy as np
import pytest
from paraview import simple

from support import (DRAWS, DYNAMICS, SPECTRUM, Series, X, decompose, field_data, is_empty, line,
                     point_arrays, table, wave)

MODELS = [{}] + [{"Model": "Paired", "ModePrior": prior} for prior in ("Per Mode", "Per Point", "Sparse")]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.get("ModePrior", "State Space"))


def noisy(snapshots, deviation=0.05):
    return snapshots + np.random.default_rng(0).normal(scale=deviation, size=snapshots.shape)


def bayesian(*inputs, **properties):
    return decompose(*inputs, using="BayesianDMD", **properties)


@each_model
def test_every_port_has_its_posterior(model, messages):
    result = bayesian(noisy(wave()), **model)
    modes = table(result)
    assert modes["Frequency"] == pytest.approx([1.3], abs=0.02)
    assert modes["FrequencyLow"] < modes["Frequency"] < modes["FrequencyHigh"]
    assert modes["GrowthRateLow"] < modes["GrowthRate"] < modes["GrowthRateHigh"]
    assert modes["ESS"] >= 400
    assert not model or modes["RHat"] < 1.01
    draws = table(result, DRAWS)
    assert np.var(draws["Real"], ddof=1) == pytest.approx(modes["VarReal"][0])
    assert set(draws["Mode"]) == {1}
    fields = point_arrays(result)
    errors = abs(fields["u_real"] + 1j * fields["u_imag"] - np.exp(-1j * X))
    assert 0.5 < np.sqrt(np.mean(errors**2) / np.mean(fields["u_stddev"] ** 2)) < 2
    assert len(table(result, DYNAMICS)["mode01_stddev"]) == 100
    assert np.isfinite(table(result, SPECTRUM)["Ellipses"]).any()
    assert not messages.warnings


@each_model
def test_the_credible_level_samples_nothing(model):
    series = Series(noisy(wave()))
    result = bayesian(series, **model)
    wide, draws = table(result), table(result, DRAWS)
    fractions = []
    algorithm = result.GetClientSideObject()
    algorithm.AddObserver("ProgressEvent", lambda source, _: fractions.append(source.GetProgress()))
    result.CredibleLevel = 0.5
    narrow = table(result)
    assert wide["FrequencyLow"] < narrow["FrequencyLow"] < narrow["FrequencyHigh"] < wide["FrequencyHigh"]
    assert np.array_equal(table(result, DRAWS)["Real"], draws["Real"])
    assert set(fractions) <= {0, 1}
    result.Seed = 1
    assert not np.array_equal(table(result, DRAWS)["Real"], draws["Real"])
    assert set(fractions) - {0, 1}
    assert len(series.reads) == 100


@each_model
def test_neighbouring_pairs_have_separate_ellipses(model):
    steps = np.arange(40)[:, None]
    snapshots = (np.exp(1j * X) * (0.8 + 0.3j) ** steps + np.exp(2j * X) * (0.8 + 0.5j) ** steps).real
    draws = table(bayesian(noisy(snapshots, 0.02), **model), DRAWS)
    lower, upper = sorted((draws["Imag"][draws["Mode"] == mode] for mode in (1, 2)), key=np.mean)
    assert lower == pytest.approx(0.3, abs=0.03)
    assert upper == pytest.approx(0.5, abs=0.03)


def test_the_sampler_settings_reach_it(messages):
    result = bayesian(noisy(wave()), Model="Paired", Chains=3, Draws=60, BurnIn=5, PriorShape=2,
                      PriorRate=1000)
    draws = table(result, DRAWS)
    assert list(np.bincount(draws["Chain"].astype(int))) == [0, 20, 20, 20]
    assert draws["NoiseVariance"].min() > 3 * 0.05**2
    assert field_data(result)["ModePrior"] == ["Per Mode"]
    assert len(messages.warnings) == 1 and "After 60 draws" in messages.warnings[0]


def test_per_point_modes_reconstruct_around_a_mask():
    clean = wave(growth=0)
    steps = [line(u=values, inside=(X > 1).astype(float)) for values in noisy(clean)]
    result = bayesian(steps, PointArrays=["u"], MaskArray="inside", Model="Paired", ModePrior="Per Point")
    frame = point_arrays(simple.DMDReconstruction(Input=result), 5.0)
    assert frame["u"] == pytest.approx(clean[50], abs=0.04)
    assert np.all((frame["u_model_stddev"] > 0) & (frame["u_model_stddev"] < 0.05))


@pytest.mark.parametrize("name, value",
                         [("Draws", -1), ("Chains", 1000), ("CredibleLevel", 95), ("PriorRate", -1)])
def test_a_bad_setting_is_named_and_can_be_mended(name, value, messages):
    result = bayesian(noisy(wave()), Model="Paired")
    good = getattr(result, name)
    setattr(result, name, value)
    assert is_empty(result)
    assert name in messages.take_error()
    setattr(result, name, good)
    assert len(table(result)["Mode"]) == 1


def test_paired_takes_calendar_months():
    days = np.arange("2000-01", "2020-01", dtype="M8[M]").astype("M8[D]").astype(float)
    steps = wave(frequency=1 / 365.25, growth=0, times=days)
    noisy = steps + 0.05 * np.random.default_rng(0).standard_normal(steps.shape)
    assert table(bayesian(Series(noisy, days), Model="Paired"))["Period"] == pytest.approx([365.25], abs=1)


def test_paired_refuses_uneven_steps(messages):
    times = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.15, 60))
    assert is_empty(bayesian(Series(wave(times=times), times), Model="Paired"))
    assert "State Space" in messages.take_error()
