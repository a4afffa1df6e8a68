"""The same jobs under pvbatch on 1, 2 and 5 ranks.

ParaView is not started in this process, since the MPI variables that it sets would break mpirun.
"""
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import cKDTree
from vtkmodules.vtkIOXML import vtkXMLUniformGridAMRWriter

sys.path.insert(0, str(Path(__file__).parents[1] / "pipeline"))
import meshes  # noqa: E402

DATA = os.environ.get("DMD_DATA_DIR")
several_ranks = pytest.mark.parametrize("ranks", [2, 5])


def job(using="DynamicModeDecomposition", properties=None, control=None, **source):
    return {"filter": using, "properties": properties or {}, "source": source, "control": control}


EXACT = {
    f"{using}-{shape}-{element}": job(using, shape=shape, association=association)
    for using in ("DynamicModeDecomposition", "KernelDMD")
    for shape in ("image", "unstructured", "composite")
    for association, element in enumerate(("points", "cells"))
}
EXACT.update(
    {
        "line": job(shape="line"),
        "ghost-points": job(shape="ghosts"),
        "ghost-cells": job(shape="ghosts", association=1),
        "uniform": job(properties={"Weighting": "Uniform"}, shape="unstructured"),
        "uniform-ghosts": job(properties={"Weighting": "Uniform"}, shape="ghosts"),
        "delays": job(properties={"Delays": 3, "SubtractMean": 1}, shape="image"),
        "gaps": job(shape="gaps"),
        "wild": job(shape="wild", association=1),
        "few-wild": job(shape="few-wild", association=1),
        "land": job(shape="land"),
        "table": job(shape="table"),
    }
)
OTHER_METHODS = {
    "pod": job("ProperOrthogonalDecomposition", {"Rank": 4}, shape="ghosts"),
    "spectral": job("SpectralPOD", shape="long"),
    "spectral-few-values": job("SpectralPOD", shape="composite"),
    "windowed": job("WindowedDMD", {"Rank": 4}, shape="ghosts"),
}
for method in ("pod", "spectral", "windowed"):
    OTHER_METHODS[f"{method}-gaps"] = {**OTHER_METHODS[method], "source": {"shape": "gaps"}}
FORCED = {
    using: job(using, control={"shape": "valve"}, shape="forced")
    for using in ("DynamicModeDecomposition", "BayesianDMD")
}
SAMPLED = {
    "state-space-image": job("BayesianDMD", shape="image"),
    "state-space-unstructured": job("BayesianDMD", shape="unstructured", association=1),
    "state-space-composite": job("BayesianDMD", shape="composite"),
    **{
        prior: job(
            "BayesianDMD", {"Model": "Paired", "ModePrior": prior, "Rank": 4, "Delays": 1}, shape="ghosts"
        )
        for prior in ("Per Mode", "Per Point")
    },
}
# The first rank has no gaps, and the first compression sees two values of the region that starts late.
STREAMED = {"late": job(properties={"Directions": 8}, shape="late")}
# These come first, so that every other job shows that the ranks are still in step.
FAULTS = {fault: job(shape="unstructured", fault=fault) for fault in ("absent", "infinite")}
FILES = {"noh": "noh.exo", "noh-pieces": "noh.exo.3.0"} if DATA else {}


