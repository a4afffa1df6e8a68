"""What each rank of a test holds, and how it reports its modes. Imported on every rank."""
import gc
import sys
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkTable, vtkUnstructuredGrid
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkParallelCore import vtkMultiProcessController

sys.path.insert(0, str(Path(__file__).parents[1] / "pipeline"))
import meshes  # noqa: E402
from meshes import CELL, EVEN, POINT, UNEVEN  # noqa: E402

RANK = vtkMultiProcessController.GetGlobalController().GetLocalProcessId()
SIZE = vtkMultiProcessController.GetGlobalController().GetNumberOfProcesses()
TIMES = 0.1 * np.arange(40)
VALVE = np.random.default_rng(0).normal(size=20).repeat(2)
LINE = (2 * np.pi * np.arange(64) / 64, [0.0], [0.0])
LONG_LINE = (2 * np.pi * np.arange(1000) / 1000, [0.0], [0.0])


def share(cells):
    """This rank's range of cells. Of five ranks the first has none, and the third has two."""
    cuts = {1: [0, cells], 2: [0, cells // 3, cells], 5: [0, 0, 5, 7, cells - 1, cells]}[SIZE]
    return cuts[RANK: RANK + 2]


def unstructured(ticks, ghosts):
    first, last = share(len(ticks[0]) - 1)
    return (
        meshes.part(meshes.unstructured, ticks, first, last, ghosts)
        if first < last
        else vtkUnstructuredGrid()
    )


def image():
    first, last = share(12)
    mesh = vtkImageData()
    if first < last:
        mesh = meshes.image(EVEN)
        mesh.SetExtent(first, last, 0, 5, 0, 3)
    return mesh


def composite():
    """Blocks dealt out in turn, and a patch."""
    parts = [meshes.part(meshes.rectilinear, UNEVEN, first, first + 4) for first in (0, 4, 8)]
    parts.append(meshes.polygons((*UNEVEN[:2], [-1.0])))
    return meshes.composite(part if index % SIZE == RANK else None for index, part in enumerate(parts))


def table():
    rows = np.array_split(TIMES, SIZE)[RANK]
    mesh = meshes.put(vtkTable(), vtkTable.ROW, "time", rows)
    for index, values in enumerate(
        np.array([meshes.noisy_flow(meshes.lattice(EVEN)[::20], t) for t in rows]).T
    ):
        meshes.put(mesh, vtkTable.ROW, f"probe{index}", values)
    return mesh


def valve():
    """A forcing, with its rows split among the ranks."""
    rows = np.array_split(np.arange(len(TIMES)), SIZE)[RANK]
    timed = meshes.put(vtkTable(), vtkTable.ROW, "time", TIMES[rows])
    return meshes.put(timed, vtkTable.ROW, "valve", VALVE[rows])


def forced_wave(at, time):
    state = 1
    for value in VALVE[: round(10 * time)]:
        state = np.exp(0.1 * (-0.2 - 2j * np.pi * 1.3)) * state + value
    return (state * np.exp(1j * at[:, 0])).real


def decaying_wave(at, time):
    return np.exp(-0.2 * time) * np.cos(at[:, 0] - 2 * np.pi * 1.3 * time)


def with_gaps(at, time):
    values = meshes.noisy_flow(at, time)
    return np.where(values * 1e4 % 1 < 0.02, np.nan, values)


def with_wild_values(at, time):
    values = decaying_wave(at, time)
    return np.where(values * 1e4 % 1 < 0.03, values + 20 * np.sin(1e3 * values), values)


def with_land(at, time):
    return np.where(at[:, 1] > 1.5, np.nan, meshes.noisy_flow(at, time))


def with_a_late_region(at, time):
    return np.where((at[:, 0] > 5) & (time < 1.35), np.nan, decaying_wave(at, time))


SHAPES = {
    "forced": (lambda: unstructured(LINE, ""), forced_wave),
    "late": (lambda: unstructured(LONG_LINE, ""), with_a_late_region),
    "long": (lambda: unstructured(LONG_LINE, "cells and points"), meshes.noisy_flow),
    "image": (image, meshes.noisy_flow),
    "unstructured": (lambda: unstructured(UNEVEN, ""), meshes.noisy_flow),
    "ghosts": (lambda: unstructured(UNEVEN, "cells and points"), meshes.noisy_flow),
    "composite": (composite, meshes.noisy_flow),
    "gaps": (lambda: unstructured(UNEVEN, ""), with_gaps),
    "wild": (lambda: unstructured(LINE, ""), with_wild_values),
    "few-wild": (lambda: unstructured((LINE[0][::4], [0.0], [0.0]), ""), with_wild_values),
    "land": (lambda: unstructured(UNEVEN, ""), with_land),
    "line": (lambda: unstructured(LINE, "cells and points" if RANK != 2 else ""), decaying_wave),
}
TABLES = {"table": table, "valve": valve}
made = {}


def describe(source, shape):
    information = source.GetOutputInformation(0)
    information.Set(vtkAlgorithm.CAN_HANDLE_PIECE_REQUEST(), 1)
    if shape == "image":
        information.Set(Pipeline.WHOLE_EXTENT(), (0, 12, 0, 5, 0, 3), 6)
    if shape not in TABLES:
        information.Set(Pipeline.TIME_STEPS(), list(TIMES), len(TIMES))
        information.Set(Pipeline.TIME_RANGE(), [TIMES[0], TIMES[-1]], 2)


def produce(source, shape, association, fault):
    """A fault strikes the last rank alone, at step 7."""
    # The programmable source collects garbage at each step, which is slow with all of ParaView to scan.
    gc.freeze()
    if shape in TABLES:
        return source.GetOutputDataObject(0).ShallowCopy(TABLES[shape]())
    if (shape, association) not in made:
        build, field = SHAPES[shape]
        made[shape, association] = meshes.series(build(), association, field, TIMES)
    step = round(10 * source.GetOutputInformation(0).Get(Pipeline.UPDATE_TIME_STEP()))
    data = source.GetOutputDataObject(0)
    data.ShallowCopy(made[shape, association][step])
    if fault and step == 7 and RANK == SIZE - 1:
        if fault == "absent":
            data.GetPointData().RemoveArray("u")
        else:
            meshes.put(data, POINT, "u", np.full(data.GetNumberOfPoints(), np.inf))


def save_modes(data, path):
    """Writes this rank's mode arrays, and the positions of their values."""
    found = {}
    for block in meshes.leaves(data):
        for association in (POINT, CELL) if block.IsA("vtkDataSet") else ():
            attributes = block.GetAttributes(association)
            names = [attributes.GetArrayName(index) for index in range(attributes.GetNumberOfArrays())]
            kept = [name for name in names if "_mode" in name or "_response" in name]
            fields = {name: meshes.get(block, association, name) for name in kept}
            if fields:
                for name, values in {**fields, "at": meshes.positions(block, association)}.items():
                    found.setdefault(name, []).append(values)
    np.savez(f"{path}.modes{RANK}.npz", **{name: np.concatenate(parts) for name, parts in found.items()})
