"""Each function draws one panel of the summary. `colors` maps featured modes to their colours."""

from typing import Any, Union

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Polygon

from dynamicmodes.figure.contents import Shapes, Table, Values

Colors = dict[int, str]
PALETTE = ("#d55e00", "#0072b2", "#009e73", "#9b4f96", "#b8860b", "#3aa0d8")
OTHER = "#8a8f98"
GUIDE = "#c4c8cf"
DIVERGING = LinearSegmentedColormap.from_list("modes", ["#2154a6", "#f7f7f7", "#b3172b"]).with_extremes(
    bad="#9a9a9a"
)


def choose_colors(modes: Union[int, list[int]], count: int) -> Colors:
    if count == 0:
        raise ValueError("The decomposition has no modes to draw.")
    featured = list(range(1, min(modes, count) + 1)) if isinstance(modes, int) else list(modes)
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


def draw_singular_values(axes: Any, table: Table) -> None:
    kept = table["Kept"] > 0
    shown = table["Index"] <= max(50, 2 * kept.sum())
    for chosen, face in ((kept, "#30343b"), (shown & ~kept, "white")):
        axes.semilogy(
            table["Index"][chosen],
            table["SingularValue"][chosen],
            "o",
            markersize=3.5,
            markerfacecolor=face,
            markeredgecolor="#30343b",
            markeredgewidth=0.6,
        )
    axes.axvline(kept.sum() + 0.5, color=OTHER, linestyle="--", linewidth=1)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Index", title=f"Singular values, {kept.sum()} kept")


def magnification(spectrum: Table, mode: float, spans: tuple[float, float]) -> float:
    """The power of ten that makes a mode's ellipse large enough to see."""
    rows = (spectrum["Mode"] == mode) & np.isfinite(spectrum["Ellipses"])
    first = np.flatnonzero(rows)
    first = first[: 1 + np.append(np.flatnonzero(np.diff(first) > 1), len(first) - 1)[0]]
    size = max(np.ptp(spectrum["X"][first]) / spans[0], np.ptp(spectrum["Ellipses"][first]) / spans[1])
    return float(10 ** max(0, np.floor(np.log10(0.12 / size)))) if 0 < size < 0.012 else 1.0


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
            axes.add_artist(Polygon(points, fill=False, edgecolor=GUIDE, linewidth=0.7))
    return factors


