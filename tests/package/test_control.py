"""Plain and Bayesian DMD under a known forcing."""
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import dynamicmodes

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))

EIGENVALUES = np.array([0.7, 0.97 * np.exp(0.3j), 0.9 * np.exp(0.9j)])
STEPS = np.arange(300)


class System:
    def __init__(self, channels=12, inputs=2):
        self.random = np.random.default_rng(channels)
        self.a = np.diag([EIGENVALUES[0].real, 0, 0, 0, 0])
        for row, z in zip((1, 3), EIGENVALUES[1:]):
            self.a[row:row + 2, row:row + 2] = [[z.real, -z.imag], [z.imag, z.real]]
        self.b = self.random.normal(size=(len(self.a), inputs))
        self.c = self.random.normal(size=(channels, len(self.a)))
        self.start = self.random.normal(size=len(self.a))

    def forcing(self, steps=len(STEPS), hold=7):
        return self.random.normal(size=(steps, self.b.shape[1])).repeat(hold, 0)[:steps]

    def run(self, forcing, start=None):
        states = [self.start if start is None else start]
        for inputs in forcing[:-1]:
            states.append(self.a @ states[-1] + self.b @ inputs)
        return np.array(states) @ self.c.T

    def noisy(self, values, share=0.1):
        return values + share * values.std() * self.random.normal(size=values.shape)


@pytest.fixture
def trial():
    pytest.importorskip("scipy")
    return importlib.import_module("control")


def found(result):
    values = result.eigenvalues["Real"] + 1j * result.eigenvalues["Imag"]
    return values[np.lexsort([values.real, values.imag])]


def timed(times, forcing):
    return {"Time": times, **{f"u{k + 1}": each for k, each in enumerate(forcing.T)}}


def columns(values, prefix):
    return {f"{prefix}{k + 1}": each for k, each in enumerate(values.T)}


@pytest.mark.parametrize("method", [dynamicmodes.dmd, dynamicmodes.bayesian_dmd])
@pytest.mark.parametrize("channels", [1, 12, 500])
def test_clean_data_gives_the_system_itself(method, channels):
    system = System(channels)
    forcing = system.forcing()
    result = method(system.run(forcing), 5 + 0.1 * STEPS, control=forcing)
    assert found(result) == approx(EIGENVALUES, abs=1e-7)
    responses = np.array([result.fields["X_response01"], result.fields["X_response02"]])
    assert responses.T == approx(system.c @ system.b, abs=1e-5)
    assert list(result.field_data["ControlColumns"]) == ["u1", "u2"]
    assert max(result.field_data["HeldOutError"], result.field_data["FreeRunError"]) < 1e-5
    assert result.eigenvalues["Residual"] == approx(0, abs=1e-5)
    other = system.forcing(400, 3)
    assert result.reconstruct(control=other) == approx(system.run(other), abs=1e-4)


def test_the_ellipses_hold_the_eigenvalues_with_half_the_error_of_least_squares(trial):
    """DMDc's estimate is the least squares of one step, here in the true number of directions."""
    held, errors, plain = [], [], []
    for seed in range(200):
        kind = ["random", "switched", "random, probes", "switched, probes"][seed % 4]
        record = trial.draw_record(np.random.default_rng([7, seed]), trial.KINDS[kind])
        outcome = trial.judge(record, trial.by_least_squares)
        held += outcome["held"]
        errors += list(outcome["errors"])
        plain += list(outcome["peer"])
    print(f"{np.mean(held):.1%} of {len(held)} held")
    assert 0.92 <= np.mean(held) <= 0.985
    assert np.median(errors) < np.median(plain) / 2 and np.mean(errors) < np.mean(plain) / 2


def test_method_exact_is_the_least_squares_of_one_step(trial):
    system = System()
    forcing = system.forcing()
    clean = dynamicmodes.dmd(system.run(forcing), control=forcing, method="Exact")
    assert found(clean) == approx(EIGENVALUES)
    assert clean.reconstruct(control=-forcing) == approx(system.run(-forcing), abs=1e-8)
    values = system.noisy(system.run(forcing))
    result = dynamicmodes.dmd(values, rank=5, control=forcing, method="Exact")
    expected = trial.by_least_squares(trial.Record(EIGENVALUES, values, forcing, STEPS))
    assert found(result) == approx(expected[np.argsort(expected.imag)])


