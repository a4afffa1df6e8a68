"""The Python plugin beside the compiled one."""
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import PYTHON_PLUGIN, ROOT, child_environment, needs_mpi

pytestmark = pytest.mark.skipif(not PYTHON_PLUGIN, reason="runs with the Python plugin's tests")
PYTHON = str(Path(os.environ.get("PV_PLUGIN_PATH", ""), "DynamicModes.py"))
COMPILED = str(Path(os.environ.get("DMD_BUILD_DIR", ""), "bin/plugins/DynamicModes/DynamicModes.so"))
needs_both = pytest.mark.skipif(not Path(COMPILED).exists(), reason="the compiled plugin is not built")

SCRIPT = f"""
import json, sys
from paraview import simple
for plugin in sys.argv[1:]:
    simple.LoadPlugin(plugin)
from dynamicmodes.analysis import filters
wake = simple.PVDReader(FileName={str(ROOT / "sample-data" / "wake.pvd")!r})
panels = {{}}
for name in filters():
    proxy = simple.servermanager.ProxyManager().NewProxy("filters", name)
    made = simple.servermanager._getPyProxy(proxy)
    panels[name] = [[proxy.GetOutputPortName(port) for port in range(proxy.GetNumberOfOutputPorts())]] + [
        [each, str(made.GetPropertyValue(each)), made.GetProperty(each).GetPanelVisibility()]
        for each in made.ListProperties()]
dmd = simple.DynamicModeDecomposition(Input=wake)
dmd.UpdatePipeline()
rows = dmd.GetClientSideObject().GetOutputDataObject(1)
print(json.dumps([dmd.GetClientSideObject().GetClassName(), rows.GetNumberOfRows(), panels]))
"""


def run(folder, *plugins, launcher=(sys.executable,)):
    (folder / "script.py").write_text(SCRIPT)
    environment = {name: value for name, value in child_environment().items() if name != "PV_PLUGIN_PATH"}
    result = subprocess.run([*launcher, folder / "script.py", *plugins], env=environment, text=True,
                            capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return *json.loads(result.stdout.splitlines()[-1]), result.stderr


@needs_both
def test_both_have_the_same_panels(tmp_path):
    python, compiled = run(tmp_path, PYTHON), run(tmp_path, COMPILED)
    assert (python[0], compiled[0]) == ("vtkPythonAlgorithm", "vtkDynamicModeDecomposition")
    assert python[1:3] == compiled[1:3] and python[1] > 3 and len(python[2]["KernelDMD"]) > 20


@needs_both
@pytest.mark.parametrize("plugins", [(PYTHON, COMPILED), (COMPILED, PYTHON)])
def test_with_both_loaded_the_compiled_one_is_used(tmp_path, plugins):
    kind, modes, _, messages = run(tmp_path, *plugins)
    assert kind == "vtkDynamicModeDecomposition" and modes > 3 and "ERR" not in messages


@needs_mpi
def test_several_ranks_are_refused_once(tmp_path):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "pvbatch"]
    _, modes, _, messages = run(tmp_path, PYTHON, launcher=launcher)
    assert modes == 0 and messages.count("one rank, and there are 2. Use the compiled") == 1
