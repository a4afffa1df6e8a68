"""The maps of the summary figure, checked against the field that was decomposed."""
import numpy as np
import pytest
from paraview import simple
from vtkmodules.vtkFiltersSources import vtkCylinderSource, vtkHyperTreeGridSource, vtkSphereSource
from vtkmodules.vtkIOXML import vtkXMLHyperTreeGridWriter, vtkXMLUniformGridAMRWriter

import dynamicmodes
import meshes
from support import TIMES, decompose, public_data

STEPS = TIMES[:12]


def oscillating(data, pattern, association=meshes.POINT):
    """Its one mode is `pattern`, which is complex."""

    def field(at, time):
        return (pattern(at) * np.exp(2j * np.pi * 1.3 * time)).real

    return meshes.series(data, association, field, STEPS)


def drawn(decomposition, **look):
    """The first map: its axes, its pixels and their two coordinates."""
    figure = dynamicmodes.summary_figure(decomposition, modes=1, **look)
    (image,) = [image for axes in figure.axes for image in axes.images]
    values = image.get_array()
    left, right, bottom, top = image.get_extent()
    x = np.linspace(left, right, 2 * values.shape[1] + 1)[1::2]
    y = np.linspace(bottom, top, 2 * values.shape[0] + 1)[1::2]
    return image.axes, values, *np.meshgrid(x, y)


def assert_proportional(values, expected, tolerance=0.03):
    assert not np.ma.is_masked(values)
    factor = (values * expected).sum() / (expected**2).sum()
    assert factor > 0 and abs(values / factor - expected).max() < tolerance * abs(expected).max()


def sphere(**settings):
    source = vtkSphereSource()
    for name, value in {"ThetaResolution": 96, "PhiResolution": 64, "Radius": 2, **settings}.items():
        getattr(source, f"Set{name}")(value)
    source.Update()
    return source.GetOutput()


def travelling(at):
    return at[:, 0] + 1j * at[:, 1] + at[:, 2]


@pytest.mark.parametrize("association, tolerance", [(meshes.POINT, 0.01), (meshes.CELL, 0.06)])
def test_a_sphere_is_a_whole_map_without_a_seam(association, tolerance):
    steps = oscillating(sphere(Center=(5, 0, 1)), lambda at: travelling(at - [5, 0, 1]), association)
    axes, values, x, y = drawn(decompose(steps))
    assert axes.axis() == pytest.approx((-180, 180, -90, 90), abs=1e-3)
    x, y = np.radians([x, y])
    assert_proportional(values, np.cos(y) * np.cos(x) + np.sin(y), tolerance)
    assert axes.xaxis.get_major_formatter()(-90, 0) == "90°W"


def test_a_region_across_the_date_line_stays_in_one_piece():
    patch = sphere(StartTheta=120, EndTheta=260, StartPhi=60, EndPhi=110)
    axes, values, x, y = drawn(decompose(oscillating(patch, travelling)), part="imag")
    assert axes.axis() == pytest.approx((120, 260, -20, 30), abs=1e-2)
    assert_proportional(values, np.cos(np.radians(y)) * np.sin(np.radians(x)))


def test_a_thin_shell_is_mapped_at_the_level_where_the_mode_is():
    shell = meshes.structured(
        [np.radians(np.linspace(0, 360, 73)), np.radians(np.linspace(-90, 90, 37)), np.linspace(1, 1.04, 5)]
    )
    x, y, radius = meshes.positions(shell, meshes.POINT).T
    shell.SetPoints(
        meshes.vtk_points(
            np.column_stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)]) * radius[:, None]
        )
    )
    steps = oscillating(shell, lambda at: travelling(at) * (np.linalg.norm(at, axis=1) > 1.035))
    axes, values, x, y = drawn(decompose(steps))
    assert "radius = 1.04" in axes.get_ylabel()
    x, y = np.radians([x, y])
    assert_proportional(values, np.cos(y) * np.cos(x) + np.sin(y))


def test_a_closed_surface_shows_its_near_side_alone():
    tube = vtkCylinderSource()
    tube.SetResolution(200)
    tube.SetHeight(1.5)
    tube.Update()
    _, values, x, _ = drawn(decompose(oscillating(tube.GetOutput(), lambda at: at[:, 2] + 1j * at[:, 0])))
    assert_proportional(values, np.sqrt(0.25 - x**2))


def box():
    return meshes.image([np.linspace(0, 4, 41), np.linspace(0, 1, 21), np.linspace(0, 2, 41)])


def jet(at):
    """Off the middle in z, and changing sign in the middle of y."""
    return np.exp(-2j * at[:, 0] - ((at[:, 2] - 0.4) / 0.15) ** 2) * np.cos(np.pi * at[:, 1])


def test_a_volume_is_cut_where_the_mode_is_and_patches_do_not_matter():
    patch = meshes.polygons([np.linspace(0, 4, 5), np.linspace(0, 1, 3), np.zeros(1)])
    axes, values, x, y = drawn(decompose(oscillating(meshes.composite([patch, box()]), jet)))
    assert "z = 0.4" in axes.get_ylabel()
    assert_proportional(values, np.cos(2 * x) * np.cos(np.pi * y))


