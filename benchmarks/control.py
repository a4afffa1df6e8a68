"""Bayesian DMD under a known forcing, on random systems, beside PyDMD's DMDc.

    /usr/bin/python3 benchmarks/control.py [--systems 80] [--seed 1] [KIND ...]

DMDc is PyDMD's if that can be imported, or else the same least squares in numpy. It is told the rank,
and gets the delays that the rank needs.
"""

import argparse
import importlib
import importlib.util
import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import chi2

import harness

sys.path.insert(0, str(harness.BUILD / "lib" / "DynamicModes"))
dynamicmodes = importlib.import_module("dynamicmodes")

Array = NDArray[Any]
LEVEL = 0.95


@dataclass(frozen=True)
class Kind:
    switched: bool = False
    channels: tuple[int, ...] = (8, 20, 200)
    noise: float = 0.1  # over the RMS of the clean record
    disturbance: float = 0  # what noise adds to a mode in a step, over what the forcing does
    feedback: float = 0  # of the forcing's size, from the measurements
    kept: float = 1  # the share of the steps


KINDS = {
    "random": Kind(),
    "switched": Kind(switched=True),
    "random, probes": Kind(channels=(1, 2)),
    "switched, probes": Kind(switched=True, channels=(1, 2)),
    "50% noise": Kind(noise=0.5),
    "lost steps": Kind(kept=0.8),
    "disturbed": Kind(disturbance=0.3),
    "disturbed, feedback": Kind(disturbance=0.3, feedback=0.3),
}


@dataclass
class Record:
    eigenvalues: Array  # without conjugates
    snapshots: Array
    forcing: Array
    kept: Array


def draw_eigenvalues(random: np.random.Generator, most_pairs: int) -> Array:
    pairs = random.integers(1, most_pairs + 1)
    angles = (np.arange(pairs) + random.uniform(0.15, 0.85, pairs)) * 1.5 / pairs
    real = random.uniform(0.6, 0.97, random.integers(0, 2))
    return np.concatenate([random.uniform(0.85, 0.995, pairs) * np.exp(1j * angles), real])


def draw_forcing(random: np.random.Generator, steps: int, switched: bool) -> Array:
    inputs = random.integers(1, 4)
    if not switched:
        return random.normal(size=(steps, inputs))
    flips = random.random((steps, inputs)) < 1 / random.uniform(5, 30)
    return (np.cumsum(flips, 0) % 2).astype(float)


def draw_record(random: np.random.Generator, kind: Kind) -> Record:
    channels, steps = random.choice(kind.channels), random.choice([300, 1000])
    eigenvalues = draw_eigenvalues(random, 3 if channels > 2 else 2)
    forcing = draw_forcing(random, steps, kind.switched)

    def normals(rows: int) -> Array:
        parts = random.normal(size=(2, rows, len(eigenvalues)))
        return parts[0] + 1j * parts[1] * (eigenvalues.imag > 0)

    def unit(values: Array) -> Array:
        return values / np.sqrt(np.sum(abs(values) ** 2, 0))

    # Each mode takes a share of the record that is within a few times the others'.
    gains, shapes = unit(normals(forcing.shape[1])), unit(normals(channels))
    alone = np.zeros((steps, len(eigenvalues)), complex)
    for j in range(1, steps):
        alone[j] = eigenvalues * alone[j - 1] + forcing[j - 1] @ gains
    shapes = shapes * random.uniform(0.4, 1, len(eigenvalues)) / alone.std(0)
    snapshots = kind.noise * (alone @ shapes.T).real.std() * random.normal(size=(steps, channels))
    kicks = kind.disturbance * forcing.std() * normals(steps)
    # It damps the first mode.
    reading = np.linalg.pinv(np.hstack([shapes.real, -shapes.imag]))[[0, len(eigenvalues)]]
    state = normals(1)[0] * alone.std(0) * random.integers(0, 2)
    for j in range(steps):
        snapshots[j] += (shapes @ state).real
        seen = complex(*reading @ snapshots[j]) / alone[:, 0].std()
        forcing[j] -= kind.feedback * (eigenvalues[0] * seen * gains[:, 0].conj()).real
        state = eigenvalues * state + forcing[j] @ gains + kicks[j]
    return Record(eigenvalues, snapshots, forcing, np.flatnonzero(random.random(steps) < kind.kept))