class Run:
    def __init__(self, folder, ranks):
        files = {}
        for name, file in FILES.items():
            path = str(Path(DATA, "exodus-noh", file))
            files[name] = job(properties={"Method": "Exact", "TimeStep": 1, "Rank": 5}, file=path)
            files[f"{name}-automatic"] = job(file=path)
        steps = meshes.series(meshes.amr(), meshes.CELL, meshes.noisy_flow)
        levels = meshes.write(folder, vtkXMLUniformGridAMRWriter(), steps)
        files["amr"] = job(properties={"TimeStep": 0.1}, file=levels, options={"DefaultNumberOfLevels": 0})
        rows = (f"{j};{j / 10};{np.cos(0.7 * j)};{np.sin(0.7 * j)}\n" for j in range(30))
        (folder / "indexed.csv").write_text("A title\n;time;a;b\n" + "".join(rows))
        files["csv"] = job(file=str(folder / "indexed.csv"))
        valve = np.c_[0.2 * np.arange(20), np.random.default_rng(0).normal(size=20)]
        np.savetxt(folder / "valve.csv", valve, delimiter=",", header="time,valve", comments="")
        files["switches"] = job(control={"file": str(folder / "valve.csv")}, shape="forced")
        jobs = {**FAULTS, **EXACT, **OTHER_METHODS, **FORCED, **SAMPLED, **STREAMED, **files}
        (folder / "jobs.json").write_text(json.dumps(jobs))
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
        finished = subprocess.run(
            [*launcher, "-np", str(ranks), "pvbatch", Path(__file__).with_name("decompose.py")],
            cwd=folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert finished.returncode == 0, finished.stdout
        self.folder, self.log = folder, finished.stdout

    def table(self, name):
        return dict(np.load(self.folder / f"{name}.table.npz"))

    def modes(self, name):
        parts = [part for part in map(np.load, self.folder.glob(f"{name}.modes*.npz")) if part.files]
        return {
            field: np.concatenate([part[field] for part in parts]) for field in (parts[0] if parts else ())
        }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {ranks: Run(tmp_path_factory.mktemp("ranks"), ranks) for ranks in (1, 2, 5)}


def assert_same_fields(split, whole, names, tolerance):
    """Every copy of a place, ghosts included, has the value of the whole mesh."""
    distances, nearest = cKDTree(whole["at"]).query(split["at"])
    assert distances.max() < 1e-9 and cKDTree(split["at"]).query(whole["at"])[0].max() < 1e-9
    assert names
    for name in names:
        np.testing.assert_allclose(split[name], whole[name][nearest], rtol=0, atol=tolerance, err_msg=name)


def assert_same(run, name, reference, reference_name):
    split, whole = run.table(name), reference.table(reference_name)
    strong = whole["Amplitude"] > 1e-4 * whole["Amplitude"].max()
    for column in ("Real", "Imag", "Amplitude", "Energy"):
        scale = max(abs(whole[column]).max(), 1)
        assert split[column][strong] == pytest.approx(whole[column][strong], rel=0, abs=1e-9 * scale), column
    if name != "table":
        fields = reference.modes(reference_name)
        names = [
            field for field in fields for mode in whole["Mode"][strong] if f"_mode{int(mode):02}_" in field
        ]
        assert_same_fields(run.modes(name), fields, names, 1e-9)


@several_ranks
@pytest.mark.parametrize("name", [*EXACT, "amr"])
def test_results_do_not_depend_on_the_ranks(runs, name, ranks):
    assert abs(runs[1].table(name)["Frequency"] - 1.3).min() < 0.02
    assert_same(runs[ranks], name, runs[1], name)


@several_ranks
@pytest.mark.parametrize("name", ["line", "delays", "gaps", *FORCED])
def test_the_held_out_fit_of_another_rank_gives_the_same_error(runs, name, ranks):
    split, whole = (np.load(runs[count].folder / f"{name}.held-out.npy") for count in (ranks, 1))
    assert split == pytest.approx(whole, rel=1e-6, abs=1e-9)


@several_ranks
@pytest.mark.parametrize("name", OTHER_METHODS)
def test_nor_do_those_of_the_other_methods(runs, name, ranks):
    for column, values in runs[1].table(name).items():
        assert runs[ranks].table(name)[column] == pytest.approx(values, rel=1e-6, abs=1e-9), column
    fields = runs[1].modes(name)
    assert_same_fields(runs[ranks].modes(name), fields, list(fields), 1e-7)


@pytest.mark.parametrize("ranks", [1, 2, 5])
@pytest.mark.parametrize("name", [*FORCED, "switches"])
def test_a_forcing_from_all_ranks_or_from_a_file(runs, name, ranks):
    table, fields = runs[ranks].table(name), runs[ranks].modes(name)
    assert [*table["Frequency"], *table["GrowthRate"]] == pytest.approx([1.3, -0.2], abs=1e-6)
    assert fields["u_response01"] == pytest.approx(np.cos(fields["at"][:, 0]), abs=1e-6)


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_an_unnamed_index_in_a_file_is_no_channel(runs, ranks):
    assert runs[ranks].table("csv")["Frequency"] == pytest.approx([7 / 2 / np.pi])


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_gaps_on_some_ranks_leave_all_compressing_together(runs, ranks):
    table = runs[ranks].table("late")
    assert table["Frequency"] == pytest.approx([1.3], abs=1e-6)
    assert table["GrowthRate"] == pytest.approx([-0.2], abs=1e-6)


@several_ranks
@pytest.mark.parametrize("name", SAMPLED)
def test_sampled_results_agree_within_their_sampling_error(runs, name, ranks):
    split, whole = runs[ranks].table(name), runs[1].table(name)
    assert whole["Frequency"] == pytest.approx([1.3, 2.1], abs=0.02)
    for part in ("Real", "Imag"):
        # A median's standard error is 1.25 times that of a mean.
        error = 1.25 * np.sqrt(whole[f"Var{part}"] * (1 / whole["ESS"] + 1 / split["ESS"]))
        assert (abs(split[part] - whole[part]) < 5 * error).all()
        assert split[f"Var{part}"] == pytest.approx(whole[f"Var{part}"], rel=0.5)
    assert split["Amplitude"] == pytest.approx(whole["Amplitude"], rel=0.01)
    assert_same_fields(runs[ranks].modes(name), runs[1].modes(name), ["u_mode01_real", "u_mode01_imag"], 0.01)


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_a_fault_on_one_rank_is_reported_once_and_stops_all(runs, ranks):
    run = runs[ranks]
    errors = [line for line in run.log.splitlines() if "ERR|" in line]
    assert len(errors) == 2 and "Traceback" not in run.log, run.log
    assert '"u" is absent at step 7' in errors[0]
    assert "infinite" in errors[1] and "step 7" in errors[1]
    for name in FAULTS:
        assert not run.table(name) and not run.modes(name)


@pytest.mark.skipif(not DATA, reason="DMD_DATA_DIR is not set")
@pytest.mark.parametrize("ranks", [1, 2, 5])
@pytest.mark.parametrize("name", ["noh", "noh-pieces"])
def test_exodus_from_one_file_or_three(runs, name, ranks):
    assert_same(runs[ranks], name, runs[1], "noh")
    # The driven modes of this shock rest on directions seven decades down, where rounding has an effect.
    split, whole = runs[ranks].table(f"{name}-automatic"), runs[1].table("noh-automatic")
    for column in ("Real", "Imag", "Energy"):
        assert np.all(abs(split[column] - whole[column]) < np.where(whole["Driven"] > 0, 1e-6, 1e-9)), column


def test_a_solvers_wildcard_receive_takes_no_message_of_ours():
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
    script = Path(__file__).with_name("listening_solver.py")
    run = subprocess.run([*launcher, "--timeout", "240", "-np", "2", "pvbatch", "--symmetric", script],
                         text=True, capture_output=True)
    assert run.returncode == 0 and run.stdout.count("undisturbed") == 2, run.stderr
