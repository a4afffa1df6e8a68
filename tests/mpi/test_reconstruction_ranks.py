"""Reconstruction on three ranks, of which some hold nothing.

ParaView is not started in this process, since the MPI variables that it sets would break mpirun.
"""
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

WRITE_INPUTS = """
from pathlib import Path
from support import *
from test_reconstruction import unstructured

def write(name, steps):
    Path(name).mkdir()
    return simple.OpenDataFile(write_series(Path(name), steps))

shapes = {
    "image": ("vti", lambda u: line(u=u)),
    "unstructured": ("vtu", lambda u: unstructured(line(u=u))),
    "composite": ("vtm", lambda u: blocks(unstructured(line(u=u)), unstructured(line(u=u)))),
}
for name, (suffix, make) in shapes.items():
    series = write(name, [make(u) for u in wave(times=TIMES[:30])])
    simple.SaveData(f"{name}-serial.{suffix}", proxy=decompose(series), DataMode="Binary")
    write(f"{name}-start", [make(u) for u in wave(times=TIMES[:2], phase=1)])
write("infinite", [np.where(X < 6, X, np.inf)])
simple.SaveData("table.vtt", proxy=static(make_table(a=wave()[:30, 0], b=wave()[:30, 9])), DataMode="Binary")
"""


def wave(x, time, phase=0):
    return np.exp(-0.2 * time) * np.cos(2 * np.pi * (x / 64 - 1.3 * time) + phase)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reconstruction")
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "pipeline")}
    subprocess.run([sys.executable, "-c", WRITE_INPUTS], cwd=folder, env=environment, check=True)
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
    finished = subprocess.run(
        [*launcher, "-np", "3", "pvbatch", Path(__file__).with_name("reconstruct.py")],
        cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=100,
    )
    assert finished.returncode == 0, finished.stdout
    (folder / "log").write_text(finished.stdout)
    return folder


@pytest.mark.parametrize("way", ["fitted", "started", "saved", "serial"])
@pytest.mark.parametrize("shape", ["image", "unstructured", "composite"])
def test_every_rank_has_its_part_of_the_forecast(folder, shape, way):
    x, values = np.concatenate([np.load(folder / f"{shape}-{way}.{rank}.npy") for rank in range(3)]).T
    assert set(x) == set(range(64))
    assert np.allclose(values, wave(x, 4.25, way == "started"), rtol=0, atol=1e-9)


def test_a_fault_on_one_rank_is_one_error_and_a_table_follows(folder):
    log = (folder / "log").read_text()
    assert log.count("ERR|") == 1 and "infinite value" in log, log
    assert np.allclose(np.load(folder / "table.npy"), wave(0, 0.1 * np.arange(30)))
