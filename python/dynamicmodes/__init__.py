"""Dynamic mode decomposition of numpy arrays, and the summary figure of a decomposition in ParaView.

    result = dynamicmodes.dmd(X, times)    # X is steps x any shape
    result.eigenvalues["Frequency"], result.modes, result.reconstruct(times), result.plot()

Each of the plugin's decompositions is a function here, with its properties as keywords in snake case.
"""

import importlib
from typing import Any

from dynamicmodes import library, result
from dynamicmodes.analysis import Error, InputError
from dynamicmodes.outputs import Outputs, load
from dynamicmodes.result import Result
from dynamicmodes.task import DataWarning

__version__ = library.decode(library.libdmd.dmd_version())
globals().update(result.functions())
__all__ = ["DataWarning", "Error", "InputError", "Outputs", "Result", "load", *result.functions()]


def __getattr__(name: str) -> Any:
    # Imported on first use, because they need ParaView and matplotlib.
    if name in ("save_summary", "show_summary", "summary_figure"):
        return getattr(importlib.import_module("dynamicmodes.figure.pipeline"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
