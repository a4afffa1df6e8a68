"""Forecasts of real records from many starting dates, beside simple rules and PyDMD.

    /usr/bin/python3 benchmarks/forecasts.py DATA_DIR [--help]

It needs Debian's ferret-datasets, libncarg-data and python3-netcdf4. DATA_DIR holds the public data that the
tests take from DMD_DATA_DIR. PyDMD is a side if it can be imported.
"""
import argparse
import csv
import importlib
import importlib.util
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Optional

import netCDF4
import numpy as np
from numpy.typing import NDArray

from harness import BUILD

sys.path.insert(0, str(BUILD / "lib" / "DynamicModes"))
dynamicmodes = importlib.import_module("dynamicmodes")

Values = NDArray[np.float64]
Leads = tuple[range, range, range]
FERRET, NCAR = Path("/usr/share/ferret-vis/data"), Path("/usr/share/ncarg/data/cdf")
LONGEST_FIT = 4000
RULES = ("climatology", "persistence", "anomaly")


@dataclass
class Record:
    values: Values  # steps x places or channels
    times: Values
    period: Optional[float]  # in steps, of the climatology
    leads: Leads
    channels: bool = False


def field(path: Path, name: str, period: Optional[int], leads: Leads, thin: int = 1) -> Record:
    with netCDF4.Dataset(path) as file:
        variable = file[name]
        thinned = variable[(slice(None), *[slice(None, None, thin)] * (variable.ndim - 1))]
        values = np.ma.filled(thinned.astype(float), np.nan).reshape(len(variable), -1)
        times = np.array(file[variable.dimensions[0]][:], float)
    filled = ~np.isnan(values).all(axis=1)
    values, times = values[filled], times[filled]
    # Land, and sea that never freezes, would count as perfect forecasts.
    return Record(values[:, np.std(values, axis=0) > 0], times, period, leads)


def table(path: Path, period: Optional[float], middle: int, long: int) -> Record:
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    values = np.array([[float(cell or "nan") for cell in row[1:]] for row in rows])
    leads = (range(1, 3), range(middle, 2 * middle), range(long, 2 * long))
    return Record(values, np.arange(len(values), dtype=float), period, leads, channels=True)


def records(data: Path) -> dict[str, Callable[[], Record]]:
    months, hours = (range(1, 2), range(5, 8), range(10, 13)), (range(1, 2), range(3, 5), range(7, 9))
    tables, winds = data / "records", FERRET / "monthly_navy_winds.cdf"
    return {
        "sst-ostia": lambda: field(data / "sst-ostia/ostia_monthly.nc", "surface_temperature", 12, months),
        "navy-u": lambda: field(winds, "UWND", 12, months, thin=2),
        "navy-v": lambda: field(winds, "VWND", 12, months, thin=2),
        "sea-ice": lambda: field(NCAR / "fice.nc", "fice", 12, months),
        "storm-pressure": lambda: field(NCAR / "Pstorm.cdf", "p", 4, hours),
        "storm-wind": lambda: field(NCAR / "U500storm.cdf", "u", 4, hours),
        "air-temperature": lambda: field(NCAR / "meccatemp.cdf", "t", None, hours),
        "velocity-potential": lambda: field(NCAR / "chi200_ud_smooth.nc", "CHI", None, months),
        "seattle-hourly": lambda: table(next((data / "seattle-hourly").glob("*.csv")), 24, 24, 168),
        "ETTh2": lambda: table(tables / "ETTh2.csv", 24, 24, 168),
        "co2": lambda: table(tables / "co2.csv", 365.25 / 7, 13, 52),
        "nino12": lambda: table(tables / "nino12.csv", 12, 4, 12),
        "sunspots": lambda: table(tables / "sunspots.csv", None, 4, 11),
        "grid-power": lambda: table(tables / "grid-power.csv", 50000 / 59.97, 50, 400),
        "air-profile": lambda: table(tables / "air-profile.csv", None, 10, 100),
        "channel-probe": lambda: table(tables / "channel-probe.csv", None, 10, 100),
    }


def by_rules(past: Values, period: Optional[float], ahead: int) -> dict[str, Values]:
    steps = np.arange(len(past) + ahead)
    phases = np.zeros_like(steps) if period is None else (steps % period * round(period) / period).astype(int)
    means = np.array([np.nanmean(past[phases[: len(past)] == k], axis=0) for k in range(phases.max() + 1)])
    climate = means[phases[len(past) - 1 :]]
    return {
        "climatology": climate[1:],
        "persistence": np.tile(past[-1], (ahead, 1)),
        "anomaly": climate[1:] + past[-1] - climate[0],
    }


