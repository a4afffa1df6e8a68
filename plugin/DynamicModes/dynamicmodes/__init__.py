"""The summary figure of a decomposition. The DynamicModes plugin provides this module once it is loaded."""

from dynamicmodes.summary import save_summary, show_summary, summary_figure

__all__ = ["save_summary", "show_summary", "summary_figure"]
