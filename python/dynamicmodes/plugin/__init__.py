"""The ParaView plugin in Python. Like filters/vtk, it only turns VTK's objects into arrays and back."""

COMPILED = "Use the compiled DynamicModes plugin, which docs/install.md describes."
