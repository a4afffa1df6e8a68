"""In numpy alone, since the Python that tests the Windows package has no SciPy."""
import itertools

import numpy as np


def kicked(eigenvalue, kicks):
    """The states x[j] = eigenvalue x[j - 1] + kicks[j], from rest."""
    return np.array(list(itertools.accumulate(kicks, lambda state, kick: eigenvalue * state + kick)))
