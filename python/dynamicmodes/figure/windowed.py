"""The summary of a windowed DMD."""

from typing import Any, Union

import numpy as np
from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels
from dynamicmodes.figure.contents import Contents, Table
from dynamicmodes.figure.titles import credible_level
from dynamicmodes.figure.units import readable_unit

PICTURES = 4


def draw_tracks(axes: Any, table: Table, colors: panels.Colors, column: str) -> None:
    for track, color in reversed(colors.items()):
        own = table["Track"] == track
        pauses = (
            np.flatnonzero(np.diff(np.searchsorted(np.unique(table["Time"]), table["Time"][own])) > 1) + 1
        )
        rows = {name: np.insert(values[own], pauses, np.nan) for name, values in table.items()}
        marker = "o" if len(rows["Time"]) <= 60 else ""
        axes.plot(
            rows["Time"], rows[column], marker=marker, markersize=3, color=color, label=f"Track {track}"
        )
        if f"{column}Low" in rows:
            # As an artist it leaves the axes' limits alone: a weak mode's interval can be huge.
            limits = axes.dataLim.frozen()
            ends = rows[f"{column}Low"], rows[f"{column}High"]
            axes.fill_between(rows["Time"], *ends, color=color, alpha=0.2, linewidth=0)
            axes.dataLim.set(limits)
    axes.autoscale_view()


def draw(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    """`modes` are tracks."""
    table, windows = contents.table("Eigenvalues"), contents.table("Windows")
    colors = panels.choose_colors(modes, int(table.get("Track", np.zeros(0)).max(initial=0)))
    facts, times = contents.facts(), table["Time"]
    unit = readable_unit(facts, table["Frequency"][np.argsort(table["Track"], kind="stable")])
    table = unit.convert(table)
    top, bottom = figure.subfigures(2, 1, height_ratios=(1.8, 1))
    overview = top.subplots(1, 3)
    overview[1].axhline(0, **panels.NEUTRAL_LINE)
    overview[2].set_yscale("log")
    bands = f", with {credible_level(facts)} bands"
    titles = {
        "Frequency": unit.rate_label("Frequency") + bands,
        "GrowthRate": unit.rate_label("Growth rate") + bands,
        "Amplitude": "Amplitude",
    }
    for axes, (column, title) in zip(overview, titles.items()):
        draw_tracks(axes, table, colors, column)
        axes.set(title=title, xlabel=unit.time_label())
    panels.label_short_decades(overview[2].yaxis)
    overview[2].legend(*(each[::-1] for each in overview[2].get_legend_handles_labels()), frameon=False)

    track, color = next(iter(colors.items()))
    rows = np.flatnonzero((table["Track"] == track) & (table["Run"] == windows["Run"][0]))
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, min(PICTURES, len(rows))).round().astype(int))]
    for index, row in enumerate(rows):
        axes = bottom.add_subplot(1, len(rows), index + 1)
        with contents.at(float(times[row])):
            maps.draw_shape(axes, contents.shapes([int(table["Mode"][row])]), 0, color)
        axes.set_title(f"Track {track} at {unit.moment(table['Time'][row])}", color=color)
        axes.set_ylabel("" if index else axes.get_ylabel())
