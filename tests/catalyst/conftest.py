"""Runs the example solver and pvbatch as child processes. ParaView is not started in this one, since the MPI
variables that it sets would break mpirun."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPImageDataReader

SOURCE = Path(__file__).resolve().parents[2]
SOLVER = Path(os.environ.get("DMD_BUILD_DIR", SOURCE / "build")) / "examples/catalyst/wake_solver"
# ParaView hands the first step to its producer twice, with or without the plugin.
FIRST_STEP_WARNING = "New time step is not after last time step"
# The solver's wake grows from rest, which the filters say.
START_UP_WARNING = "The dynamics change during the record"


class Folder:
    """A working directory, the programs run in it, and what they leave there."""

    def __init__(self, path):
        self.path = path

    def run(self, *command, ranks=1, display=False, status=0):
        launcher = ["xvfb-run", "-a", "-s", "-noreset"] if display else []
        if ranks > 1:
            launcher += ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", ranks,
                         "--mca", "mpi_yield_when_idle", 1]
        result = subprocess.run([str(word) for word in (*launcher, *command)], cwd=self.path, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
        assert status is None or result.returncode == status, result.stdout
        return result.stdout

    def script(self, text, name="pipeline.py"):
        (self.path / name).write_text(text)
        return self.path / name

    def simulate(self, script, snapshots, *options, quiet=True, **launch):
        output = self.run(SOLVER, "-d", 8, "-n", snapshots, *options, script, **launch)
        if quiet:
            complaints = [line for line in output.splitlines() if re.search(r"ERR\||WARN\||Traceback", line)]
            assert all(FIRST_STEP_WARNING in line or START_UP_WARNING in line for line in complaints), output
        return output

    def table(self, name):
        return np.atleast_1d(np.genfromtxt(self.path / name, delimiter=",", names=True))

    def field(self, name, array):
        reader = vtkXMLPImageDataReader()
        reader.SetFileName(str(self.path / name))
        reader.Update()
        return vtk_to_numpy(reader.GetOutput().GetCellData().GetArray(array)).copy()


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return lambda: Folder(tmp_path_factory.mktemp("run"))


@pytest.fixture
def folder(new_folder):
    return new_folder()
