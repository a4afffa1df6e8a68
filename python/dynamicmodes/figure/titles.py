"""A mode's numbers, as text."""

from typing import Any

import numpy as np

from dynamicmodes.figure.contents import Table
from dynamicmodes.figure.units import Unit

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Characters that fit across the page, times their size in points.
PAGE_WIDTH = 1480
# Without these words, its growth rate would be misread. Drift's limit is that of the warning.
MARKS = {"Driven": (0.5, "driven"), "Drift": (4, "drifting")}


def credible_level(facts: dict[str, list[Any]]) -> str:
    return f"{100 * facts.get('CredibleLevel', [0])[0]:g}%"


def times_ten_to(exponent: int) -> str:
    return f"×10{str(exponent).translate(SUPERSCRIPTS)}"


def with_interval(row: dict[str, float], column: str, digits: int, unit: Unit, level: str) -> str:
    value = row[column]
    low, high = (row.get(column + end, value) for end in ("Low", "High"))
    reach = (high - low) / 2
    if not reach > 0:
        return f"{value:.{digits}g}{unit.per()}"
    size = max(abs(low), abs(high))
    exponent = 0 if 1e-3 <= size < 1e6 else int(np.floor(np.log10(size)))
    # All end at the interval's second digit, as far as a panel has room.
    last = int(np.floor(max(np.log10(reach) - 1, np.log10(size) - 6)))

    def text(number: float) -> str:
        return f"{round(number / 10**exponent, exponent - last) + 0:.{max(exponent - last, 0)}f}"

    if abs((low + high) / 2 - value) > reach / 3:
        interval = f"{text(low)} to {text(high)}"
    else:
        interval = f"{text(value)} ± {text(reach) if reach >= 10**last else f'{reach / 10**exponent:.0e}'}"
    return f"{f'({interval}){times_ten_to(exponent)}' if exponent else interval}{unit.per()} ({level})"


def mode_title(eigenvalues: Table, mode: int, unit: Unit, level: str) -> str:
    row = {name: column[mode - 1] for name, column in eigenvalues.items()}
    marks = "".join(f", {word}" for column, (limit, word) in MARKS.items() if row.get(column, 0) > limit)
    lines = [f"Mode {mode}{marks}: {100 * row['Energy']:.3g}% of the energy"]
    if unit.name:
        lines.append(f"period {unit.duration(1 / row['Frequency'])}" if row["Frequency"] > 0 else "no period")
    lines.append(f"frequency {with_interval(row, 'Frequency', 4, unit, level)}")
    lines.append(f"growth {with_interval(row, 'GrowthRate', 2, unit, level)}")
    return "\n".join(lines).replace("-", "−")


def fitting_size(titles: list[str]) -> float:
    """In points, for titles that stand side by side."""
    longest = max(len(line) for title in titles for line in title.splitlines())
    return min(10, PAGE_WIDTH / (len(titles) * longest))
