"""A mode has weighted RMS 1, so the amplitude of a wave of varying magnitude shows the weights."""
import numpy as np
import pytest
from paraview import simple
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.vtkCommonCore import vtkIdList
from vtkmodules.vtkFiltersGeometry import vtkExplicitStructuredGridSurfaceFilter
from vtkmodules.vtkFiltersSources import vtkHyperTreeGridSource
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLHyperTreeGridWriter, vtkXMLUniformGridAMRWriter

import meshes
from meshes import CELL, EVEN, POINT, UNEVEN
from support import MODES, decompose, eigenvalues, output, reconstruct, table

both = pytest.mark.parametrize("association", [POINT, CELL], ids=["points", "cells"])
FLAT = (*UNEVEN[:2], np.zeros(1))
MASK_FIRST_ROOT = """
from vtkmodules.vtkCommonCore import vtkBitArray
grid, mask = self.GetOutputDataObject(0), vtkBitArray()
grid.ShallowCopy(self.GetInputDataObject(0, 0))
for node in range(14):
    mask.InsertNextValue(node == 0)
grid.SetMask(mask)
"""


def amplitude(result):
    columns = table(result)
    assert columns["Frequency"] == pytest.approx([1.3], abs=1e-9)
    return columns["Amplitude"][0]


def expected(mesh, association, weights=None):
    return pytest.approx(meshes.rms(meshes.shape(meshes.positions(mesh, association)), weights), rel=1e-9)


def assert_modes_everywhere(result, association):
    for block in meshes.leaves(output(result, MODES)):
        shape = meshes.shape(meshes.positions(block, association))
        assert amplitude(result) * abs(meshes.mode(block, association)) == pytest.approx(abs(shape), rel=1e-8)


@both
@pytest.mark.parametrize(
    "build, ticks",
    [
        (meshes.image, EVEN),
        (meshes.image, (EVEN[0], np.zeros(1), EVEN[2])),
        (meshes.rectilinear, UNEVEN),
        (meshes.rectilinear, (UNEVEN[0], np.zeros(1), np.zeros(1))),
        (meshes.structured, UNEVEN),
        (meshes.structured, FLAT),
        (meshes.unstructured, UNEVEN),
        (meshes.polygons, FLAT),
    ],
)
def test_each_kind_of_mesh_is_weighted_by_size(build, ticks, association):
    mesh = build(ticks)
    result = decompose(meshes.series(mesh, association))
    assert amplitude(result) == expected(mesh, association, meshes.volumes(ticks, association))
    assert output(result, MODES).GetClassName() == mesh.GetClassName()
    assert_modes_everywhere(result, association)


@both
def test_uniform_weighting_counts_each_value_once(association):
    mesh = meshes.rectilinear(UNEVEN)
    result = decompose(meshes.series(mesh, association), Weighting="Uniform")
    assert amplitude(result) == expected(mesh, association)


@pytest.mark.parametrize("weighting, ratio", [("Volume", 1), ("Uniform", 10)])
def test_a_finer_half_has_no_more_energy(weighting, ratio):
    x = np.concatenate([np.linspace(0, 1, 401), np.linspace(1, 2, 41)[1:]])

    def halves(at, time):
        return np.cos(2 * np.pi * (at[:, 0] - np.where(at[:, 0] < 1, 1, 2) * time))

    steps = meshes.series(meshes.rectilinear((x, [0], [0])), CELL, halves)
    columns = table(decompose(steps, Weighting=weighting))
    fine, coarse = columns["Energy"][np.argsort(columns["Frequency"])]
    assert fine / coarse == pytest.approx(ratio, rel=1e-6)


@both
@pytest.mark.parametrize("build", [meshes.rectilinear, meshes.structured, meshes.unstructured])
def test_cells_that_are_inside_out_or_flat(build, association):
    ticks = (np.insert(UNEVEN[0], 3, UNEVEN[0][3])[::-1], *UNEVEN[1:])
    mesh = build(ticks)
    result = decompose(meshes.series(mesh, association))
    assert amplitude(result) == expected(mesh, association, abs(meshes.volumes(ticks, association)))
    assert_modes_everywhere(result, association)


