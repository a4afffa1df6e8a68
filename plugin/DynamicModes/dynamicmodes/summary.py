"""Lays out the summary figure, and saves or shows it."""

import itertools
from pathlib import Path
from typing import Any, Optional, Union

import matplotlib
from matplotlib.figure import Figure
from paraview import simple

from dynamicmodes import panels, results

PALETTE = ("#d55e00", "#0072b2", "#009e73", "#9b4f96", "#b8860b", "#3aa0d8")
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
}


def decomposition_or_active(decomposition: Any) -> Any:
    chosen = decomposition if decomposition is not None else simple.GetActiveSource()
    if chosen is None or chosen.SMProxy.GetXMLName() not in results.FILTERS:
        raise ValueError("Select a Dynamic Mode Decomposition, Bayesian DMD or Kernel DMD filter first.")
    return simple.OutputPort(chosen, 0)


def summary_figure(decomposition: Any = None, modes: Union[int, list[int]] = 4) -> Figure:
    """A matplotlib figure of a decomposition, by default the active one.

    `modes` is how many of the strongest modes to draw, or a list of their numbers; six at most.
    """
    decomposition = decomposition_or_active(decomposition)
    eigenvalues = results.fetch_table(decomposition, 1)
    count = len(eigenvalues.get("Mode", []))
    if count == 0:
        raise ValueError("The decomposition has no modes to draw.")
    featured = list(range(1, min(modes, count) + 1)) if isinstance(modes, int) else list(modes)
    if not 0 < len(featured) <= len(PALETTE) or not all(1 <= mode <= count for mode in featured):
        raise ValueError(f"modes is {modes}. Choose 1 to {len(PALETTE)} of the modes 1 to {count}.")
    colors = dict(zip(featured, PALETTE))
    discrete, continuous = results.fetch_spectra(decomposition)
    dynamics = results.fetch_table(decomposition, 3)
    shapes = results.fetch_shapes(decomposition, featured)

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(13, 7.3), constrained_layout=True)
        top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
        overview = top.subplots(1, 4)
        panels.draw_singular_values(overview[0], results.fetch_table(decomposition, 4))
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


def save_summary(decomposition: Any, *paths: Union[str, Path], modes: Union[int, list[int]] = 4) -> None:
    """Writes the summary figure to each path, in the format of its suffix: .png, .pdf or .svg."""
    figure = summary_figure(decomposition, modes)
    for path in paths:
        figure.savefig(path, dpi=150)


def show_summary(folder: Optional[Path] = None) -> None:
    """Saves the active decomposition's figure as PNG and PDF under a new name, and shows it in a new tab."""
    stems = ((folder or Path.home()) / f"dmd-summary-{number}" for number in itertools.count(1))
    picture, document = next(
        pair
        for pair in ((stem.with_suffix(".png"), stem.with_suffix(".pdf")) for stem in stems)
        if not any(path.exists() for path in pair)
    )
    save_summary(None, picture, document)
    print(f"Saved {picture} and {document}")
    view = simple.CreateView("PythonView")
    view.Script = f"""
def render(view, width, height):
    from matplotlib.image import imread
    from paraview import python_view
    figure = python_view.matplotlib_figure(width, height)
    axes = figure.add_axes([0, 0, 1, 1])
    axes.imshow(imread({str(picture)!r}), interpolation="lanczos")
    axes.set_axis_off()
    return python_view.figure_to_image(figure)
"""
    simple.AssignViewToLayout(view, simple.CreateLayout(picture.stem))
    simple.Render(view)