def match(found: Array, truths: Array) -> Array:
    """For each truth, the index of its estimate, or -1."""
    indices = np.full(len(truths), -1)
    rows, columns = linear_sum_assignment(np.sqrt(abs(found - truths[:, None])))
    indices[rows] = columns
    return indices


def is_held(table: dict[str, Array], row: int, truth: complex) -> bool:
    if row < 0 or (table["Imag"][row] == 0 and truth.imag != 0):
        return False
    if table["Imag"][row] == 0:
        return bool(table["GrowthRateLow"][row] <= np.log(abs(truth)) <= table["GrowthRateHigh"][row])
    real, imag, both = (table[name][row] for name in ("VarReal", "VarImag", "CovRealImag"))
    offset = np.array([truth.real - table["Real"][row], truth.imag - table["Imag"][row]])
    return bool(offset @ np.linalg.solve([[real, both], [both, imag]], offset) <= chi2.ppf(LEVEL, 2))


def errors_of(found: Array, truths: Array) -> Array:
    """A missing eigenvalue counts as 0."""
    return abs(np.append(found, 0)[match(found, truths)] - truths)


def stacked(record: Record) -> tuple[int, Array, Array]:
    """The rank, and the states and inputs with the delays that it needs. No step is lost."""
    rank = int(sum(1 + (record.eigenvalues.imag > 0)))
    delays = -(-rank // record.snapshots.shape[1])
    states, inputs = (
        np.vstack([each[lag : len(each) - delays + 1 + lag].T for lag in range(delays)])
        for each in (record.snapshots, record.forcing)
    )
    return rank, states, inputs[:, :-1]


def by_pydmd(record: Record) -> Array:
    rank, states, inputs = stacked(record)
    model = importlib.import_module("pydmd").DMDc(svd_rank=rank, svd_rank_omega=rank + len(inputs))
    eigenvalues: Array = model.fit(states, inputs).eigs
    return eigenvalues[eigenvalues.imag >= 0]


def by_least_squares(record: Record) -> Array:
    rank, states, inputs = stacked(record)
    states = np.linalg.svd(states, full_matrices=False)[0][:, :rank].T @ states
    operator = states[:, 1:] @ np.linalg.pinv(np.vstack([states[:, :-1], inputs]))
    eigenvalues: Array = np.linalg.eigvals(operator[:, :rank])
    return eigenvalues[eigenvalues.imag >= 0]


def judge(record: Record, peer: Callable[[Record], Array]) -> dict[str, Any]:
    columns = {f"u{k}": each for k, each in enumerate(record.forcing.T)}
    control = {"Time": np.arange(len(record.forcing)), **columns}
    start = time.process_time()
    table = dynamicmodes.bayesian_dmd(record.snapshots[record.kept], record.kept, control=control).eigenvalues
    seconds = time.process_time() - start
    found = table["Real"] + 1j * table["Imag"]
    rows = match(found, record.eigenvalues)
    return {
        "held": [is_held(table, row, truth) for row, truth in zip(rows, record.eigenvalues)],
        "counted": np.sum(found != 1) == len(record.eigenvalues),
        "errors": errors_of(found, record.eigenvalues),
        "peer": errors_of(peer(record), record.eigenvalues),
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--systems", type=int, default=80)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    dmdc = by_pydmd if importlib.util.find_spec("pydmd") is not None else by_least_squares
    print(f"DMDc {dmdc.__name__.replace('_', ' ')}\n")
    print("| Records | Right count | Held | Median error | Over DMDc's | RMS error over DMDc's | Seconds |")
    print("|---" * 7 + "|")
    for name in options.kinds:
        seeds = ([options.seed, list(KINDS).index(name), system] for system in range(options.systems))
        results = [judge(draw_record(np.random.default_rng(seed), KINDS[name]), dmdc) for seed in seeds]
        all_of = {key: np.hstack([each[key] for each in results]) for key in results[0]}
        ours, peer = all_of["errors"], all_of["peer"]
        print(
            f"| {name} | {all_of['counted'].mean():.0%} | {all_of['held'].mean():.1%} "
            f"| {np.median(ours):.1e} | {np.median(ours) / np.median(peer):.2f} "
            f"| {np.sqrt(np.mean(ours**2) / np.mean(peer**2)):.2f} "
            f"| {np.median(all_of['seconds']):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