@both
def test_an_explicit_structured_grid_is_weighted_and_can_be_drawn(association):
    grid = model.vtkExplicitStructuredGrid()
    grid.SetDimensions(*map(len, UNEVEN))
    boxes = meshes.unstructured(UNEVEN)
    grid.SetPoints(boxes.GetPoints())
    grid.SetCells(boxes.GetCells())
    grid.ComputeFacesConnectivityFlagsArray()
    result = decompose(meshes.series(meshes.composite([grid]), association))
    assert amplitude(result) == expected(grid, association, meshes.volumes(UNEVEN, association))
    surface = vtkExplicitStructuredGridSurfaceFilter()
    surface.SetInputData(output(result, MODES).GetBlock(0))
    surface.Update()
    assert surface.GetOutput().GetNumberOfCells() == 2 * (12 * 5 + 12 * 3 + 5 * 3)


def test_polyhedra_and_tetrahedra_have_their_volumes():
    boxes, mesh = meshes.unstructured(UNEVEN), model.vtkUnstructuredGrid()
    mesh.SetPoints(boxes.GetPoints())
    weights = []
    for index, volume in enumerate(meshes.volumes(UNEVEN, CELL)):
        box = boxes.GetCell(index)
        if index % 2:
            mesh.InsertNextCell(model.VTK_TETRA, 4, [box.GetPointId(corner) for corner in (0, 3, 1, 4)])
        else:
            faces = vtkIdList()
            faces.InsertNextId(6)
            for face in range(6):
                for word in [4] + [box.GetFace(face).GetPointId(corner) for corner in range(4)]:
                    faces.InsertNextId(word)
            mesh.InsertNextCell(model.VTK_POLYHEDRON, faces)
        weights.append(volume / 6 if index % 2 else volume)
    assert amplitude(decompose(meshes.series(mesh, CELL))) == expected(mesh, CELL, weights)


@pytest.mark.parametrize(
    "kind",
    [
        model.VTK_POLY_LINE,
        model.VTK_TRIANGLE,
        model.VTK_TRIANGLE_STRIP,
        model.VTK_PIXEL,
        model.VTK_POLYGON,
        model.VTK_VOXEL,
        model.VTK_WEDGE,
        model.VTK_PYRAMID,
        model.VTK_HEXAGONAL_PRISM,
        model.VTK_CONVEX_POINT_SET,
        model.VTK_QUADRATIC_EDGE,
        model.VTK_QUADRATIC_QUAD,
        model.VTK_QUADRATIC_TETRA,
        model.VTK_QUADRATIC_WEDGE,
        model.VTK_LAGRANGE_TRIANGLE,
        model.VTK_LAGRANGE_HEXAHEDRON,
    ],
)
def test_each_type_of_cell_has_the_size_that_vtk_gives_it(kind):
    free = {
        model.VTK_POLY_LINE: model.VTK_PIXEL,
        model.VTK_TRIANGLE_STRIP: model.VTK_PIXEL,
        model.VTK_POLYGON: model.VTK_QUAD,
        model.VTK_CONVEX_POINT_SET: model.VTK_WEDGE,
        model.VTK_LAGRANGE_TRIANGLE: model.VTK_QUADRATIC_TRIANGLE,
        model.VTK_LAGRANGE_HEXAHEDRON: model.VTK_HEXAHEDRON,
    }
    cell = model.vtkGenericCell()
    cell.SetCellType(free.get(kind, kind))
    corners = np.reshape(cell.GetRepresentativeCell().GetParametricCoords(), (-1, 3))
    cell.SetCellType(kind)
    box_ticks = [[2, 3] if axis < cell.GetCellDimension() else [0] for axis in range(3)]
    box = meshes.unstructured(box_ticks)
    first = box.GetNumberOfPoints()
    box.SetPoints(meshes.vtk_points([*meshes.positions(box, POINT), *(corners * [0.5, 2, 1.5])]))
    reference = meshes.unstructured(box_ticks)
    reference.SetPoints(box.GetPoints())
    # VTK adds up a convex point set from tetrahedra of both signs.
    for mesh, used in ((box, kind), (reference, free[kind] if kind == model.VTK_CONVEX_POINT_SET else kind)):
        mesh.InsertNextCell(used, len(corners), range(first, first + len(corners)))
    sizes = vtkCellSizeFilter()
    sizes.SetInputData(reference)
    sizes.Update()
    weights = meshes.get(sizes.GetOutput(), CELL, ["Length", "Area", "Volume"][cell.GetCellDimension() - 1])
    assert amplitude(decompose(meshes.series(box, CELL))) == expected(box, CELL, abs(weights))


