"""Run as a macro in the GUI: copies the screen that Xvfb keeps, once the menu has closed."""

import subprocess
import time
from pathlib import Path

subprocess.Popen(["sh", "-c", f"sleep 1.5; cp Xvfb_screen0 {time.time_ns()}.xwd"], cwd=Path.home())
