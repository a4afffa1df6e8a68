"""How often Bayesian DMD's 95% ellipses hold the true eigenvalues of fixed systems, with default settings.

docs/calibration.md explains the columns. Exits with 1 if a system misses a target.
"""
import argparse
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binom

from library import BAYESIAN, EXACT, LEVEL, OPTIMIZED, TOTAL_LEAST_SQUARES, Library, match, reach
from systems import SYSTEMS

LEAST_COVERAGE, MOST_WIDTH, MOST_ERROR = 0.92, 1.5, 1.1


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
        for method in [OPTIMIZED] if uneven else [EXACT, TOTAL_LEAST_SQUARES]:
            linear_errors.setdefault(method, []).extend(abs(match(library.fit(basis, method), truths)[1]))
        began = time.process_time()
        table = library.fit(basis, BAYESIAN)
        seconds += time.process_time() - began
        library.c.trial_release(basis, None)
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
