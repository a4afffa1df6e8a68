"""Lays out the summary figure."""

from typing import Union

import matplotlib
from matplotlib.figure import Figure

from dynamicmodes.figure import panels
from dynamicmodes.figure.contents import Contents

PALETTE = ("#d55e00", "#0072b2", "#009e73", "#9b4f96", "#b8860b", "#3aa0d8")
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
}


def draw_summary(contents: Contents, modes: Union[int, list[int]]) -> Figure:
    """`modes` is how many of the strongest modes to draw, or a list of their numbers."""
    eigenvalues = contents.table("Eigenvalues")
    count = len(eigenvalues.get("Mode", []))
    if count == 0:
        raise ValueError("The decomposition has no modes to draw.")
    featured = list(range(1, min(modes, count) + 1)) if isinstance(modes, int) else list(modes)
    if not 0 < len(featured) <= len(PALETTE) or not all(1 <= mode <= count for mode in featured):
        raise ValueError(f"modes is {modes}. Choose 1 to {len(PALETTE)} of the modes 1 to {count}.")
    colors = dict(zip(featured, PALETTE))
    discrete, continuous = contents.spectrum("Discrete"), contents.spectrum("Continuous")
    dynamics = contents.table("Dynamics")
    shapes = contents.shapes(featured)

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(13, 7.3), constrained_layout=True)
        top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
        overview = top.subplots(1, 4)
        panels.draw_singular_values(overview[0], contents.table("Singular Values"))
        panels.draw_spectrum(overview[1], discrete, colors, discrete=True)
        panels.draw_spectrum(overview[2], continuous, colors, discrete=False)
        panels.draw_amplitudes(overview[3], eigenvalues, colors)
        columns = bottom.subfigures(1, len(featured), squeeze=False)[0]
        for index, (mode, color) in enumerate(colors.items()):
            columns[index].suptitle(panels.mode_title(eigenvalues, mode), color=color, fontsize=10)
            shape, coefficient = columns[index].subplots(2, 1, gridspec_kw={"height_ratios": (1.6, 1)})
            panels.draw_shape(shape, shapes, index, color)
            panels.draw_coefficient(coefficient, dynamics, mode, color)
            coefficient.set_ylabel("" if index else "Coefficient")
    return figure