@pytest.fixture(scope="module")
def fitted():
    system = System()
    forcing = system.forcing(400)
    return system, forcing, dynamicmodes.dmd(system.run(forcing)[:300], control=forcing[:300])


def test_a_forecast_holds_the_last_value_or_takes_the_new_rows(fitted):
    system, forcing, result = fitted
    held = np.vstack([forcing[:300], forcing[[299] * 20]])
    assert result.reconstruct(forecast_steps=20) == approx(system.run(held), abs=1e-8)
    future = timed(np.arange(300, 400), forcing[300:])
    for way in ("Fitted", "Free Run"):
        assert result.reconstruct(control=future, coefficients=way) == approx(system.run(forcing), abs=1e-8)


def test_rows_after_the_fitted_steps_are_kept_for_the_forecast(fitted):
    system, forcing, _ = fitted
    result = dynamicmodes.dmd(system.run(forcing), control=forcing, time_window=[50, 299])
    assert result.reconstruct(forecast_steps=100) == approx(system.run(forcing)[50:], abs=1e-8)


def test_the_modes_add_up_and_a_saved_result_runs_alike(fitted, tmp_path):
    system, forcing, result = fitted
    parts = [result.reconstruct(modes=[mode], control=-forcing) for mode in (1, 2, 3)]
    assert sum(parts) == approx(system.run(-forcing), abs=1e-8)
    result.save(tmp_path / "forced.npz")
    assert dynamicmodes.load(tmp_path / "forced.npz").reconstruct(control=-forcing) == approx(sum(parts))
    film = result.reconstruct(coefficients="One Cycle")
    assert film.std() > 0.1 * system.run(forcing).std() and film[24] == approx(-film[0])


def test_new_inputs_count_by_name_or_else_in_order(fitted):
    system, forcing, result = fitted
    shuffled = {"u2": forcing[:, 1], "spare": forcing[:, 1], "u1": forcing[:, 0]}
    for table in (shuffled, columns(forcing, "new")):
        assert result.reconstruct(control=table) == approx(system.run(forcing), abs=1e-8)


@pytest.mark.parametrize("channels", [1, 12])
def test_it_runs_from_a_new_state(channels):
    system = System(channels)
    forcing, other = system.forcing(), system.forcing(hold=1)
    result = dynamicmodes.dmd(system.run(forcing), control=forcing)
    truth = system.run(other, np.arange(5.0))
    start = truth[: int(result.field_data["Delays"])]
    assert result.reconstruct(initial_condition=start, control=other) == approx(truth, abs=1e-6)


def test_a_table_names_its_inputs():
    system = System(3)
    forcing, other = system.forcing(), system.forcing()
    values = system.run(forcing)
    values[100:110] = np.nan
    table = {"time": 0.5 * STEPS, **columns(values, "y"), **columns(forcing, "valve")}
    result = dynamicmodes.dmd(table, control_columns=["valve1", "valve2"])
    assert result.channels == ["y1", "y2", "y3"]
    assert found(result) == approx(EIGENVALUES, abs=1e-7)
    new = result.reconstruct(control={"time": 0.5 * STEPS, **columns(other, "valve")})
    assert new["y2"] == approx(np.delete(system.run(other)[:, 1], range(100, 110)), abs=1e-5)


def test_runs_have_their_own_starts_and_forcings():
    system = System(6)
    forcings = [system.forcing(60) for _ in range(5)]
    values = np.vstack([system.run(each, system.random.normal(size=5)) for each in forcings])
    table = {"run": np.repeat(range(5), 60), **columns(values, "y"), **columns(np.vstack(forcings), "u")}
    result = dynamicmodes.dmd(table, control_columns=["u1", "u2"], run_column="run")
    assert found(result) == approx(EIGENVALUES, abs=1e-7)
    again = result.reconstruct(run=4, control=table, coefficients="Free Run")
    assert again["y1"] == approx(values[180:240, 0])


