"""Dynamic mode decomposition."""

import importlib
from typing import Any

PIPELINE_FIGURE = ("save_summary", "show_summary", "summary_figure")


def __getattr__(name: str) -> Any:
    # Imported on first use, because they need ParaView and matplotlib.
    if name in PIPELINE_FIGURE:
        return getattr(importlib.import_module("dynamicmodes.figure.pipeline"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
