"""Times and rates in a unit that suits the modes."""

from dataclasses import dataclass
from typing import Any, Iterable

from dynamicmodes.figure.contents import Table

SECONDS = {"millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "year": 365.25 * 86400}
RATES = ("Frequency", "GrowthRate", "FrequencyLow", "FrequencyHigh", "GrowthRateLow", "GrowthRateHigh")
DENSITIES = ("Power", "ModelPower", "PowerLow", "PowerHigh")


@dataclass(frozen=True)
class Unit:
    name: str = ""  # none if the input's times have no unit
    length: float = 1  # in the unit of the results
    start: float = 0

    def rate_label(self, quantity: str) -> str:
        return f"{quantity}, per {self.name}" if self.name else quantity

    def per(self) -> str:
        """What follows the number of a rate."""
        return f" /{self.name}" if self.name else ""

    def moment(self, time: float) -> str:
        return f"{time:.4g} {self.name}s" if self.name else f"time {time:.6g}"

    def time_label(self) -> str:
        return f"{self.name.capitalize()}s from the start" if self.name else "Time"

    def convert(self, table: Table, *other_rates: str) -> Table:
        converted = {name: table[name] * self.length for name in (*RATES, *other_rates) if name in table}
        converted |= {name: table[name] / self.length for name in DENSITIES if name in table}
        if "Time" in table:
            converted["Time"] = (table["Time"] - self.start) / self.length
        return table | converted

    def duration(self, time: float) -> str:
        """Of a time in this unit, in the unit that suits it."""
        if not self.name:
            return f"{time:.4g}"
        name = longest_within(time * SECONDS[self.name])
        count = f"{time * SECONDS[self.name] / SECONDS[name]:.4g}"
        return f"{count} {name}{'s' * (count != '1')}"


def longest_within(seconds: float) -> str:
    # A period that is measured a little short is still a year.
    return max(
        (name for name in SECONDS if SECONDS[name] < 1.1 * seconds),
        key=SECONDS.__getitem__,
        default="millisecond",
    )


def readable_unit(facts: dict[str, list[Any]], frequencies: Iterable[float] = ()) -> Unit:
    """That of the first of these frequencies with a whole cycle in the record, or else of a part of it."""
    given = str(facts.get("TimeUnit", [""])[0]).lower()
    if given not in SECONDS:
        return Unit()
    span = facts["EndTime"][0] - facts["StartTime"][0]
    period = next((1 / frequency for frequency in frequencies if frequency * span > 1), span / 3)
    # Fast signals are counted in hertz.
    name = longest_within(max(period * SECONDS[given], 1))
    return Unit(name, SECONDS[name] / SECONDS[given], float(facts["StartTime"][0]))
