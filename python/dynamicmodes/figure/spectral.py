"""The summary of a spectral POD."""

from typing import Union

import numpy as np
from matplotlib.figure import Figure

from dynamicmodes.figure import maps, panels
from dynamicmodes.figure.contents import Contents, Values
from dynamicmodes.figure.titles import credible_level
from dynamicmodes.figure.units import readable_unit


def featured_frequencies(power: Values, count: int) -> list[int]:
    """Indices of the highest peaks, and then of the octaves about the first."""
    inner = np.arange(1, len(power) - 1)
    peaks = inner[(power[inner] > power[inner - 1]) & (power[inner] >= power[inner + 1])]
    ranked = sorted(peaks, key=lambda index: -power[index]) or [1]
    # Ripples on the flank of a peak are no peaks of their own.
    clear = [each for each in ranked if power[each] > 2 * np.median(power[each // 2 : 3 * each // 2 + 2])]
    octaves = [int(ranked[0] * factor) for factor in (1, 2, 0.5, 3, 4)]
    chosen = dict.fromkeys(each for each in [ranked[0], *clear, *octaves] if 0 < each < len(power))
    return sorted(list(chosen)[:count])


def draw(figure: Figure, contents: Contents, modes: Union[int, list[int]]) -> None:
    """`modes` is the number of frequencies at which the shown mode is drawn."""
    table = contents.table("Modal Power")
    if np.ndim(modes) > 0:
        raise ValueError(f"modes is {modes}. For Spectral POD, give the number of frequencies to draw.")
    count = len(panels.choose_colors(modes, len(table.get("Mode", []))))
    facts = contents.facts()
    unit = readable_unit(facts, table["Frequency"][np.argsort(-table["Power"])])
    table = unit.convert(table)
    frequencies, power, low, high = (
        table[name].reshape(int(table["Mode"].max()), -1)[:8]
        for name in ("Frequency", "Power", "PowerLow", "PowerHigh")
    )
    frequencies = frequencies[0]
    colors = dict(zip(featured_frequencies(power[0], count), panels.PALETTE))
    top, bottom = figure.subfigures(2, 1, height_ratios=(1.8, 1))
    spectrum, share = top.subplots(1, 2, gridspec_kw={"width_ratios": (2, 1)})
    spectrum.fill_between(
        frequencies[1:], low[0, 1:], high[0, 1:], color=panels.GUIDE, alpha=0.6, linewidth=0
    )
    for mode, curve in reversed(list(enumerate(power))):
        spectrum.loglog(
            frequencies[1:], curve[1:], color=str(0.8 * (mode / 8) ** 0.5), linewidth=1.5 / (1 + mode) ** 0.4
        )
    floor = max(power[:, 1:].min(), 1e-3 * power[0, 1:].min(), 1e-14 * power.max())
    spectrum.set(
        ylim=(floor, 2 * high[0].max()),
        title=f"Power of each mode, and the first's {credible_level(facts)} band",
    )
    total = unit.convert(contents.table("Power Spectrum"))["Power"][1:]
    share.semilogx(frequencies[1:], power[0, 1:] / np.where(total > 0, total, np.nan), color=panels.INK)
    share.set(ylim=(0, 1.02), title="The first mode's share of its frequency")
    for axes in (spectrum, share):
        axes.set_xlabel(unit.rate_label("Frequency"))
        panels.label_short_decades(axes.xaxis)
    panels.label_short_decades(spectrum.yaxis)
    pictures = bottom.subplots(1, len(colors), squeeze=False)[0]
    for axes, (index, color) in zip(pictures, colors.items()):
        spectrum.plot(frequencies[index], power[0, index], "o", color=color)
        with contents.changed("ShownFrequency", float(frequencies[index] / unit.length)):
            maps.draw_shape(axes, contents.shapes([1]), 0, color)
        axes.set_title(f"Frequency {frequencies[index]:.4g}{unit.per()}", color=color)
    for axes in pictures[1:]:
        axes.set_ylabel("")
