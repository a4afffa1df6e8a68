"""The filters inside the example solver give what they give on the same snapshots read from files."""

from pathlib import Path

import numpy as np
import pytest

SNAPSHOTS = 80
FILTERS = {
    "linear": "DynamicModeDecomposition(Input=wake, CellArrays=['U'], Rank=9, {})",
    "bayesian": "BayesianDMD(Input=wake, CellArrays=['U'], Rank=9, Delays=1, {})",
    "kernel": "KernelDMD(Input=wake, CellArrays=['U'], Rank=9, {})",
}

PREAMBLE = """# script-version: 2.0
from paraview.simple import *
from paraview import catalyst
options = catalyst.Options()
options.ExtractsOutputDirectory = "."
wake = TrivialProducer(registrationName="wake")

def extract(kind, source, name, every):
    extractor = CreateExtractor(kind, source)
    extractor.Trigger.Frequency = every
    extractor.Writer.FileName = name
    return extractor.Writer

def add(name, dmd, every):
    extract("VTI", dmd, name + "_{timestep}.pvti", every).DataMode = "Binary"
    extract("CSV", OutputPort(dmd, 1), name + "_{timestep}.csv", every).Precision = 17
    extract("CSV", OutputPort(dmd, 3), name + "_dynamics_{timestep}.csv", every).Precision = 17
"""
SAVE_SNAPSHOTS = 'extract("VTI", wake, "wake_{timestep}.pvti", 1).DataMode = "Binary"\n'
KILL = """
def catalyst_execute(info):
    import os, signal
    if info.timestep == 67:
        os.kill(os.getpid(), signal.SIGKILL)
"""
# What a user builds on saved snapshots; the last call is the one behind File > Save Catalyst State.
# It forgets an extractor's port, but not a filter's: hence Pass Arrays.
EXPORT = """from paraview.simple import *
from paraview import catalyst
from paraview.detail.catalyst_export import save_catalyst_state
wake = PVDReader(registrationName="wake", FileName="wake.pvd")
dmd = DynamicModeDecomposition(Input=wake, CellArrays=["U"], Rank=9)
view = CreateRenderView()
ColorBy(Show(dmd, view), ("CELLS", "U_real", "Y"))
Render(view)
columns = PassArrays(Input=OutputPort(dmd, 1))
table, picture = CreateExtractor("CSV", columns), CreateExtractor("PNG", view)
table.Writer.FileName, table.Writer.Precision = "table_{timestep}.csv", 17
picture.Writer.FileName = "picture_{timestep}.png"
table.Trigger.Frequency = picture.Trigger.Frequency = 40
options = catalyst.Options()
options.ExtractsOutputDirectory = "exported"
save_catalyst_state("exported.py", options)
"""
READ_FILES = """from paraview.simple import *
wake = PVDReader(registrationName="wake", FileName="wake.pvd")

def add(name, dmd):
    SaveData(name + ".pvti", dmd, DataMode="Binary")
    SaveData(name + ".csv", OutputPort(dmd, 1), Precision=17)
"""


def pipeline(names, every, settings=""):
    lines = [f"add('{name}', {FILTERS[name].format(settings)}, {every})\n" for name in names]
    return PREAMBLE + "".join(lines)


