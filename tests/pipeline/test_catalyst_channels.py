"""Catalyst 2's side of ParaView, with a stand-in for a channel's source, which needs no Conduit."""
import json
import subprocess
import sys

import pytest
from pytest import approx

from support import child_environment, compiled_only

pytestmark = compiled_only("follows a simulation")

SCRIPT = """
import json
from paraview import catalyst
from paraview.simple import *
from support import DYNAMICS, table
dmd = DynamicModeDecomposition(Input=TrivialProducer(registrationName="input"))
dmd.UpdatePipelineInformation()
options = catalyst.Options()
options.GlobalTrigger.Frequency = {frequency}

def catalyst_finalize():
    rows = table(dmd)
    print(json.dumps([list(rows.get("Frequency", [])), list(table(dmd, DYNAMICS).get("Time", []))]))
"""

# Like the sources of the ioss and fides channels, it is of no class that only Catalyst uses. Like all of
# them, it may be run only while the simulation is in its call.
SIMULATION = """
import sys
import paraview
from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as catalyst
catalyst.Initialize(0, *[[]] if paraview.__version__ >= "6" else [])
from paraview import servermanager
from support import PARAVIEW, Pipeline, line, wave
time, data = None, None

def describe(algorithm):
    if data is None:
        print("a dead node was read")
    algorithm.GetOutputInformation(0).Set(Pipeline.WHOLE_EXTENT(), [0, 63, 0, 0, 0, 0], 6)
    algorithm.GetOutputInformation(0).Set(Pipeline.TIME_STEPS(), [time], 1)

def produce(algorithm):
    algorithm.GetOutputDataObject(0).ShallowCopy(data)

sys.simulation = sys.modules[__name__]
source = servermanager.ProxyManager().NewProxy("sources", "ProgrammableSource")
catalyst.SetProducer("input", source)
source.GetProperty("OutputDataSetType").SetElement(0, 6)
source.GetProperty("InformationScript").SetElement(0, "import sys; sys.simulation.describe(self)")
source.GetProperty("Script").SetElement(0, "import sys; sys.simulation.produce(self)")
source.UpdateVTKObjects()
del source
names = [] if PARAVIEW == ("5", "11") else ["script"]
catalyst.AddPipeline(*names, "script.py")
for step in range(20):
    time, data = {time}, line(u=wave()[step])
    catalyst.MarkProducerModified("input")
    catalyst.ExecutePipelines(step, time, names)
    data = None
catalyst.Finalize()
"""


def simulate(folder, frequency=1, time="0.1 * step"):
    (folder / "script.py").write_text(SCRIPT.format(frequency=frequency))
    run = subprocess.run([sys.executable, "-c", SIMULATION.format(time=time)], cwd=folder, text=True,
                         capture_output=True, env=child_environment(), timeout=300)
    assert run.returncode == 0 and "dead node" not in run.stdout, run.stdout + run.stderr
    # Debian's ParaView complains at each step that it lacks Conduit.
    errors = [line for line in run.stderr.splitlines() if "ERR|" in line and "IOCatalystConduit" not in line]
    return json.loads(run.stdout.splitlines()[-1]), errors


@pytest.mark.parametrize("frequency", [1, 2], ids=["every step", "the last step skipped"])
def test_a_result_at_the_end(tmp_path, frequency):
    (frequencies, times), errors = simulate(tmp_path, frequency)
    assert frequencies == approx([1.3]) and not errors
    assert times == approx([0.1 * step for step in range(0, 20, frequency)])


def test_a_time_that_never_rises(tmp_path):
    (frequencies, _), errors = simulate(tmp_path, time="0.0")
    assert not frequencies and ["time stays at 0" in error for error in errors] == [True]
