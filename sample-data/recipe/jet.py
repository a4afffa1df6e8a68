"""Simulates a plane jet with a disturbed inflow, and writes its vorticity: jet.py OUTPUT_FOLDER.

Two-dimensional Navier-Stokes in a periodic box, pseudo-spectral, with classical Runge-Kutta steps. A fringe
at the end of the box draws the flow back to the inflow's profile.
"""

import sys
from pathlib import Path
from typing import Any, Iterator

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData

from cut import rounded, write_collection, write_mesh

COLUMNS, ROWS, SPACING = 256, 96, 0.25
COFLOW, VISCOSITY, FORCING = 1.0, 1 / 300, 0.12
STEP, STEPS_A_SNAPSHOT = 0.1, 8
SKIPPED, SNAPSHOTS = 80, 448
# Every third point of this part of the box is kept.
STRIDE, KEPT = 3, np.s_[24:73:3, 0:192:3]

X, Y = np.meshgrid(SPACING * np.arange(COLUMNS), SPACING * (np.arange(ROWS) - ROWS // 2))
KX, KY = np.meshgrid(2 * np.pi * np.fft.rfftfreq(COLUMNS, SPACING), 2 * np.pi * np.fft.fftfreq(ROWS, SPACING))
SQUARES = KX**2 + KY**2
UNALIASED = np.maximum(abs(KX), abs(KY)) < 2 / 3 * np.pi / SPACING
# The vorticity of u = sech(y)^2.
INFLOW = 2 * np.tanh(Y) / np.cosh(Y) ** 2
FRINGE = 3 * np.exp(-(((X - 57) / 4) ** 4))


def rate(modes: Any, force: Any) -> Any:
    stream = modes / np.where(SQUARES > 0, SQUARES, np.inf)
    u, v, vorticity = np.fft.irfft2([1j * KY * stream, -1j * KX * stream, modes])
    u += COFLOW + 2 / (ROWS * SPACING)
    along, across, sources = np.fft.rfft2(
        [u * vorticity, v * vorticity, FRINGE * (INFLOW - vorticity) + force]
    )
    return UNALIASED * (sources - 1j * (KX * along + KY * across)) - VISCOSITY * SQUARES * modes


def snapshots() -> Iterator[Any]:
    random = np.random.default_rng(0)
    # Three sideways pushes at the inflow, each with a strength that forgets its past in about one time unit.
    pushes = np.array([(X - 3) * np.exp(-((X - 3) ** 2) - 2 * (Y - y) ** 2) for y in (-0.7, 0, 0.7)])
    strengths = np.zeros(3)
    modes = np.fft.rfft2(INFLOW)
    while True:
        for _ in range(STEPS_A_SNAPSHOT):
            strengths += np.sqrt(2 * STEP) * random.normal(size=3) - STEP * strengths
            force = FORCING * np.tensordot(strengths, pushes, 1)
            first = rate(modes, force)
            second = rate(modes + STEP / 2 * first, force)
            third = rate(modes + STEP / 2 * second, force)
            modes = modes + STEP / 6 * (first + 2 * second + 2 * third + rate(modes + STEP * third, force))
        # Smoothed, so that the coarser grid does not alias it.
        yield np.fft.irfft2(modes * np.exp(-SQUARES * (STRIDE * SPACING) ** 2 / 8))[KEPT]


def main(output: Path) -> None:
    (output / "jet").mkdir(exist_ok=True)
    files = {}
    for index, values in zip(range(-SKIPPED, SNAPSHOTS), snapshots()):
        if index >= 0:
            image = vtkImageData()
            image.SetDimensions(*values.shape[::-1], 1)
            image.SetOrigin(X[KEPT][0, 0], Y[KEPT][0, 0], 0)
            image.SetSpacing(STRIDE * SPACING, STRIDE * SPACING, 1)
            array = numpy_to_vtk(rounded(values.ravel(), 2.0**-10), deep=True)
            array.SetName("vorticity")
            image.GetPointData().SetScalars(array)
            name = f"jet/{index:03}.vti"
            write_mesh(image, output / name)
            files[round(index * STEP * STEPS_A_SNAPSHOT, 6)] = name
    write_collection(output / "jet.pvd", files)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
