"""The default methods against an oracle, on random records of every kind.

docs/calibration.md explains the columns. Exits with 1 if a target is missed.
"""
import argparse
import importlib.util
import signal
import sys
import time
import warnings
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

import numpy as np

from library import AUTOMATIC, BAYESIAN, LEVEL, Library, Table, match, reach
from oracle import Oracle, Sighting
from records import Record, draw_record

LEAST_FOUND, MOST_FALSE, MOST_ERROR, MOST_ERROR_OF_A_KIND = 0.97, 0.02, 1.25, 2
LEAST_COVERAGE, MOST_WIDTH = 0.92, 1.5
FARTHEST = 10  # of the oracle's deviations, from the truth to a mode that counts as found
PEER_SECONDS = 5  # of processor time for a fit, since BOP-DMD can search for minutes


@dataclass
class Score:
    """Of one visible mode. Errors are in the oracle's deviations."""

    kinds: dict[str, str]
    oracle_error: float
    errors: dict[str, float] = field(default_factory=dict)
    reach: float = np.nan  # the factor on the ellipse at which it would just hold the truth


def rates_of(table: Table) -> np.ndarray:
    return table["GrowthRate"] + 2j * np.pi * table["Frequency"]


def as_table(rates: np.ndarray) -> Table:
    values = np.exp(rates[np.isfinite(rates) & (rates.imag >= 0)])
    return {"Real": values.real, "Imag": abs(values.imag)}