def draw_spectrum(axes: Any, spectrum: Table, colors: Colors, discrete: bool) -> None:
    axes.plot(spectrum["X"], spectrum["UnitCircle"], color=GUIDE, linewidth=1.2, zorder=0)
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
        axes.set_aspect("equal")
        axes.set(xlabel="Re λ", ylabel="Im λ", title="Eigenvalues")
    else:
        # Growth rates of rounding size would otherwise fill the panel.
        least = 0.01 * axes.get_xlim()[1]
        axes.update_datalim([(0, -least), (0, least)])
        axes.set(xlabel="Frequency", ylabel="Growth rate", title="Frequency and growth")
    axes.margins(0.14)
    factors = draw_ellipses(axes, spectrum, colors)
    for place, (mode, color) in enumerate(colors.items()):
        row = np.flatnonzero(spectrum["Mode"] == mode)[0]
        x, y = spectrum["X"][row], spectrum["Eigenvalues"][row]
        # Outwards from the circle; along a line of eigenvalues, above and below in turn.
        angle = np.arctan2(y, x) if discrete and y > 0.1 else np.pi / 2 + np.pi * place + 0.9 * (place // 2)
        axes.annotate(
            str(mode),
            (x, y),
            (11 * np.cos(angle), 11 * np.sin(angle)),
            textcoords="offset points",
            color=color,
            fontweight="bold",
            ha="center",
            va="center",
        )
    for place, mode in enumerate(mode for mode in factors if factors[mode] > 1):
        axes.annotate(
            f"ellipse {mode} ×$10^{{{np.log10(factors[mode]):.0f}}}$",
            (0.02, 0.02),
            (0, 10 * place),
            xycoords="axes fraction",
            textcoords="offset points",
            color=colors[mode],
            fontsize=7,
        )


def draw_amplitudes(axes: Any, eigenvalues: Table, colors: Colors) -> None:
    rows = np.flatnonzero(eigenvalues["Amplitude"] > 0)[::-1]
    frequencies, amplitudes = eigenvalues["Frequency"][rows], eigenvalues["Amplitude"][rows]
    shades = [colors.get(int(mode), OTHER) for mode in eigenvalues["Mode"][rows]]
    axes.set(yscale="log", xlabel="Frequency", title="Amplitudes")
    axes.scatter(frequencies, amplitudes, s=22, c=shades, linewidths=0, zorder=3)
    axes.update_datalim([(0, 0.3 * amplitudes.min(initial=1e300))] if rows.size else [])
    axes.autoscale_view()
    axes.set_ylim(axes.get_ylim())
    axes.vlines(frequencies, axes.get_ylim()[0], amplitudes, colors=shades, linewidth=1)


def mode_title(eigenvalues: Table, mode: int) -> str:
    row = {name: column[mode - 1] for name, column in eigenvalues.items()}
    frequency = f"{row['Frequency']:.4g}"
    if row.get("FrequencyHigh", 0) > row.get("FrequencyLow", 0):
        frequency += f" ± {(row['FrequencyHigh'] - row['FrequencyLow']) / 2:.2g}"
    share = f"{100 * row['Energy']:.3g}% of the energy"
    return f"Mode {mode}: {share}\nfrequency {frequency}\ngrowth {row['GrowthRate']:.2g}"


def draw_shape(axes: Any, shapes: Shapes, index: int, color: str, part: str = "real part") -> None:
    values = shapes.values[index]
    # A few extreme values would leave the rest of the picture white.
    reach = np.nanpercentile(np.abs(values), 99.8) if np.isfinite(values).any() else 0
    scale = {"cmap": DIVERGING, "vmin": -(reach or 1), "vmax": reach or 1}
    if shapes.channels is not None:
        axes.bar(np.arange(len(values)), values, color=color)
        if 0 < len(shapes.channels) <= 12:
            axes.set_xticks(range(len(values)), [plain(name) for name in shapes.channels], rotation=20)
    elif shapes.places is not None and np.ptp(shapes.places[:, 1]) == 0:
        order = np.argsort(shapes.places[:, 0])
        axes.plot(shapes.places[order, 0], values[order], color=color)
    else:
        if shapes.places is not None:
            picture = axes.scatter(*shapes.places.T, c=values, s=6, rasterized=True, **scale)
        else:
            picture = axes.imshow(values, origin="lower", extent=shapes.extent, **scale)
        width, height = np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim())
        bar = 0.025 * max(1, height / width)
        axes.set(xticks=[], yticks=[], aspect="equal" if width < 6 * height else "auto")
        axes.figure.colorbar(picture, cax=axes.inset_axes([1 + bar, 0, 1.5 * bar, 1]))
        for spine in axes.spines.values():
            spine.set(visible=True, color=color, linewidth=1.6)
    if index == 0:
        axes.set_ylabel(plain(f"{shapes.title}\n{part}".strip()))


def draw_coefficient(axes: Any, dynamics: Table, mode: int, color: str) -> None:
    label = f"mode{mode:02d}"
    times, real, imaginary = broken_between_runs(dynamics, "Time", f"{label}_real", f"{label}_imag")
    size = np.hypot(real, imaginary)
    if np.nan_to_num(imaginary).any():
        axes.fill_between(
            times, -size, size, color=color, alpha=0.13, linewidth=0, rasterized=len(times) > 5000
        )
    axes.plot(
        times, real, color=color, linewidth=1.1 if len(times) < 2000 else 0.3, rasterized=len(times) > 5000
    )
    axes.set_xlabel("Time")
    axes.margins(x=0)
    axes.locator_params(nbins=5)
