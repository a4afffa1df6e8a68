"""Each function draws one panel of the summary. `colors` maps featured modes to their colours."""

from typing import Any

import numpy as np
from matplotlib.patches import Polygon
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from dynamicmodes.figure.contents import Table, Values
from dynamicmodes.figure.labels import label_points
from dynamicmodes.figure.titles import times_ten_to
from dynamicmodes.figure.units import Unit

Colors = dict[int, str]
PALETTE = ("#d55e00", "#0072b2", "#009e73", "#9b4f96", "#b8860b", "#3aa0d8")
OTHER = "#8a8f98"
GUIDE = "#c4c8cf"
INK = "#30343b"
# Where modes neither grow nor decay.
NEUTRAL_LINE = {"color": INK, "linewidth": 0.6, "zorder": 1.5}


def choose_colors(modes: Any, count: int) -> Colors:
    if count == 0:
        raise ValueError("The decomposition has no modes to draw.")
    featured = list(range(1, min(modes, count) + 1) if np.ndim(modes) == 0 else modes)
    if not 0 < len(featured) <= len(PALETTE) or not all(1 <= mode <= count for mode in featured):
        raise ValueError(f"modes is {modes}. Choose 1 to {len(PALETTE)} of the modes 1 to {count}.")
    return dict(zip(featured, PALETTE))


def broken_between_runs(dynamics: Table, *columns: str) -> list[Values]:
    """For one line through all runs."""
    breaks = np.flatnonzero(np.diff(dynamics["Run"])) + 1
    return [np.insert(dynamics[column], breaks, np.nan) for column in columns]


def plain(text: str) -> str:
    """Keeps matplotlib from reading a user's name as mathematics."""
    return text.replace("$", r"\$")


