"""How often Bayesian DMD's 95% ellipses hold the true eigenvalues, with default settings.

docs/calibration.md explains the columns. Exits with 1 if a system misses a target.
"""
import argparse
import ctypes
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binom, chi2

from systems import SYSTEMS, Sample

BAYESIAN, AUTOMATIC, EXACT, TOTAL_LEAST_SQUARES = -1, 0, 1, 2
LEVEL = 0.95
LEAST_COVERAGE, MOST_WIDTH, MOST_ERROR = 0.92, 1.5, 1.1

Table = dict[str, np.ndarray]


class CTable(ctypes.Structure):
    _fields_ = [
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("names", ctypes.POINTER(ctypes.c_char_p)),
        ("values", ctypes.POINTER(ctypes.c_double)),
    ]


class Library:
    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build.resolve() / "calibration_fit.so"))
        self.c.calibration_message.restype = ctypes.c_char_p
        self.c.calibration_basis.restype = ctypes.c_void_p
        self.c.calibration_table.restype = ctypes.POINTER(CTable)

    def basis(self, sample: Sample) -> ctypes.c_void_p:
        steps, points = sample.snapshots.shape
        snapshots = np.ascontiguousarray(sample.snapshots, float)
        times = np.arange(steps, dtype=float) if sample.times is None else sample.times
        runs = (np.zeros(steps) if sample.runs is None else sample.runs).astype(np.uintp)
        basis = self.c.calibration_basis(
            snapshots.ctypes, ctypes.c_size_t(points), ctypes.c_size_t(steps), times.ctypes, runs.ctypes
        )
        if not basis:
            raise RuntimeError(self.c.calibration_message().decode())
        return ctypes.c_void_p(basis)

    def fit(self, basis: ctypes.c_void_p, method: int, rank: int = 0) -> Table:
        pointer = self.c.calibration_table(basis, method, rank)
        if not pointer:
            raise RuntimeError(self.c.calibration_message().decode())
        table = pointer.contents
        columns = {
            table.names[i].decode(): np.array(table.values[i * table.rows : (i + 1) * table.rows])
            for i in range(table.columns)
        }
        self.c.dmd_table_destroy(pointer)
        # The mean's row would pass for the estimate of a slow mode.
        return {
            name: column[abs(columns["Real"] + 1j * columns["Imag"] - 1) > 1e-12]
            for name, column in columns.items()
        }


def match(table: Table, truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each truth, its row (-1 if it is missing) and its error. Two real truths may share a pair."""
    rows = np.concatenate([np.arange(len(table["Real"])), np.flatnonzero(table["Imag"] > 0)])
    errors = (table["Real"] + 1j * table["Imag"])[rows] - truths[:, None]
    impossible = (np.arange(len(rows)) >= len(table["Real"])) & (truths.imag > 0)[:, None]
    found, error = np.full(len(truths), -1), truths.copy()
    for truth, column in zip(*linear_sum_assignment(abs(errors) ** 2 + 1e3 * impossible)):
        if not impossible[truth, column]:
            found[truth], error[truth] = rows[column], errors[truth, column]
    return found, error


def reach(table: Table, row: int, truth: complex, error: complex) -> float:
    """The factor on the ellipse or interval at which it would just hold the truth."""
    if row < 0 or (table["VarImag"][row] == 0 and truth.imag != 0):
        return np.inf
    if table["Imag"][row] == 0 and truth.imag == 0:
        rate = table["GrowthRate"][row]
        end = table["GrowthRateHigh" if abs(truth) > table["Magnitude"][row] else "GrowthRateLow"][row]
        return abs(error) / abs(np.exp(end) - np.exp(rate))
    covariance = [
        [table["VarReal"][row], table["CovRealImag"][row]],
        [table["CovRealImag"][row], table["VarImag"][row]],
    ]
    offset = np.array([error.real, error.imag])
    return np.sqrt(offset @ np.linalg.solve(covariance, offset) / chi2.ppf(LEVEL, 2))


@dataclass
class Result:
    count: int  # of true eigenvalues
    coverage: float
    width: float
    spread: float
    error: float
    linear_error: float
    right_rank: float
    sampled: float
    seconds: float


def calibrate(library: Library, name: str, sets: int, seed: int) -> Result:
    reaches, variances, errors, right_rank, sampled, seconds = [], [], [], [], [], 0.0
    linear_errors: dict[int, list[float]] = {}
    for index in range(sets):
        sample = SYSTEMS[name](np.random.default_rng([seed, zlib.crc32(name.encode()), index]))
        truths = np.array(sample.eigenvalues, complex)
        basis = library.basis(sample)
        uneven = sample.times is not None and np.any(sample.times % 1)
        for method in [AUTOMATIC] if uneven else [EXACT, TOTAL_LEAST_SQUARES]:
            linear_errors.setdefault(method, []).extend(abs(match(library.fit(basis, method), truths)[1]))
        began = time.process_time()
        table = library.fit(basis, BAYESIAN)
        seconds += time.process_time() - began
        library.c.dmd_basis_destroy(basis)
        for row, error, truth in zip(*match(table, truths), truths):
            reaches.append(reach(table, row, truth, error))
            errors.append(abs(error))
            variances.append(table["VarReal"][row] + table["VarImag"][row] if row >= 0 else 0)
        right_rank.append(len(table["Real"]) == len(truths))
        sampled.append(np.all(table["ESS"] >= 400) and np.all(table.get("RHat", np.ones(1)) < 1.01))
    return Result(
        count=len(reaches),
        coverage=float(np.mean(np.array(reaches) <= 1)),
        width=float(1 / np.quantile(np.minimum(reaches, 1e9), LEVEL)),
        spread=float(np.sqrt(np.mean(variances) / np.mean(np.square(errors)))),
        error=float(np.mean(errors)),
        linear_error=float(min(np.mean(values) for values in linear_errors.values())),
        right_rank=float(np.mean(right_rank)),
        sampled=float(np.mean(sampled)),
        seconds=seconds / sets,
    )


def misses(result: Result, lenient: bool) -> list[str]:
    # A few data sets cannot prove the targets, only show a miss that chance would not explain.
    coverage = binom.ppf(0.001, result.count, LEVEL) / result.count if lenient else LEAST_COVERAGE
    chance = 1 + 2 / np.sqrt(result.count) if lenient else 1
    checks = {
        "coverage": result.coverage >= coverage,
        "width": max(result.width, result.spread) <= MOST_WIDTH * chance,
        "error": result.error <= MOST_ERROR * chance * result.linear_error,
    }
    return [name for name, passed in checks.items() if not passed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", help=f"default: all of {', '.join(SYSTEMS)}")
    parser.add_argument("--sets", type=int, default=200, help="data sets for each system")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    arguments = parser.parse_args()
    library = Library(arguments.build)
    print("| System | Coverage | Width | Spread | Error | Linear | Right rank | Sampled | CPU s | Misses |")
    print("|---" * 10 + "|")
    failed = False
    for name in arguments.systems or SYSTEMS:
        result = calibrate(library, name, arguments.sets, arguments.seed)
        missed = misses(result, lenient=arguments.sets < 200)
        failed |= bool(missed)
        print(
            f"| {name} | {result.coverage:.3f} | {result.width:.2f} | {result.spread:.2f} | "
            f"{result.error:.2e} | {result.linear_error:.2e} | {result.right_rank:.2f} | "
            f"{result.sampled:.2f} | {result.seconds:.3f} | {', '.join(missed)} |",
            flush=True,
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
