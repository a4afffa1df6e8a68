"""Draws the summary figure of the selected decomposition, and saves it as PNG and PDF in the home folder."""

import dynamicmodes

dynamicmodes.show_summary()