@pytest.mark.parametrize("form", "stride lost uneven switches rounded short retimed dates".split())
def test_the_forcing_has_its_own_times(form):
    system = System()
    forcing = system.forcing(600)
    values, steps = system.run(forcing), np.arange(600)
    kept = np.sort(system.random.choice(600, 450, replace=False))
    jitter = np.cumsum(system.random.integers(1, 3, 350))
    frames = steps / 30
    days = np.datetime64("2024-02-27") + steps.astype("m8[h]")
    data, times, settings, per_step = {
        "stride": (values, steps, {"control": forcing, "stride": 3}, 1),
        "lost": (values[kept], kept, {"control": timed(steps, forcing)}, 1),
        "uneven": (values[jitter], jitter, {"control": timed(steps, forcing)}, 1),
        "switches": (values, steps, {"control": timed(steps[::7], forcing[::7])}, 1),
        "rounded": (values, np.float32(frames), {"control": timed(frames.round(3), forcing)}, 1 / 30),
        "short": (values, 0.1 * steps, {"control": forcing[:-1]}, 0.1),
        "retimed": (values, steps, {"control": timed(0.01 * steps, forcing), "time_step": 0.01}, 0.01),
        "dates": (values, days, {"control": timed(days[::7], forcing[::7]), "time_unit": "Hour"}, 1),
    }[form]
    table = dynamicmodes.dmd(data, times, **settings).eigenvalues
    rates = (table["GrowthRate"] + 2j * np.pi * table["Frequency"]) * per_step
    assert rates[np.argsort(rates.imag)] == approx(np.log(EIGENVALUES), abs=1e-6)


@pytest.mark.parametrize("level, size", [(0, 1e-30), (3, 1), (300, 1)])
def test_units_and_offsets_change_nothing(level, size):
    system = System()
    forcing, other = system.forcing(), system.forcing()
    result = dynamicmodes.dmd(1e5 + system.run(forcing), control=level + size * forcing)
    assert found(result) == approx(np.insert(EIGENVALUES, 1, 1), abs=1e-7)
    assert result.reconstruct(control=level + size * other) - 1e5 == approx(system.run(other), abs=1e-4)


def test_a_wave_that_the_forcing_does_not_reach_keeps_its_place():
    system = System(200)
    forcing, other = system.forcing(), system.forcing()
    wave = 5 * np.cos(np.linspace(0, 7, 200) - 0.55 * STEPS[:, None])
    result = dynamicmodes.bayesian_dmd(system.noisy(system.run(forcing) + wave), control=forcing)
    table = result.eigenvalues
    deviations = np.sqrt(table["VarReal"] + table["VarImag"])[np.argsort(table["Imag"])]
    assert np.all(abs(found(result) - np.insert(EIGENVALUES, 2, np.exp(0.55j))) < 3 * deviations)
    assert deviations.max() < 0.01
    truth = system.run(other) + wave
    assert (result.reconstruct(control=other) - truth).std() < 0.03 * truth.std()


@pytest.mark.parametrize("method, probe", [("Automatic", False), ("Automatic", True), ("Exact", False)])
@pytest.mark.parametrize("pole, stages", [(0, 4), (0, 7), (0.6, 2), (0.6, 4)])
def test_a_dead_time_and_a_row_of_like_stages(pole, stages, method, probe):
    system = System(inputs=1)
    system.a = pole * np.eye(stages) + (1 - pole) * np.eye(stages, k=-1)
    system.b, system.c, system.start = np.eye(stages, 1), np.eye(stages)[-probe:], np.zeros(stages)
    forcing, other = system.forcing(hold=1), system.forcing(hold=1)
    result = dynamicmodes.dmd(system.run(forcing), control=forcing, method=method)
    assert result.field_data["Rank"] == stages
    assert result.reconstruct(control=other, coefficients="Free Run") == approx(system.run(other), abs=1e-5)


def test_method_exact_keeps_every_channel_that_the_system_needs():
    system = System(channels=5)
    forcing = system.forcing()
    result = dynamicmodes.dmd(system.run(forcing), control=forcing, method="Exact")
    assert found(result) == approx(EIGENVALUES, abs=1e-8)


