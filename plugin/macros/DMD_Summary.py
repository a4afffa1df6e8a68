"""Draws the summary figure of the selected decomposition, and saves it as PNG and PDF in the home folder."""

import paraview.simple  # noqa: F401  It makes the plugin's module importable.

import dynamicmodes

dynamicmodes.show_summary()