@pytest.mark.parametrize(
    "mesh", [meshes.cloud(meshes.lattice(UNEVEN)), meshes.unstructured((*FLAT[:2], [0, 0]))]
)
def test_points_without_cells_of_any_size_count_equally(mesh):
    assert amplitude(decompose(meshes.series(mesh))) == expected(mesh, POINT)


@both
@pytest.mark.parametrize("one_block", [False, True])
def test_patches_beside_a_volume_have_no_weight_and_still_get_modes(association, one_block):
    volume = meshes.unstructured(UNEVEN)
    data = (
        meshes.unstructured(FLAT, UNEVEN) if one_block else meshes.composite([meshes.polygons(FLAT), volume])
    )
    result = decompose(meshes.series(data, association))
    assert amplitude(result) == expected(volume, association, meshes.volumes(UNEVEN, association))
    assert_modes_everywhere(result, association)


def spoil_ghosts(steps, association):
    for step in steps:
        for block in meshes.leaves(step):
            if block.GetAttributes(association).HasArray(meshes.GHOSTS):
                meshes.get(block, association, "u")[meshes.get(block, association, meshes.GHOSTS) > 0] = 77
    return steps


@both
@pytest.mark.parametrize("weighting", ["Volume", "Uniform"])
@pytest.mark.parametrize("ghosts", ["", "cells", "points", "cells and points"])
@pytest.mark.parametrize("build, ticks", [(meshes.image, EVEN), (meshes.unstructured, UNEVEN)])
def test_a_split_into_blocks_changes_nothing(build, ticks, ghosts, weighting, association):
    parts = meshes.composite(meshes.part(build, ticks, *ends, ghosts) for ends in ((0, 1), (1, 7), (7, 12)))
    whole = decompose(meshes.series(build(ticks), association, meshes.noisy_flow), Weighting=weighting)
    steps = spoil_ghosts(meshes.series(parts, association, meshes.noisy_flow), association)
    split = decompose(steps, Weighting=weighting)
    assert len(eigenvalues(whole)) == 2
    for name, column in table(whole).items():
        assert table(split)[name] == pytest.approx(column, rel=1e-9), name


def test_hundreds_of_blocks_that_share_all_their_points():
    ticks = (0.1 * np.arange(19), 0.1 * np.arange(17), np.zeros(1))
    parts = [
        meshes.image((ticks[0][i: i + 2], ticks[1][j: j + 2], [0])) for i in range(18) for j in range(16)
    ]
    result = decompose(meshes.series(meshes.composite(parts), times=meshes.TIMES[:8]), Weighting="Uniform")
    assert amplitude(result) == expected(meshes.image(ticks), POINT)


def test_blocks_in_one_place_keep_their_own_values():
    steps = meshes.series(meshes.composite([meshes.image(EVEN), meshes.image(EVEN)]))
    for step, time in zip(steps, meshes.TIMES):
        meshes.put(
            step.GetBlock(1), POINT, "u", np.cos(meshes.lattice(EVEN) @ [4, 1, 1] - 2 * np.pi * 2.1 * time)
        )
    assert sorted(table(decompose(steps))["Frequency"]) == pytest.approx([1.3, 2.1])


def test_refined_cells_of_an_amr_grid_count_once(tmp_path):
    grid = meshes.amr()
    reader = simple.OpenDataFile(
        meshes.write(tmp_path, vtkXMLUniformGridAMRWriter(), meshes.series(grid, CELL))
    )
    reader.DefaultNumberOfLevels = 0
    result = decompose(reader, TimeStep=0.1)

    centres = [meshes.positions(block, CELL) for block in meshes.leaves(grid)]
    weights = np.concatenate([8 * (centres[0].max(1) > 0.5), np.ones(64)])
    assert amplitude(result) == pytest.approx(meshes.rms(meshes.shape(np.concatenate(centres)), weights))
    assert output(result, MODES).IsA("vtkOverlappingAMR")
    assert_modes_everywhere(result, CELL)