def pydmd_rates(record: Record, optimized: bool) -> np.ndarray:
    """PyDMD is told the rank. It gets the first run, and DMD the delays that the rank needs."""
    import pydmd

    signal.setitimer(signal.ITIMER_PROF, PEER_SECONDS)
    warnings.simplefilter("ignore")
    rank = record.offset_terms + sum(1 + (mode.rate.imag > 0) for mode in record.modes)
    first = record.sample.runs == 0
    snapshots, times = record.sample.snapshots[first].T, np.asarray(record.sample.times)[first]
    delays = -(-rank // len(snapshots))
    stacked = np.vstack([snapshots[:, lag : len(times) - delays + 1 + lag] for lag in range(delays)])
    if optimized:
        return np.asarray(pydmd.BOPDMD(svd_rank=rank).fit(stacked, times[: stacked.shape[1]]).eigs)
    return np.asarray(np.log(pydmd.DMD(svd_rank=rank).fit(stacked).eigs + 0j) / np.mean(np.diff(times)))


def pydmd_sides() -> dict[str, Callable[[Record], np.ndarray]]:
    if importlib.util.find_spec("pydmd") is None:
        return {}
    importlib.import_module("pydmd")  # once, for all the children

    def rates(record: Record, optimized: bool) -> np.ndarray:
        with ProcessPoolExecutor(1) as child:
            try:
                return child.submit(pydmd_rates, record, optimized).result()
            except (ValueError, SystemError, np.linalg.LinAlgError, BrokenProcessPool):
                return np.zeros(0, complex)

    return {"PyDMD": lambda record: rates(record, False), "BOP-DMD": lambda record: rates(record, True)}


def has_false_mode(record: Record, table: Table) -> bool:
    """A coloured background has driven modes, but no free ones."""
    return bool(np.any(table.get("Driven", 1) < 0.5)) if record.background else len(table["Real"]) > 0


def score_record(
    record: Record, sightings: list[Sighting], sides: dict[str, np.ndarray], posterior: Table
) -> list[Score]:
    seen = [(mode, sighting) for mode, sighting in zip(record.modes, sightings) if sighting.visible]
    rates = np.array([mode.rate for mode, _ in seen], complex)
    truths = np.exp(rates)
    matches = {name: match(as_table(found), truths) for name, found in sides.items()}
    misses = {name: np.where(row < 0, np.inf, abs(error / truths)) for name, (row, error) in matches.items()}
    step = posterior["Step"][0] if len(posterior["Real"]) else 1
    stepped = np.exp(step * rates).real + 1j * abs(np.exp(step * rates).imag)
    rows, errors = match(posterior, stepped)
    scores = []
    for i, (mode, sighting) in enumerate(seen):
        kinds = {**record.kinds, "mode": "driven" if mode.driven else "free"}
        score = Score(kinds, abs(sighting.rate - mode.rate) / sighting.deviation)
        # Where there is no noise at all, only the search is judged.
        if record.noise == 0 and not mode.driven:
            score.oracle_error = np.nan
        elif rows[i] >= 0 and abs(errors[i]) < FARTHEST * sighting.deviation * step:
            score.reach = reach(posterior, rows[i], stepped[i], errors[i])
        score.errors = {name: miss[i] / max(sighting.deviation, 1e-9) for name, miss in misses.items()}
        scores.append(score)
    return scores


def run_record(library: Library, record: Record, seconds: list[float]) -> tuple[Table, Table]:
    basis = library.basis(record.sample)
    tables = []
    for method in AUTOMATIC, BAYESIAN:
        began = time.process_time()
        tables.append(library.fit(basis, method))
        seconds.append(time.process_time() - began)
    library.c.trial_release(basis, None)
    return tables[0], tables[1]


def report_kind(name: str, scores: list[Score], most_error: float) -> bool:
    """Prints a row, and returns whether it misses a target."""
    noisy = [score for score in scores if np.isfinite(score.oracle_error)]
    oracle = np.median([score.oracle_error for score in noisy])
    found = {side: np.mean([score.errors[side] < FARTHEST for score in scores]) for side in scores[0].errors}
    error = {side: np.median([score.errors[side] for score in noisy]) / oracle for side in found}
    reaches = np.array([min(score.reach, 1e9) for score in scores if not np.isnan(score.reach)])
    coverage, width = np.mean(reaches <= 1), 1 / np.quantile(reaches, LEVEL)
    checks = {
        "found": name != "all" or found["Automatic"] >= LEAST_FOUND,
        "error": error["Automatic"] <= most_error,
        "coverage": coverage >= LEAST_COVERAGE,
        "width": width <= MOST_WIDTH,
    }
    missed = [check for check, passed in checks.items() if not passed]
    sides = " | ".join(f"{found[side]:.3f} | {error[side]:.3g}" for side in found)
    print(f"| {name} | {len(scores)} | {coverage:.3f} | {width:.2f} | {sides} | {', '.join(missed)} |")
    return bool(missed)


def report(scores: list[Score], false_modes: list[bool], seconds: list[float]) -> bool:
    sides = " | ".join(f"{side} found | error" for side in scores[0].errors)
    print(f"| Kind | Modes | Coverage | Width | {sides} | Misses |")
    print("|---" * (5 + 2 * len(scores[0].errors)) + "|")
    missed = report_kind("all", scores, MOST_ERROR)
    for aspect in scores[0].kinds:
        for value in sorted({score.kinds[aspect] for score in scores}):
            some = [score for score in scores if score.kinds[aspect] == value]
            missed |= report_kind(f"{aspect}: {value}", some, MOST_ERROR_OF_A_KIND)
    print(f"\nA false mode in {sum(false_modes)} of {len(false_modes)} records of noise alone.")
    print(f"Processor time of a fit: median {np.median(seconds):.3f} s, most {max(seconds):.2f} s.")
    return missed or bool(np.mean(false_modes) > MOST_FALSE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    arguments = parser.parse_args()
    library, peers = Library(arguments.build), pydmd_sides()
    scores: list[Score] = []
    false_modes: list[bool] = []
    seconds: list[float] = []
    changes = 0
    for index in range(arguments.records):
        record = draw_record(np.random.default_rng([arguments.seed, index]))
        plain, posterior = run_record(library, record, seconds)
        changes += library.c.trial_has_changed()
        if not record.modes:
            false_modes.append(has_false_mode(record, plain))
            continue
        sides = {"Automatic": rates_of(plain), **{name: peer(record) for name, peer in peers.items()}}
        scores += score_record(record, Oracle(arguments.build, record).sightings(), sides, posterior)
    missed = report(scores, false_modes, seconds)
    print(f"A change of the dynamics in {changes} of {arguments.records} records, which have none.")
    return int(missed or changes > MOST_FALSE * arguments.records)


if __name__ == "__main__":
    sys.exit(main())
