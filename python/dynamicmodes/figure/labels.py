"""Labels that keep clear of each other."""

from typing import Any

import numpy as np
from matplotlib.patheffects import withStroke

from dynamicmodes.figure.contents import Values

# Of a panel, in points. The layout is not known yet, and never makes one smaller.
PANEL, CLEARANCE = 140, 11


def label_points(
    axes: Any, points: Values, texts: list[str], colors: list[str], taken: Values, dots: Values
) -> None:
    """`taken` are other places to keep clear of, as shares of the axes. `dots` are spared if they can be."""
    axes.autoscale_view()
    anchors, spared = (
        PANEL * (axes.transScale + axes.transLimits).transform(each) for each in (points, dots)
    )
    obstacles = np.vstack([anchors, PANEL * taken.reshape(-1, 2)])
    turns = np.exp(1j * np.radians([90, 45, 135, 270, 315, 225, 0, 180]))
    shifts = np.outer([12, 23, 34, 45], turns).ravel()
    offsets = np.column_stack([shifts.real, shifts.imag])
    for point, anchor, text, color in zip(points, anchors, texts, colors):
        places = anchor + offsets
        room = np.abs(places[:, None] - obstacles).max(axis=2).min(axis=1)
        inside = (abs(places - PANEL / 2) < PANEL / 2 - 3).all(axis=1)
        clear = np.abs(places[:, None] - spared).max(axis=2).min(axis=1) > CLEARANCE / 2
        best = int(np.argmax(inside * (np.minimum(room, CLEARANCE) + clear)))
        obstacles = np.vstack([obstacles, places[best]])
        leader = (
            {"arrowstyle": "-", "color": color, "linewidth": 0.6, "shrinkA": 0}
            if best >= len(turns)
            else None
        )
        axes.annotate(
            text,
            point,
            offsets[best],
            textcoords="offset points",
            color=color,
            fontweight="bold",
            ha="center",
            va="center",
            arrowprops=leader,
            path_effects=[withStroke(linewidth=2, foreground="white")],
        )
