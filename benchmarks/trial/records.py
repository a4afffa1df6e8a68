"""Random records of every kind, each with the structure that made it."""
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from systems import Sample

MOST_VALUES = 1_000_000
MOST_DIRECTIONS = 6  # that the modes' shapes lie in, which keeps the oracle's exact filter small


@dataclass
class Mode:
    rate: complex  # ln(eigenvalue) per unit of time, which is about a step
    shape: np.ndarray  # complex, in the leading directions
    driven: bool
    amplitudes: np.ndarray = field(default_factory=lambda: np.ones(1))  # of a free mode, in each run


@dataclass
class Record:
    sample: Sample
    kinds: dict[str, str]
    modes: list[Mode]
    background: list[Mode]  # its part in the leading directions
    leading: np.ndarray  # steps x directions
    noise: float
    offset_terms: int  # 0, 1 for a mean, or 2 for a trend too


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


def complex_normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def draw_stamps(rng: Generator, kind: str, steps: int) -> np.ndarray:
    if kind == "jittered":
        return np.arange(steps) + log_uniform(rng, 1e-4, 0.1) * rng.uniform(-1, 1, steps)
    if kind == "lost":
        gaps = rng.geometric(1 - rng.uniform(0.02, 0.25), steps).astype(float)
        gaps[rng.integers(steps)] += rng.integers(steps // 8 + 1)
        return np.cumsum(gaps)
    if kind == "uneven":
        spread = rng.uniform(0.2, 0.8)
        return np.cumsum(rng.uniform(1 - spread, 1 + spread, steps))
    return np.arange(steps, dtype=float)


def stationary(rng: Generator, rates: np.ndarray, lapses: np.ndarray) -> np.ndarray:
    """Steps x modes, with variance 1 in the real and in the imaginary part."""
    factors = np.exp(np.outer(np.nan_to_num(lapses, posinf=0), rates)) * np.isfinite(lapses)[:, None]
    series = np.sqrt(1 - abs(factors) ** 2) * complex_normal(rng, *factors.shape)
    for j in range(1, len(series)):
        series[j] += factors[j] * series[j - 1]
    return series


def draw_modes(rng: Generator, count: int, directions: int, span: float, runs: int) -> list[Mode]:
    fastest = 2 * np.pi / log_uniform(rng, 2.5, min(2000, span / 2))
    driven_share = rng.choice([0, 0, 0.5, 1])
    modes: list[Mode] = []
    for _ in range(count):
        driven, oscillates = rng.random() < driven_share, rng.random() < 0.85
        frequency = fastest * rng.uniform(0.2, 1) if modes else fastest
        if modes and modes[-1].rate.imag > 0 and rng.random() < 0.2:
            frequency = abs(modes[-1].rate.imag - 2 * np.pi / span * log_uniform(rng, 0.5, 10))
        if driven:
            growth = -log_uniform(rng, 3 / span, min(0.4, frequency / 2))
        elif oscillates:
            growth = rng.choice([0, 0, -log_uniform(rng, 0.3, 20), log_uniform(rng, 0.1, 3)]) / span
        else:
            growth = -log_uniform(rng, 2, 20) / span
        shape = complex_normal(rng, directions)
        if not oscillates or rng.random() < 0.4:
            shape = shape.real + 0j
        amplitudes = complex_normal(rng, runs) / 3 + np.exp(2j * np.pi * rng.random(runs))
        modes.append(
            Mode(
                complex(max(growth, -0.7), frequency * oscillates),
                shape / np.linalg.norm(shape) * (log_uniform(rng, 0.05, 1) if modes else 1),
                driven,
                amplitudes if oscillates else np.sign(amplitudes.real) * abs(amplitudes),
            )
        )
    return modes


def draw_background(rng: Generator, kind: str, channels: int, lapses: np.ndarray, size: float) -> tuple:
    """Its values in all directions, and its modes in the leading ones."""
    directions = min(channels, MOST_DIRECTIONS)
    units = np.eye(directions + 1)[:, :directions]
    if kind == "red":
        rate = complex(-log_uniform(rng, 0.02, 0.7))
        values = stationary(rng, np.full((channels + 1) // 2, rate), lapses) * size
        modes = [Mode(rate, size * units[i] + 0j, True) for i in range(directions)]
    else:
        numbers = np.arange(1, (channels + 1) // 2 + 1)
        rates = -log_uniform(rng, 0.01, 0.1) * numbers ** (2 / 3) + 1j * rng.uniform(0, 0.15) * numbers
        sizes = size * numbers ** (-5 / 6)
        values = stationary(rng, rates, lapses) * sizes
        modes = [
            Mode(rates[i], sizes[i] * (units[2 * i] - 1j * units[2 * i + 1]), True)
            for i in range((directions + 1) // 2)
        ]
    return np.ascontiguousarray(values).view(float)[:, :channels], modes


def lapses_of(times: np.ndarray, runs: np.ndarray) -> np.ndarray:
    return np.where(np.diff(runs, prepend=-1) == 0, np.diff(times, prepend=0), np.inf)


def free_run(mode: Mode, times: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """It is largest, and of about unit size, at one end of a run."""
    anchor = times.max() if mode.rate.real > 0 else 0
    return mode.amplitudes[runs] * np.exp(mode.rate * (times - anchor))


def bucket(value: float, edges: list[int], names: list[str]) -> str:
    return names[np.searchsorted(edges, value, side="right")]


def draw_record(rng: Generator) -> Record:
    steps = int(log_uniform(rng, 12, 30_000))
    channels = int(log_uniform(rng, 1, min(10_000, MOST_VALUES / steps)))
    run_count = int(rng.integers(2, 6)) if steps >= 100 and rng.random() < 0.15 else 1
    stamps = str(rng.choice(["even", "even", "jittered", "lost", "uneven"]))
    background = str(rng.choice(["none", "white", "white", "red", "turbulence"]))
    stamped = draw_stamps(rng, stamps, steps // run_count)
    times, runs = np.tile(stamped - stamped[0], run_count), np.repeat(np.arange(run_count), len(stamped))
    lapses, directions = lapses_of(times, runs), min(channels, MOST_DIRECTIONS)

    count = 0 if background != "none" and rng.random() < 0.2 else rng.integers(1, min(5, 2 + steps // 16))
    modes = draw_modes(rng, count, directions, times.max(), run_count)
    values = np.zeros((len(times), channels))
    for mode in modes:
        rates = np.array([mode.rate])
        series = stationary(rng, rates, lapses) if mode.driven else free_run(mode, times, runs)
        values[:, :directions] += np.outer(series, mode.shape).real
    offset_terms = int(rng.choice([0, 1, 1, 2])) if modes else 0
    for power in range(offset_terms):
        size = log_uniform(rng, 0.1, 3 if power else 100)
        values[:, :directions] += size * np.outer((times / times.max()) ** power, rng.normal(size=directions))

    level = 0 if background == "none" else log_uniform(rng, 0.003, 1) / channels**0.15
    noise, background_modes = level, []
    if background in ("red", "turbulence"):
        coloured, background_modes = draw_background(rng, background, channels, lapses, level)
        values += coloured
        noise = level * log_uniform(rng, 0.003, 0.3)
    values += noise * rng.normal(size=values.shape)

    periods = [2 * np.pi / mode.rate.imag for mode in modes if mode.rate.imag > 0]
    kinds = {
        "background": background,
        "stamps": stamps,
        "channels": bucket(channels, [2, 10, 300], ["1", "2-9", "10-299", "300+"]),
        "steps": bucket(steps, [60, 600, 6000], ["12-59", "60-599", "600-5999", "6000+"]),
        "steps a cycle": bucket(min(periods, default=0), [10, 100], ["under 10", "10-99", "100+"]),
        "runs": "several" if run_count > 1 else "one",
        "offset": ["none", "mean", "trend"][offset_terms],
    }
    # A reflection spreads each direction over all channels.
    normal = rng.normal(size=channels)
    snapshots = values - np.outer(values @ normal, 2 * normal / (normal @ normal))
    sample = Sample(snapshots, [np.exp(mode.rate) for mode in modes], times, runs)
    return Record(sample, kinds, modes, background_modes, values[:, :directions], noise, offset_terms)
