"""A C program with no VTK gets the filter's tables."""
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dynamicmodes.analysis import filters
from support import Series, decompose, table, wave

PROGRAM = Path(os.environ["DMD_BUILD_DIR"], "tests", "tables")


def test_it_links_no_vtk():
    libraries = subprocess.run(["ldd", PROGRAM], text=True, capture_output=True, check=True).stdout
    assert "libdmd" in libraries and "libvtk" not in libraries


@pytest.mark.parametrize("name", [name for name, each in filters().items() if each.ports[1:]])
def test_every_table_is_the_same(tmp_path, name):
    steps = wave() + 0.3 * wave(3, 2.1, 0) + 0.01 * np.random.default_rng(0).normal(size=(100, 64))
    steps.tofile(tmp_path / "steps")
    # The program has no mesh to take weights from.
    settings = dict(Weighting="Uniform", Stride=2, TimeStep=0.1)
    settings |= {"Plane": "Continuous"} if "Plane" in filters()[name].properties else {}
    words = [str(word) for pair in settings.items() for word in pair]
    printed = subprocess.run([PROGRAM, name, tmp_path / "steps", "64", *words], text=True,
                             capture_output=True, check=True).stdout
    tables = {}
    for port, column, *values in (row.split("\t") for row in printed.splitlines()):
        tables.setdefault(port, {})[column] = np.array(values, float)

    dmd = decompose(Series(steps, np.arange(100)), using=name, **settings)
    ports = [dmd.SMProxy.GetOutputPortName(port) for port in range(1, dmd.SMProxy.GetNumberOfOutputPorts())]
    assert list(tables) == ports and len(tables[ports[0]]["Mode"]) >= 2
    for port, columns in enumerate(tables.values(), 1):
        assert list(columns) == list(table(dmd, port))
        np.testing.assert_equal(columns, table(dmd, port))
