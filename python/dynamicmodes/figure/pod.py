"""The summary of a proper orthogonal decomposition."""

from typing import Union

from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels
from dynamicmodes.figure.contents import Contents
from dynamicmodes.figure.units import readable_unit


def draw(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    energies, values, dynamics = map(contents.table, ("Energies", "Singular Values", "Dynamics"))
    colors = panels.choose_colors(modes, len(energies.get("Mode", [])))
    unit = readable_unit(contents.facts())
    dynamics = unit.convert(dynamics)
    shapes = contents.shapes(list(colors))
    top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
    overview = top.subplots(1, 3)
    panels.draw_singular_values(overview[0], values)
    shades = [colors.get(int(mode), panels.OTHER) for mode in energies["Mode"]]
    overview[1].bar(energies["Mode"], energies["Energy"], color=shades)
    overview[1].step(energies["Mode"], energies["CumulativeEnergy"], where="mid", color=panels.INK)
    overview[1].xaxis.get_major_locator().set_params(integer=True)
    overview[1].set(xlabel="Mode", ylim=(0, 1.02), title="Share of the energy, and its sum")
    overview[2].plot(*panels.broken_between_runs(dynamics, "Time", "Error"), color=panels.INK, linewidth=0.8)
    overview[2].set(xlabel=unit.time_label(), ylim=(0, None), title="What the modes leave of the fluctuation")
    titles = [f"Mode {mode}: {100 * energies['Energy'][mode - 1]:.3g}% of the energy" for mode in colors]
    maps.draw_mode_columns(bottom, shapes, dynamics, colors, titles, unit)
