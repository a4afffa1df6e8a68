"""The summary of a proper orthogonal decomposition."""

from typing import Union

from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels
from dynamicmodes.figure.contents import Contents


def draw(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    energies, values, dynamics = map(contents.table, ("Energies", "Singular Values", "Dynamics"))
    colors = panels.choose_colors(modes, len(energies.get("Mode", [])))
    shapes = contents.shapes(list(colors))
    top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.35))
    overview = top.subplots(1, 3)
    panels.draw_singular_values(overview[0], values)
    shades = [colors.get(int(mode), panels.OTHER) for mode in energies["Mode"]]
    overview[1].bar(energies["Mode"], energies["Energy"], color=shades)
    overview[1].step(energies["Mode"], energies["CumulativeEnergy"], where="mid", color="#30343b")
    overview[1].xaxis.get_major_locator().set_params(integer=True)
    overview[1].set(xlabel="Mode", ylim=(0, 1.02), title="Share of the energy, and its sum")
    overview[2].plot(*panels.broken_between_runs(dynamics, "Time", "Error"), color="#30343b", linewidth=0.8)
    overview[2].set(xlabel="Time", ylim=(0, None), title="What the modes leave of the fluctuation")
    columns = bottom.subfigures(1, len(colors), squeeze=False)[0]
    for index, (mode, color) in enumerate(colors.items()):
        share = f"{100 * energies['Energy'][mode - 1]:.3g}% of the energy"
        columns[index].suptitle(f"Mode {mode}: {share}", color=color, fontsize=10)
        shape, coefficient = columns[index].subplots(2, 1, gridspec_kw={"height_ratios": (1.6, 1)})
        maps.draw_shape(shape, shapes, index, color)
        curve = panels.broken_between_runs(dynamics, "Time", f"mode{mode:02d}")
        coefficient.plot(*curve, color=color, linewidth=0.8, rasterized=len(curve[0]) > 5000)
        coefficient.set(xlabel="Time", ylabel="" if index else "Coefficient")
        coefficient.margins(x=0)