def test_a_growing_mode_that_feedback_holds():
    a, b = np.array([[1.5, 0.3], [0, 0.1]]), np.array([1, 0.5])
    random = np.random.default_rng(0)
    states, forcing = [np.array([4.0, 7])], []
    for _ in STEPS:
        forcing.append(-states[-1][0] + random.normal())
        states.append(a @ states[-1] + b * forcing[-1])
    result = dynamicmodes.dmd(np.array(states[:-1]), control=np.array(forcing))
    assert found(result) == approx([0.1, 1.5])
    assert result.reconstruct(control=np.array(forcing), forecast_steps=1) == approx(np.array(states))


def test_a_new_forcing_is_fitted_without_reading_again(fitted):
    system, forcing, _ = fitted
    values = system.run(forcing)
    result = dynamicmodes.dmd(values, control=2 * forcing)
    half = result.fields["X_response01"].copy()
    values[...] = np.nan
    assert result.update(control=forcing).fields["X_response01"] == approx(2 * half)


def test_a_forcing_can_be_taken_away(fitted):
    system, forcing, _ = fitted
    result = dynamicmodes.dmd(system.run(forcing), control=forcing, method="Exact", rank=5)
    assert "X_response01" in result.fields and "X_response01" not in result.update(control=None).fields


def test_the_times_of_the_steps_are_no_input_beside_its_own(fitted):
    system, forcing, _ = fitted
    kept = np.flatnonzero(system.random.random(len(STEPS)) > 0.3)
    control = {"t": STEPS[: len(kept)], **columns(forcing[: len(kept)], "u")}
    held = forcing[np.minimum(STEPS, len(kept) - 1)]
    result = dynamicmodes.dmd(system.run(held)[kept], kept, control=control)
    assert list(result.field_data["ControlColumns"]) == ["u1", "u2"] and found(result) == approx(EIGENVALUES)


def test_gaps_in_the_snapshots(fitted):
    system, forcing, _ = fitted
    values = system.run(forcing)
    values[system.random.random(values.shape) < 0.05] = np.nan
    assert found(dynamicmodes.dmd(values, control=forcing)) == approx(EIGENVALUES, abs=1e-5)


def test_a_forcing_that_tells_nothing_is_named(fitted):
    system, forcing, _ = fitted
    wave = system.noisy(np.cos(np.arange(9) - 0.5 * STEPS[:, None]))
    with pytest.warns(dynamicmodes.DataWarning, match="No response to the forcing"):
        assert found(dynamicmodes.dmd(wave, control=forcing[:300])) == approx([np.exp(0.5j)], abs=1e-3)
    with pytest.warns(dynamicmodes.DataWarning, match='"u3" is constant or follows'):
        result = dynamicmodes.dmd(system.run(forcing), control=np.column_stack([forcing, forcing.sum(1)]))
    assert found(result) == approx(EIGENVALUES, abs=1e-7)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"control": np.ones(100)}, "a row for each of the input's 300 steps, and it has 100"),
        ({"control": timed(STEPS + 5, np.sin(STEPS)[:, None])}, '"u1" has no value at the first step'),
        ({"control": np.where(STEPS == 9, np.inf, 1)}, '"u1" is inf in row 10'),
        ({"control": np.sin(STEPS), "control_columns": ["valve"]}, 'no column "valve" for ControlColumns'),
        ({"control_columns": ["valve"]}, "Connect the forcing's table as Control"),
        ({"control": np.sin(STEPS), "method": "Exact", "stride": 2}, "changes only at the steps"),
        ({"control": np.sin(STEPS), "method": "Optimized"}, "needs Method Automatic"),
    ],
)
def test_a_forcing_that_cannot_be_used(settings, cause):
    with pytest.raises(dynamicmodes.Error, match=cause):
        dynamicmodes.dmd(np.cos(np.arange(9) - 0.5 * STEPS[:, None]), **settings)


def test_a_reconstruction_refuses_a_forcing_that_it_does_not_know(fitted):
    with pytest.raises(dynamicmodes.Error, match='no column "u2"'):
        fitted[2].reconstruct(control=np.sin(STEPS))
    with pytest.raises(dynamicmodes.Error, match="fitted without a forcing"):
        dynamicmodes.dmd(np.cos(np.arange(9) - 0.5 * STEPS[:, None])).reconstruct(control=np.sin(STEPS))