def label_short_decades(axis: Any) -> None:
    """Over less than two decades, powers of ten are too few labels, and all the minor ticks too many."""
    low, high = axis.get_view_interval()
    if high < 100 * low:
        steps = (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 4, 5, 7)
        axis.set(major_locator=LogLocator(subs=steps), major_formatter=StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def draw_singular_values(axes: Any, table: Table) -> None:
    kept = table["Kept"] > 0
    shown = table["Index"] <= max(50, 2 * kept.sum())
    for chosen, face in ((kept, INK), (shown & ~kept, "white")):
        axes.semilogy(
            table["Index"][chosen],
            table["SingularValue"][chosen],
            "o",
            markersize=3.5,
            markerfacecolor=face,
            markeredgecolor=INK,
            markeredgewidth=0.6,
        )
    axes.axvline(kept.sum() + 0.5, color=OTHER, linestyle="--", linewidth=1)
    axes.xaxis.get_major_locator().set_params(integer=True)
    label_short_decades(axes.yaxis)
    axes.set(xlabel="Index", title=f"Singular values, {kept.sum()} kept")


def magnification(spectrum: Table, mode: float, spans: tuple[float, float]) -> float:
    """One or three times a power of ten, which makes a mode's ellipse show round its dot."""
    rows = (spectrum["Mode"] == mode) & np.isfinite(spectrum["Ellipses"])
    first = np.flatnonzero(rows)
    first = first[: 1 + np.append(np.flatnonzero(np.diff(first) > 1), len(first) - 1)[0]]
    size = max(np.ptp(spectrum["X"][first]) / spans[0], np.ptp(spectrum["Ellipses"][first]) / spans[1])
    if not 0 < size < 0.03:
        return 1
    power = float(10 ** np.floor(np.log10(0.17 / size)))
    return 3 * power if 3 * power * size < 0.17 else power


def factor_text(factor: float) -> str:
    exponent = int(np.log10(1.1 * factor))
    if exponent < 4:
        return f"×{factor:.0f}"
    return "×3" * (factor > 2 * 10.0**exponent) + times_ten_to(exponent)


def draw_ellipses(axes: Any, spectrum: Table, colors: Colors) -> dict[int, float]:
    """Returns each featured mode's magnification. The other ellipses are drawn at their true size."""
    rows = np.flatnonzero(np.isfinite(spectrum["Ellipses"]))
    if rows.size == 0:
        return {}
    spans = (float(np.ptp(axes.get_xlim())), float(np.ptp(axes.get_ylim())))
    factors = {mode: magnification(spectrum, mode, spans) for mode in colors}
    for outline in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        mode = int(spectrum["Mode"][outline[0]])
        points = np.column_stack([spectrum["X"][outline], spectrum["Ellipses"][outline]])
        middle = points[:-1].mean(axis=0)
        points = middle + factors.get(mode, 1) * (points - middle)
        if mode in colors:
            axes.fill(
                *points.T, facecolor=colors[mode] + "30", edgecolor=colors[mode], linewidth=0.9, zorder=2
            )
        else:
            # As an artist it leaves the axes' limits alone: a weak mode's ellipse can be huge.
            axes.add_artist(Polygon(points, fill=False, edgecolor=GUIDE, linewidth=0.5))
    return factors


def draw_spectrum(axes: Any, spectrum: Table, colors: Colors, unit: Unit, level: str, discrete: bool) -> None:
    points = np.flatnonzero(np.isfinite(spectrum["Eigenvalues"]))[::-1]
    modes = spectrum["Mode"][points].astype(int)
    axes.scatter(
        spectrum["X"][points],
        spectrum["Eigenvalues"][points],
        s=[26 if m in colors else 11 for m in modes],
        c=[colors.get(mode, OTHER) for mode in modes],
        linewidths=0,
        zorder=3,
    )
    if discrete:
        axes.plot(spectrum["X"], spectrum["UnitCircle"], **NEUTRAL_LINE)
        axes.set_aspect("equal")
        axes.set(xlabel="Re λ", ylabel="Im λ", title="Eigenvalues")
    else:
        axes.axhline(0, **NEUTRAL_LINE)
        axes.update_datalim([(0, 0), (np.nanmax(spectrum["X"][np.isfinite(spectrum["UnitCircle"])]), 0)])
        axes.autoscale_view()
        # Growth rates of rounding size would otherwise fill the panel.
        least = 0.01 * axes.get_xlim()[1]
        axes.update_datalim([(0, -least), (0, least)])
        axes.set(
            xlabel=unit.rate_label("Frequency"),
            ylabel=unit.rate_label("Growth rate"),
            title="Frequency and growth",
        )
    axes.margins(0.14)
    if discrete:
        # The unit circle keeps its size, however large an ellipse is.
        axes.axis(axes.axis())
    factors = draw_ellipses(axes, spectrum, colors)
    notes = {
        f"ellipse {mode} {factor_text(factor)}": colors[mode]
        for mode, factor in factors.items()
        if factor > 1
    }
    if factors:
        axes.set_title(f"{axes.get_title('left')}, {level} ellipses")
        # A strip of its own, below all the eigenvalues.
        bottom, top = axes.get_ylim()
        axes.set_ylim(bottom - 0.07 * (top - bottom) * -(-len(notes) // 2), top)
    corners = np.array(
        [(0.02 + 0.5 * (k % 2), 0.02 + 0.06 * ((len(notes) - 1) // 2 - k // 2)) for k in range(len(notes))]
    )
    for corner, (note, color) in zip(corners, notes.items()):
        axes.text(*corner, note, transform=axes.transAxes, color=color, fontsize=7)
    rows = [np.flatnonzero(spectrum["Mode"] == mode)[0] for mode in colors]
    places = np.column_stack([spectrum["X"][rows], spectrum["Eigenvalues"][rows]])
    dots = np.column_stack([spectrum["X"][points], spectrum["Eigenvalues"][points]])
    taken: Any = corners.reshape(-1, 1, 2) + np.outer(np.linspace(0, 0.4, 7), [1, 0])
    label_points(axes, places, [str(mode) for mode in colors], list(colors.values()), taken, dots)


def draw_power(axes: Any, power: Table, eigenvalues: Table, colors: Colors, unit: Unit) -> None:
    """Each stem is as high as the peak of a steady wave with that mode's energy."""
    frequencies, density = power["Frequency"], power["Power"]
    resolution = frequencies[1]
    # A Hann window spreads a line over one and a half rows.
    peaks = eigenvalues["Energy"] * density.sum() / 1.5
    floor = 0.3 * max(density[1:].min(), 1e-10 * density.max())
    axes.fill_between(
        frequencies, floor, np.maximum(density, floor), color="#e3e5e9", linewidth=0, label="Data"
    )
    axes.plot(frequencies, power["ModelPower"], color=INK, linewidth=0.6, label="Modes")
    rows = np.flatnonzero(peaks > floor)[::-1]
    shades = [colors.get(int(mode), OTHER) for mode in eigenvalues["Mode"][rows]]
    axes.vlines(eigenvalues["Frequency"][rows], floor, peaks[rows], colors=shades, linewidth=1, zorder=3)
    axes.scatter(eigenvalues["Frequency"][rows], peaks[rows], s=22, c=shades, linewidths=0, zorder=3)
    featured = eigenvalues["Frequency"][[mode - 1 for mode in colors]]
    highest = max(frequencies[-1], eigenvalues["Frequency"].max())
    axes.set_xlim(-0.03 * highest, 1.02 * highest)
    # On a linear axis slow modes would hide in its first pixels.
    if np.median(featured) < 0.03 * frequencies[-1] and len(frequencies) > 100:
        linear = 10 ** np.ceil(np.log10(resolution))
        axes.set_xscale("symlog", linthresh=linear, linscale=0.5)
        axes.set_xlim(-0.15 * linear, 1.1 * highest)
    axes.set(yscale="log", ylim=(floor, 5 * max(density.max(), peaks.max())))
    label_short_decades(axes.yaxis)
    axes.set(xlabel=unit.rate_label("Frequency"), title="Power spectrum")
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncol=2,
        frameon=False,
        fontsize=7,
        handlelength=1,
        columnspacing=1,
        borderpad=0,
    )


def draw_coefficient(axes: Any, dynamics: Table, mode: int, color: str, unit: Unit) -> None:
    """The real part, within the envelope if there is an imaginary one."""
    label = f"mode{mode:02d}"
    parts = [name for name in (label, f"{label}_real", f"{label}_imag") if name in dynamics]
    times, real, *imaginary = broken_between_runs(dynamics, "Time", *parts)
    style = {"color": color, "rasterized": len(times) > 5000}
    if np.nan_to_num(imaginary).any():
        size = np.hypot(real, *imaginary)
        axes.fill_between(times, -size, size, alpha=0.13, linewidth=0, **style)
    axes.plot(times, real, linewidth=1.1 if len(times) < 2000 else 0.3, **style)
    # A mean would otherwise fill the panel with its rounding errors.
    if np.nanmax(real) - np.nanmin(real) < 1e-4 * np.nanmax(abs(real)):
        axes.update_datalim([(times[0], 0)])
    axes.margins(x=0)
    axes.locator_params(nbins=5)
    axes.set_xlabel(unit.time_label())
