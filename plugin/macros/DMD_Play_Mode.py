"""Plays the shown mode of the selected decomposition through its cycle, until the animation is paused."""

import paraview.simple  # noqa: F401  It makes the plugin's module importable.

import dynamicmodes.film

dynamicmodes.film.play_mode()