def by_filter(name: str, record: Record, past: slice, future: slice) -> tuple[Values, Values]:
    """The forecast and its deviation. A filter that finds no dynamics forecasts as the mean does."""
    values, ahead = record.values[past], future.stop - future.start
    data = {f"c{k}": column for k, column in enumerate(values.T)}
    result = getattr(dynamicmodes, name)(data if record.channels else values, record.times[past])
    if len(result.eigenvalues["Mode"]) == 0:
        return np.tile(np.nanmean(values, axis=0), (ahead, 1)), np.tile(np.nanstd(values, axis=0), (ahead, 1))
    if not record.channels:
        times = record.times[future]
        return result.reconstruct(times), result.reconstruct(times, part="stddev")
    columns = result.reconstruct(forecast_steps=ahead)
    mean, deviation = (np.array([columns[key + end][-ahead:] for key in data]).T for end in ("", "_stddev"))
    return mean, deviation


def by_pydmd(past: Values, period: Optional[float], ahead: int) -> Values:
    """Its automatic rank, on standardised channels in delays of a period, run on from the last state."""
    pydmd = importlib.import_module("pydmd")
    steps = np.arange(len(past))
    filled = np.array([np.interp(steps, steps[~np.isnan(each)], each[~np.isnan(each)]) for each in past.T])
    delays = 1 if len(filled) > 50 else min(round(period or 24), 100)
    mean = filled.mean(axis=1, keepdims=True)
    scale = filled.std(axis=1, keepdims=True) if len(filled) <= 100 else 1
    states = pydmd.utils.pseudo_hankel_matrix((filled - mean) / scale, delays)
    model = pydmd.DMD(svd_rank=0, exact=True).fit(states)
    last = np.linalg.lstsq(model.modes, states[:, -1], rcond=None)[0]
    powers = model.eigs[:, None] ** np.arange(1, ahead + 1)
    return np.array((((model.modes[-len(filled) :] * last) @ powers).real * scale + mean).T)


def cuts(record: Record, ahead: int, starts: int, seed: int) -> Iterator[tuple[slice, slice]]:
    """Starting dates in the record's second half, at steps that have data."""
    steps = len(record.values)
    complete = ~np.isnan(record.values).any(axis=1)
    dates = [end for end in range(steps // 2, steps - ahead + 1) if complete[end - 1]]
    random = np.random.default_rng(seed)
    # A table gives few values a date, and 20 dates would leave 3% of its band to chance.
    starts *= 5 if record.channels else 1
    for share in np.array_split(dates, min(starts, len(dates))):
        end = int(random.choice(share))
        yield slice(max(end - LONGEST_FIT, 0), end), slice(end, end + ahead)


def measure(name: str, record: Record, filters: list[str], starts: int, seed: int) -> None:
    ahead = record.leads[-1][-1]
    scale = np.nanstd(record.values, axis=0) if record.channels else np.nanstd(record.values, axis=0).mean()
    errors: dict[str, list[Values]] = {}
    held: dict[str, list[Values]] = {}
    for past, future in cuts(record, ahead, starts, seed):
        truth = record.values[future]
        forecasts = by_rules(record.values[past], record.period, ahead)
        if importlib.util.find_spec("pydmd") is not None:
            forecasts["PyDMD"] = by_pydmd(record.values[past], record.period, ahead)
        for side in filters:
            forecasts[side], deviation = by_filter(side, record, past, future)
            inside = abs(forecasts[side] - truth) <= 1.96 * deviation
            held.setdefault(side, []).append(np.where(np.isnan(truth), np.nan, inside))
        for side, forecast in forecasts.items():
            errors.setdefault(side, []).append(((forecast - truth) / scale) ** 2)
    by_lead = []
    for leads in record.leads:
        rows = np.array(leads) - 1
        rms = {side: np.sqrt(np.nanmean(np.array(squares)[:, rows])) for side, squares in errors.items()}
        best = min(rms[rule] for rule in RULES)
        cells = [f"{leads[0]}" + f"–{leads[-1]}" * (len(leads) > 1)]
        for side in filters:
            cells += [f"{rms[side] / best:.2f}", f"{100 * np.nanmean(np.array(held[side])[:, rows]):.1f}"]
        by_lead.append([*cells, f"{rms.get('PyDMD', np.nan) / best:.2f}"])
    print("|", " | ".join([name, *map(", ".join, zip(*by_lead))]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=10, help="of the dates; the method was built on 1 to 9")
    parser.add_argument("--starts", type=int, default=20, help="starting dates in a record")
    parser.add_argument("--filters", nargs="+", default=["dmd"], help="such as bayesian_dmd")
    parser.add_argument("--only", nargs="+", help="names of records")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sides = "".join(f" {side} | Held, % |" for side in options.filters)
    print(f"| Record | Leads |{sides} PyDMD |\n" + "|---" * (3 + 2 * len(options.filters)) + "|")
    for name, read in records(options.data).items():
        if options.only is None or name in options.only:
            measure(name, read(), options.filters, options.starts, options.seed)


if __name__ == "__main__":
    main()
