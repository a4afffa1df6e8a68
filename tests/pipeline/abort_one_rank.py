"""For pvbatch: the last rank alone aborts, in the read, the fit and the lift."""
import sys

from paraview import simple

from support import decompose, is_empty, output

controller = simple.servermanager.vtkProcessModule.GetProcessModule().GetGlobalController()
aborts = controller.GetLocalProcessId() == controller.GetNumberOfProcesses() - 1
reader = simple.OpenDataFile(sys.argv[1])
for threshold in (0.2, 0.59, 0.89):
    dmd = decompose(reader, Stride=2)
    algorithm = dmd.GetClientSideObject()
    tag = algorithm.AddObserver(
        "ProgressEvent",
        lambda *_: aborts and threshold < algorithm.GetProgress() < 1 and algorithm.SetAbortExecute(1))
    dmd.Stride = 1
    assert is_empty(dmd), threshold
    algorithm.RemoveObserver(tag)
    dmd.Rank = 2
    assert output(dmd).GetPointData().HasArray("u_real"), threshold
    print("recovered", flush=True)
