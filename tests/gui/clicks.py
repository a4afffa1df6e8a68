"""Replays clicks in the real GUI."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON_PLUGIN = Path(os.environ.get("PV_PLUGIN_PATH", ""), "DynamicModes.py").exists()
WINDOW = "pqClientMainWindow"
PANEL = f"{WINDOW}/propertiesDock/propertiesPanel"
PROPERTIES = f"{PANEL}/scrollArea/qt_scrollarea_viewport/scrollAreaWidgetContents/PropertiesFrame/ProxyPanel"


def event(target, command, arguments=""):
    return f'<pqevent object="{target}" command="{command}" arguments="{arguments}"/>'


def menu(name, path, action):
    return event(f"{WINDOW}/menubar", "activate", name) + event(
        f"{WINDOW}/menubar/{name}{path}", "activate", action
    )


def macro(name):
    return menu("menu_Macros", "", name)


def viewport(cell):
    return (f"{WINDOW}/centralwidget/MultiViewWidget/CoreWidget/qt_tabwidget_stackedwidget/"
            f"MultiViewWidget1/Container/Frame.{cell}/CentralWidgetFrame/Viewport")


def slide_to(mode):
    return event(f"{PROPERTIES}/ShownMode/IntRangeWidget/Slider", "set_int", mode)


def click_in_tree(tree, place):
    return event(tree, "mousePress", f"1,1,0,{place}") + event(tree, "mouseRelease", f"1,0,0,{place}")


def eye(port):
    return click_in_tree(f"{WINDOW}/pipelineBrowserDock/pipelineBrowser", f"10,10,/0:0/0:0/0:0/{port}:1")


def connect_first_source(name):
    """To the active filter's input of this name."""
    dialog = f"{WINDOW}/ChangeInputDialog"
    return (menu("menu_Edit", "", "actionChangeInput")
            + event(f"{dialog}/buttonFrame/{name}", "set_boolean", "true")
            + click_in_tree(f"{dialog}/pipelineView", "30,10,/0:0/0:0")
            + event(f"{dialog}/buttonBox/1QPushButton0", "activate"))


APPLY = event(f"{PANEL}/Accept", "activate")
REPORT = event(WINDOW, "pause", 300) + macro("Report")
UNDO, REDO = (event(WINDOW, "pause", 300) + menu("menu_Edit", "", f"actionEdit{name}")
              for name in ("Undo", "Redo"))
ADVANCED = event(f"{PANEL}/SearchBox/AdvancedButton", "set_boolean", "true")
CONTINUOUS_PLANE = event(f"{PROPERTIES}/Plane/ComboBox", "activated", "Continuous") + APPLY
SCREENSHOT = macro("Screenshot") + event(WINDOW, "pause", 3000)
ACTIVATE_MESH_VIEW = event(viewport(1), "mousePress", "(0.05,0.05,1,1,0)")


def add_filter(name):
    return menu("menuFilters", "/Dynamic Modes", name) + APPLY


def forecast(steps):
    return (menu("menuFilters", "/Dynamic Modes", "DMDReconstruction")
            + event(f"{PROPERTIES}/ForecastSteps/LineEdit0", "set_string", steps) + APPLY)


def play(folder, *events, data=ROOT / "sample-data" / "wake.pvd", reader=None):
    """Returns one report for each REPORT among the events.

    `reader` is Python that makes one, for files that have several, and takes the place of `data`.
    """
    (folder / "reader.txt").write_text(reader or "")
    (folder / "reports.jsonl").touch()
    script = folder / "clicks.xml"
    script.write_text(f"<pqevents>{macro('Open') if reader else APPLY}{''.join(events)}</pqevents>")
    macros = os.pathsep.join(
        str(path) for path in (ROOT / "plugin" / "macros", Path(__file__).parent / "macros")
    )
    result = subprocess.run(
        [
            "xvfb-run",
            "-a",
            "-s",
            f"-noreset -screen 0 1400x900x24 -fbdir {folder}",
            "paraview",
            *("-qwindowgeometry", "1400x900+0+0"),
            "--dr",
            *([] if reader else [f"--data={data}"]),
            f"--test-script={script}",
            "--exit",
        ],
        env={**os.environ, "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "PV_MACRO_PATH": macros},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert (
        result.returncode == 0 and "ERR|" not in result.stdout and "Traceback" not in result.stdout
    ), result.stdout
    return [json.loads(line) for line in (folder / "reports.jsonl").read_text().splitlines()]
