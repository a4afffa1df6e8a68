"""Lays out the summary figure."""

from typing import Union

import matplotlib
from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels, pod, spectral, windowed
from dynamicmodes.figure.contents import Contents
from dynamicmodes.figure.titles import credible_level, mode_title
from dynamicmodes.figure.units import readable_unit

STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
}


def draw_dmd(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    eigenvalues = contents.table("Eigenvalues")
    colors = panels.choose_colors(modes, len(eigenvalues.get("Mode", [])))
    facts = contents.facts()
    level, unit = credible_level(facts), readable_unit(facts, eigenvalues["Frequency"])
    eigenvalues = unit.convert(eigenvalues)
    with contents.changed("Plane", "Discrete"):
        discrete = contents.table("Spectrum")
    with contents.changed("Plane", "Continuous"):
        continuous = unit.convert(contents.table("Spectrum"), "X", "Eigenvalues", "Ellipses")
    dynamics = unit.convert(contents.table("Dynamics"))
    shapes = contents.shapes(list(colors))
    top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
    overview = top.subplots(1, 4)
    panels.draw_singular_values(overview[0], contents.table("Singular Values"))
    panels.draw_spectrum(overview[1], discrete, colors, unit, level, discrete=True)
    panels.draw_spectrum(overview[2], continuous, colors, unit, level, discrete=False)
    panels.draw_power(overview[3], unit.convert(contents.table("Power Spectrum")), eigenvalues, colors, unit)
    titles = [mode_title(eigenvalues, mode, unit, level) for mode in colors]
    maps.draw_mode_columns(bottom, shapes, dynamics, colors, titles, unit)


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