def test_a_thin_wall_is_cut_across_and_not_grazed():
    pipe = meshes.structured([np.linspace(0.9, 1, 3), np.linspace(0, 2 * np.pi, 49), np.linspace(0, 3, 31)])
    radius, angle, z = meshes.positions(pipe, meshes.POINT).T
    pipe.SetPoints(meshes.vtk_points(np.column_stack([radius * np.cos(angle), radius * np.sin(angle), z])))
    axes, values, _, _ = drawn(decompose(oscillating(pipe, lambda at: np.exp(2j * at[:, 2]))))
    assert sorted(np.ptp(np.reshape(axes.axis(), (2, 2)), axis=1)) == pytest.approx([2, 3], abs=0.02)
    assert values.mask.mean() == pytest.approx(0.9, abs=0.02)


def test_the_cut_the_crop_and_the_part_can_be_chosen():
    dmd = decompose(oscillating(box(), jet))
    axes, values, x, z = drawn(dmd, cut=("y", 0.25), crop=(1, 3, 0, 1), part="magnitude")
    assert axes.axis() == (1, 3, 0, 1) and "y = 0.25" in axes.get_ylabel()
    assert_proportional(values, np.exp(-(((z - 0.4) / 0.15) ** 2)), 0.04)
    _, values, x, _ = drawn(dmd, cut="z", crop=(0, 1.5, 0, 0.4), part="phase")
    assert abs(values + 2 * x).max() < 0.05  # a quarter of its turn across a cell
    _, values, _, _ = drawn(dmd, cut=((2, 0.5, 0.4), (0, 0, 1)))
    assert np.allclose(values, drawn(dmd)[1], atol=1e-4)
    with pytest.raises(ValueError, match="meets no cell"):
        drawn(dmd, cut=("x", 9))


def test_a_refined_grid_has_no_holes(tmp_path):
    steps = oscillating(meshes.amr(), lambda at: at[:, 0] + 1j * (1 + at[:, 1]), meshes.CELL)
    reader = simple.OpenDataFile(meshes.write(tmp_path, vtkXMLUniformGridAMRWriter(), steps))
    reader.DefaultNumberOfLevels = 0
    _, values, x, _ = drawn(decompose(reader), cut="z")
    assert not np.ma.is_masked(values) and np.corrcoef(values.ravel(), x.ravel())[0, 1] > 0.9


def test_a_hyper_tree_shows_its_leaves(tmp_path):
    trees = vtkHyperTreeGridSource()
    trees.SetDimensions(3, 2, 1)
    trees.SetMaxDepth(3)
    trees.SetDescriptor("RR|R... ....|....")
    trees.Update()
    steps = [trees.GetOutput().NewInstance() for _ in STEPS]
    for step, time in zip(steps, STEPS):
        step.CopyStructure(trees.GetOutput())
        meshes.put(step, meshes.CELL, "u", np.cos(np.arange(14) - 8 * time))
    reader = simple.OpenDataFile(meshes.write(tmp_path, vtkXMLHyperTreeGridWriter(), steps))
    values = drawn(decompose(reader))[1]
    assert not np.ma.is_masked(values) and len(np.unique(values.round(6))) == 11


def test_a_cloud_is_drawn_as_dots():
    places = np.random.default_rng(0).uniform(0, [3, 2, 1], (200, 3))
    figure = dynamicmodes.summary_figure(
        decompose(oscillating(meshes.cloud(places), travelling)), part="imag"
    )
    (dots,) = next(axes for axes in figure.axes if "imaginary" in axes.get_ylabel()).collections
    assert_proportional(dots.get_array(), dots.get_offsets()[:, 1], 1e-6)


def test_the_first_array_is_drawn_unless_another_is_chosen():
    sheet = meshes.image([np.linspace(0, 3, 61), np.linspace(0, 2, 41), np.zeros(1)])
    steps = [meshes.copy(sheet) for _ in STEPS]
    at = meshes.positions(sheet, meshes.POINT)
    for step, time in zip(steps, STEPS):
        turn = 2 * np.pi * 1.3 * time
        meshes.put(step, meshes.POINT, "a_phase", np.cos(at[:, 0] - turn))
        meshes.put(step, meshes.POINT, "v", np.cos(at[:, 1:2] * [1, 2, 3] - turn) * [1, 5, 2])
    dmd = decompose(steps, PointArrays=["v", "a_phase"])
    axes, values, x, y = drawn(dmd)
    assert axes.get_ylabel().startswith("v Y")
    assert_proportional(values, np.cos(2 * y))
    assert_proportional(drawn(dmd, component="Z")[1], np.cos(3 * y))
    assert_proportional(drawn(dmd, array="a_phase")[1], np.cos(x))
    for look, words in [
        ({"array": "w"}, "v, a_phase"),
        ({"component": 3}, "0 to 2"),
        ({"part": "size"}, "real"),
        ({"crop": (1, 0, 0, 1)}, "left"),
        ({"cut": "w"}, "axis"),
    ]:
        with pytest.raises(ValueError, match=words):
            drawn(dmd, **look)


def test_sea_temperature_is_a_strip_of_the_globe_with_its_period_in_years():
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    axes, values, x, y = drawn(decompose(reader))
    # It is opened at South America, and the Pacific stays whole.
    assert axes.axis() == pytest.approx((-52, 283, -5.3, 4.7), abs=1)
    assert values.mask[(abs(x - 25) < 5)].all() and not values.mask[abs(x - 220) < 40].any()
    assert "Frequency, per year" in [each.get_xlabel() for each in axes.figure.figure.axes]
