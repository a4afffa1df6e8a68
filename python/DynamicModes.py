"""The DynamicModes filters for any ParaView that has Python. Load this file in Tools > Manage Plugins."""

import sys
from pathlib import Path

folder = str(Path(__file__).resolve().parent)
if folder not in sys.path:
    sys.path.insert(0, folder)

import dynamicmodes  # noqa: E402
from dynamicmodes.plugin import registration  # noqa: E402

paraview_plugin_version = dynamicmodes.__version__
# ParaView takes the filters from the names in this module.
globals().update(registration.register(__name__))
