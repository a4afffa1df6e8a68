"""Draws a mode's shape: as a map, along a line, or by channel."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from dynamicmodes.figure.contents import PARTS, Shapes, Table, Values
from dynamicmodes.figure.panels import INK, Colors, draw_coefficient, plain
from dynamicmodes.figure.titles import fitting_size
from dynamicmodes.figure.units import Unit

DIVERGING = LinearSegmentedColormap.from_list("modes", ["#2154a6", "#f7f7f7", "#b3172b"])
NO_DATA = "#9a9a9a"
PHASE_TICKS = ([-np.pi, 0, np.pi], ["−π", "0", "π"])
MOST_BARS, MOST_NAMES, WIDEST, STRETCHED = 40, 12, 5, 3


def color_scale(values: Values, part: str) -> dict[str, Any]:
    # A few extreme values would leave the rest of the picture white.
    reach = (np.nanpercentile(np.abs(values), 99.8) if np.isfinite(values).any() else 0) or 1
    colors, low, high = {
        "magnitude": (colormaps["viridis"], 0, reach),
        "phase": (colormaps["twilight"], -np.pi, np.pi),
    }.get(part, (DIVERGING, -reach, reach))
    return {"cmap": colors.with_extremes(bad=NO_DATA), "vmin": low, "vmax": high}


def degrees(positive: str, negative: str) -> FuncFormatter:
    def text(value: float, _: Any) -> str:
        angle = (value + 180) % 360 - 180
        return f"{abs(angle):g}°" + ("" if angle % 180 == 0 else positive if angle > 0 else negative)

    return FuncFormatter(text)


def draw_map(axes: Any, shapes: Shapes, values: Values, color: str) -> None:
    scale = color_scale(values, shapes.part)
    if shapes.places is not None:
        size = float(np.clip(20000 / len(values), 2, 30))
        picture = axes.scatter(*shapes.places.T, c=values, s=size, linewidths=0, rasterized=True, **scale)
        axes.axis(shapes.extent or "on")
    else:
        # Between -π and π lies no 0.
        smoothing = "nearest" if shapes.part == "phase" else "antialiased"
        picture = axes.imshow(values, origin="lower", extent=shapes.extent, interpolation=smoothing, **scale)
    width, height = np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim())
    axes.set_aspect("auto")
    limit = WIDEST if 1 / WIDEST < height / width < WIDEST else STRETCHED
    proportion = float(np.clip(height / width, 1 / limit, limit))
    axes.set_box_aspect(proportion)
    globe = shapes.labels[0] == "longitude"
    for axis, length, sides in ((axes.xaxis, 1 / proportion, "EW"), (axes.yaxis, proportion, "NS")):
        axis.set_major_locator(
            MaxNLocator(4 if length >= 0.5 else 2, steps=[1, 1.5, 3, 6, 9, 10] if globe else [1, 2, 5, 10])
        )
        if globe:
            axis.set_major_formatter(degrees(*sides))
    if not globe and any(shapes.labels):
        axes.set_xlabel(f"{shapes.labels[0]} →,  {shapes.labels[1]} ↑", fontsize=7, labelpad=1)
    gap = 0.025 * max(1, proportion)
    bar = axes.figure.colorbar(picture, cax=axes.inset_axes([1 + gap, 0, 1.5 * gap, 1]))
    if shapes.part == "phase":
        bar.set_ticks(PHASE_TICKS[0], labels=PHASE_TICKS[1])
    for each in (axes, bar.ax):
        each.tick_params(labelsize=7, length=2, pad=2)
    for spine in axes.spines.values():
        spine.set(visible=True, color=color, linewidth=1.6)


def draw_channels(axes: Any, names: list[str], values: Any, color: str, room: float) -> None:
    """Bars of the values, or for an oscillation of their magnitudes, with the phases as dots.

    `room` is how many characters fit along the axis.
    """
    places, oscillates = np.arange(len(values)), bool(np.nan_to_num(values.imag).any())
    heights = abs(values) if oscillates else values.real
    if len(values) <= MOST_BARS:
        axes.bar(places, heights, color=color, alpha=0.7)
    else:
        axes.fill_between(places, heights, step="mid", color=color, alpha=0.7, linewidth=0)
    if names:
        named = places[:: -(-len(names) // MOST_NAMES)]
        labels = [
            plain(names[k] if len(names[k]) <= 14 else f"{names[k][:6]}…{names[k][-7:]}") for k in named
        ]
        crowded = len(named) * max(map(len, labels)) > room
        axes.tick_params(axis="x", labelsize=8)
        axes.set_xticks(
            named, labels, **({"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {})
        )
    if not oscillates:
        return
    phases = axes.twinx()
    phases.plot(places, np.angle(values), "o", color=INK, markersize=4 if len(values) <= MOST_BARS else 1.5)
    phases.set_ylim(-1.1 * np.pi, 1.1 * np.pi)
    phases.set_yticks(*PHASE_TICKS)
    phases.spines["right"].set_visible(True)


def draw_shape(axes: Any, shapes: Shapes, index: int, color: str) -> None:
    """The first of a row says what is drawn."""
    shown, take = PARTS[shapes.part]
    values = shapes.values[index]
    if shapes.channels is not None:
        draw_channels(axes, shapes.channels, values, color, 140 / max(len(shapes.values), 4))
        shown = "magnitude (bars)\nphase (dots)"
    elif shapes.places is not None and np.ptp(shapes.places[:, 1]) <= 1e-6 * np.ptp(shapes.places[:, 0]):
        order = np.argsort(shapes.places[:, 0])
        axes.plot(shapes.places[order, 0], take(values[order]), color=color)
        axes.set(xlabel=shapes.labels[0], xlim=shapes.extent and shapes.extent[:2])
    else:
        draw_map(axes, shapes, take(values), color)
    if index == 0:
        real = (shapes.part == "real" or shapes.channels is not None) and not any(
            np.nan_to_num(each.imag).any() for each in shapes.values
        )
        axes.set_ylabel(plain(f"{shapes.title}\n{'' if real else shown}".strip()))


def draw_mode_columns(
    figure: Any, shapes: Shapes, dynamics: Table, colors: Colors, titles: list[str], unit: Unit
) -> None:
    """For each featured mode its title, its shape and its coefficient."""
    columns = figure.subfigures(1, len(colors), squeeze=False)[0]
    for index, (mode, color) in enumerate(colors.items()):
        columns[index].suptitle(titles[index], color=color, fontsize=fitting_size(titles))
        shape, coefficient = columns[index].subplots(2, 1, gridspec_kw={"height_ratios": (1.6, 1)})
        draw_shape(shape, shapes, index, color)
        draw_coefficient(coefficient, dynamics, mode, color, unit)
        coefficient.set_ylabel("" if index else "Coefficient")
