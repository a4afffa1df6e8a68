import numpy as np


def complex_normal(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def rates(table):
    return table["GrowthRate"] + 2j * np.pi * table["Frequency"]