@both
def test_spherical_weighting_of_a_map(association):
    ticks = (np.arange(0, 40.0, 5), np.array([-90, -60, -20, 0, 10, 50, 85.0]), np.zeros(1))
    mesh = meshes.rectilinear(ticks)
    latitudes = np.radians(meshes.positions(mesh, association)[:, 1])
    weights = meshes.volumes(ticks, association) * np.cos(latitudes)
    result = decompose(meshes.series(mesh, association), Weighting="Spherical")
    assert amplitude(result) == expected(mesh, association, weights)


@both
def test_a_weight_array_on_blocks_that_share_points(association):
    def weight(mesh):
        return 1 + meshes.positions(mesh, association)[:, 0] ** 2

    parts = meshes.composite(meshes.part(meshes.unstructured, UNEVEN, *ends) for ends in ((0, 5), (5, 12)))
    steps = meshes.series(parts, association)
    for block in (block for step in steps for block in meshes.leaves(step)):
        meshes.put(block, association, "w", weight(block))
    whole = meshes.unstructured(UNEVEN)
    assert amplitude(decompose(steps, WeightArray="w")) == expected(whole, association, weight(whole))


@pytest.mark.parametrize("hiding", ["mask", "threshold"])
def test_what_a_hyper_tree_hides_is_left_out(tmp_path, hiding):
    trees = vtkHyperTreeGridSource()
    trees.SetDimensions(3, 2, 1)
    trees.SetMaxDepth(3)
    trees.SetDescriptor("RR|R... ....|....")
    trees.Update()
    grid = trees.GetOutput()
    cursor = model.vtkHyperTreeGridNonOrientedCursor()

    def subtree():
        yield cursor.GetGlobalNodeIndex()
        for child in range(0 if cursor.IsLeaf() else 4):
            cursor.ToChild(child)
            yield from subtree()
            cursor.ToParent()

    grid.InitializeNonOrientedCursor(cursor, 0)
    hidden = np.isin(np.arange(14), list(subtree()))
    steps = []
    for time in meshes.TIMES:
        steps.append(grid.NewInstance())
        steps[-1].CopyStructure(grid)
        phase = np.arange(14) - 2 * np.pi * time * np.where(hidden, 2.1, 1.3)
        meshes.put(steps[-1], CELL, "u", np.where(hidden, 50, 1) * np.cos(phase))
        meshes.put(steps[-1], CELL, "hidden", 1.0 * hidden)
    source = simple.OpenDataFile(meshes.write(tmp_path, vtkXMLHyperTreeGridWriter(), steps))
    if hiding == "threshold":
        source = simple.Threshold(Input=source, Scalars=["CELLS", "hidden"], UpperThreshold=0.5)
    else:
        # A file would not keep the nodes below a masked one.
        source = simple.ProgrammableFilter(Input=source, Script=MASK_FIRST_ROOT)
    result = decompose(source, CellArrays=["u"], TimeStep=0.1)
    assert table(result)["Frequency"] == pytest.approx([1.3])


def test_a_hyper_tree_grid_is_weighted_by_its_leaves(tmp_path):
    trees = vtkHyperTreeGridSource()
    trees.SetDimensions(3, 2, 1)
    trees.SetMaxDepth(2)
    trees.SetDescriptor("R.|....")
    trees.Update()
    grid = trees.GetOutput()
    places = np.outer(np.arange(6.0), [0.2, 0, 0])
    steps = []
    for time in meshes.TIMES:
        steps.append(grid.NewInstance())
        steps[-1].CopyStructure(grid)
        meshes.put(steps[-1], CELL, "u", meshes.wave(places, time))
    result = decompose(
        simple.OpenDataFile(meshes.write(tmp_path, vtkXMLHyperTreeGridWriter(), steps)), TimeStep=0.1
    )
    assert output(result, MODES).IsA("vtkHyperTreeGrid")
    magnitudes = amplitude(result) * abs(meshes.mode(output(result, MODES), CELL))
    assert sorted(magnitudes) == pytest.approx(abs(meshes.shape(places)))
    rebuilt = meshes.get(output(reconstruct(result), time=0.3), CELL, "u")
    assert sorted(rebuilt) == pytest.approx(sorted(meshes.wave(places, 0.3)))
    # The file holds the refined tree's root, its four leaves, and then the other tree.
    assert amplitude(result) == pytest.approx(meshes.rms(magnitudes, [0, 1, 1, 1, 1, 4]))