def decompose_files(folder, names, settings):
    entries = "".join(f'<DataSet timestep="{0.4 * step!r}" file="wake_{step}.pvti"/>'
                      for step in range(1, SNAPSHOTS + 1))
    folder.script(f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>', "wake.pvd")
    lines = [f"add('{name}_files', {FILTERS[name].format(settings)})\n" for name in names]
    folder.run("pvbatch", folder.script(READ_FILES + "".join(lines), "files.py"))


def assert_same_modes(folder, name, other_folder, other_name, tolerance):
    table, other = folder.table(name + ".csv"), other_folder.table(other_name + ".csv")
    assert len(table) == len(other) >= 4
    for column in ("Real", "Imag", "Amplitude"):
        np.testing.assert_allclose(table[column], other[column], rtol=0, atol=tolerance)
    for array in ("U_mode01_real", "U_mode01_imag"):
        # The solver's fields are floats, so the modes are summed in single precision.
        field, other = folder.field(name + ".pvti", array), other_folder.field(other_name + ".pvti", array)
        np.testing.assert_allclose(field, other, rtol=0, atol=max(1e-6, tolerance))


def fitted_times(folder, name, step):
    return folder.table(f"{name}_dynamics_{step}.csv")["Time"]


@pytest.fixture(scope="module")
def live(new_folder):
    """All three filters, with nothing in the script but extractors that ask at the last step."""
    folder = new_folder()
    folder.simulate(folder.script(pipeline(FILTERS, SNAPSHOTS) + SAVE_SNAPSHOTS), SNAPSHOTS)
    decompose_files(folder, FILTERS, "Directions=32")
    return folder


@pytest.mark.parametrize("name", FILTERS)
def test_in_situ_equals_files(live, name):
    assert_same_modes(live, f"{name}_{SNAPSHOTS}", live, f"{name}_files", 1e-9)


def test_two_ranks_equal_one(live, folder):
    folder.simulate(folder.script(pipeline(["linear", "kernel"], SNAPSHOTS)), SNAPSHOTS, ranks=2)
    for name in (f"linear_{SNAPSHOTS}", f"kernel_{SNAPSHOTS}"):
        assert_same_modes(folder, name, live, name, 1e-9)


def test_extractors_at_every_second_step_lose_no_step(folder):
    folder.simulate(folder.script(pipeline(["linear"], 2).replace("Rank=9, ", "")), 20)
    np.testing.assert_allclose(fitted_times(folder, "linear", 20), 0.4 * np.arange(1, 21))


def test_early_solves_do_not_change_the_result(live, folder):
    folder.simulate(folder.script(pipeline(["linear"], SNAPSHOTS, "SolveEvery=13")), SNAPSHOTS)
    assert_same_modes(folder, f"linear_{SNAPSHOTS}", live, f"linear_{SNAPSHOTS}", 1e-9)


def test_window_fits_only_the_last_steps(folder):
    folder.simulate(folder.script(pipeline(["linear"], SNAPSHOTS, "WindowSteps=30")), SNAPSHOTS)
    np.testing.assert_allclose(fitted_times(folder, "linear", SNAPSHOTS), 0.4 * np.arange(51, 81))


@pytest.mark.parametrize("ranks", [1, 2])
def test_killed_and_restarted_equals_unbroken(live, folder, ranks):
    # The solver goes back to snapshot 50 and the filter to 60, so ten snapshots arrive twice.
    script = pipeline(["linear"], SNAPSHOTS, "SolveEvery=10, CheckpointFile='dmd.checkpoint'")
    output = folder.simulate(folder.script(script + KILL), SNAPSHOTS, "-r", "restart", ranks=ranks,
                             status=None)
    assert "snapshot 66 " in output and "snapshot 67 " not in output

    output = folder.simulate(folder.script(script), SNAPSHOTS, "-r", "restart", ranks=ranks)
    assert "snapshot 51 " in output and "snapshot 50 " not in output
    assert_same_modes(folder, f"linear_{SNAPSHOTS}", live, f"linear_{SNAPSHOTS}", 1e-9)


def test_damaged_checkpoint_is_refused_and_kept(folder):
    script = folder.script(pipeline(["linear"], 20, "CheckpointFile='dmd.checkpoint'"))
    folder.simulate(script, 20)
    checkpoint = folder.path / "dmd.checkpoint"
    damaged = checkpoint.read_bytes()[:-100]
    checkpoint.write_bytes(damaged)

    output = folder.simulate(script, 40, quiet=False)
    errors = [line for line in output.splitlines() if "ERR|" in line]
    assert len(errors) == 1 and "dmd.checkpoint" in errors[0], output
    assert checkpoint.read_bytes() == damaged


def test_exported_script_works_unchanged(live):
    live.run("pvbatch", live.script(EXPORT, "export.py"), display=True)
    live.simulate(live.path / "exported.py", SNAPSHOTS, display=True)
    exported, direct = live.table(f"exported/table_{SNAPSHOTS}.csv"), live.table(f"linear_{SNAPSHOTS}.csv")
    np.testing.assert_allclose(exported["Frequency"], direct["Frequency"], rtol=0, atol=1e-9)
    assert (live.path / f"exported/picture_{SNAPSHOTS}.png").stat().st_size > 5000


def test_example_finds_the_shedding(folder):
    script = Path(__file__).resolve().parents[2] / "examples/catalyst/wake_pipeline.py"
    folder.simulate(script, 200, "-r", "restart", ranks=2, display=True)
    leading = folder.table("eigenvalues_000200.csv")[0]
    # 0.164 in open flow; a channel that the cylinder blocks by an eighth sheds faster.
    assert 0.164 < leading["Frequency"] < 0.185
    assert abs(leading["GrowthRate"]) < 1e-3
    assert np.isfinite(folder.field("modes_000200.pvti", "U_real")).all()
    assert (folder.path / "mode_000200.png").stat().st_size > 5000
