"""Lays out the summary figure."""

from typing import Union

import matplotlib
from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels, pod, spectral, windowed
from dynamicmodes.figure.contents import Contents
from dynamicmodes.figure.units import readable_unit

STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
}


def draw_dmd(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    eigenvalues = contents.table("Eigenvalues")
    colors = panels.choose_colors(modes, len(eigenvalues.get("Mode", [])))
    featured = list(colors)
    facts = contents.facts()
    level = f"{100 * facts.get('CredibleLevel', [0])[0]:g}%"
    periods = [
        period for period in eigenvalues["Period"] if period < facts["EndTime"][0] - facts["StartTime"][0]
    ]
    unit = readable_unit(facts, periods[0] if periods else 10 * facts["TimeStep"][0])
    eigenvalues = unit.convert(eigenvalues)
    with contents.changed("Plane", "Discrete"):
        discrete = contents.table("Spectrum")
    with contents.changed("Plane", "Continuous"):
        continuous = unit.convert(contents.table("Spectrum"), "X", "Eigenvalues", "Ellipses")
    dynamics = unit.convert(contents.table("Dynamics"))
    shapes = contents.shapes(featured)
    top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
    overview = top.subplots(1, 4)
    panels.draw_singular_values(overview[0], contents.table("Singular Values"))
    panels.draw_spectrum(overview[1], discrete, colors, unit, level, discrete=True)
    panels.draw_spectrum(overview[2], continuous, colors, unit, level, discrete=False)
    panels.draw_power(overview[3], unit.convert(contents.table("Power Spectrum")), eigenvalues, colors, unit)
    columns = bottom.subfigures(1, len(featured), squeeze=False)[0]
    for index, (mode, color) in enumerate(colors.items()):
        columns[index].suptitle(
            panels.mode_title(eigenvalues, mode, unit, level),
            color=color,
            fontsize=10 if len(colors) < 5 else 8,
        )
        shape, coefficient = columns[index].subplots(2, 1, gridspec_kw={"height_ratios": (1.6, 1)})
        maps.draw_shape(shape, shapes, index, color)
        panels.draw_coefficient(coefficient, dynamics, mode, color)
        coefficient.set(xlabel=unit.time_label(), ylabel="" if index else "Coefficient")


LAYOUTS = {
    "DynamicModeDecomposition": draw_dmd,
    "BayesianDMD": draw_dmd,
    "KernelDMD": draw_dmd,
    "ProperOrthogonalDecomposition": pod.draw,
    "SpectralPOD": spectral.draw,
    "WindowedDMD": windowed.draw,
}


def draw_summary(contents: Contents, modes: Union[int, list[int]]) -> Figure:
    """`modes` is how many of the strongest modes to draw, or a list of their numbers."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(13, 7.3), constrained_layout=True)
        LAYOUTS[contents.filter](figure, contents, modes)
    return figure
