# script-version: 2.0
"""The Catalyst script of in_situ.py, which names the side in DMD_SIDE and the filter in DMD_METHOD."""
import json
import os
from typing import Any, Optional

import numpy as np
from numpy.typing import NDArray
from paraview import catalyst, simple
from vtkmodules.util.numpy_support import vtk_to_numpy

DIRECTIONS = 32
SIDE = os.environ["DMD_SIDE"]
Matrix = NDArray[np.float64]


class Subspace:
    """Orthonormal rows that span the snapshots, and the snapshots' Gram matrix in them."""

    def __init__(self, size: int) -> None:
        self.rows = np.zeros((DIRECTIONS + 1, size))
        self.spare = np.zeros_like(self.rows)
        self.gram = np.zeros((DIRECTIONS, DIRECTIONS))

    def add(self, snapshot: Matrix) -> tuple[Matrix, Matrix]:
        """Returns the snapshot's coordinates, and the map from old coordinates to new."""
        basis, rest = self.rows[:-1], snapshot.copy()
        coordinates = np.zeros(DIRECTIONS + 1)
        for _ in range(2):
            overlap = basis @ rest
            rest -= overlap @ basis
            coordinates[:-1] += overlap
        coordinates[-1] = np.linalg.norm(rest)
        np.divide(rest, coordinates[-1], out=self.rows[-1])
        energies, vectors = np.linalg.eigh(np.pad(self.gram, (0, 1)) + np.outer(coordinates, coordinates))
        leading = vectors[:, 1:].T
        np.matmul(leading, self.rows, out=self.spare[:-1])
        self.rows, self.spare, self.gram = self.spare, self.rows, np.diag(energies[1:])
        return leading @ coordinates, leading[:, :-1]


class StreamingDMD:
    """The update of Hemati, Williams and Rowley (2014): one subspace for each side of the snapshot pairs."""

    def __init__(self, first: Matrix) -> None:
        self.previous = first
        self.before, self.after = Subspace(first.size), Subspace(first.size)
        self.cross = np.zeros((DIRECTIONS, DIRECTIONS))

    def update(self, snapshot: Matrix) -> None:
        x, turn_x = self.before.add(self.previous)
        y, turn_y = self.after.add(snapshot)
        self.cross = turn_y @ self.cross @ turn_x.T + np.outer(y, x)
        self.previous = snapshot


wake = simple.TrivialProducer(registrationName="wake")
options = catalyst.Options()
options.ExtractsOutputDirectory = "."

if SIDE == "numpy":
    streaming: Optional[StreamingDMD] = None

    def catalyst_execute(info: Any) -> None:
        global streaming
        grid = wake.GetClientSideObject().GetOutputDataObject(0)
        snapshot = vtk_to_numpy(grid.GetCellData().GetArray("U")).ravel().astype(np.float64)
        if streaming is None:
            streaming = StreamingDMD(snapshot)
        else:
            streaming.update(snapshot)

else:
    name, properties = json.loads(os.environ["DMD_METHOD"])
    dmd = getattr(simple, name)(Input=wake, CellArrays=["U"], Directions=DIRECTIONS, **properties)
    extractor = simple.CreateExtractor("CSV", simple.OutputPort(dmd, 1))
    extractor.Trigger.Frequency = 50 if SIDE == "solves" else 10**9
