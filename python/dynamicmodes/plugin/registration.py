"""Makes a class for each filter, and rewrites the compiled plugin's XML for it."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from paraview.modules.vtkRemotingCore import vtkPVPluginTracker

from dynamicmodes.analysis import filters
from dynamicmodes.plugin import first_look
from dynamicmodes.plugin.algorithm import Algorithm

RESOURCES = Path(__file__).with_name("resources")


def without_own_classes(proxy: Element) -> None:
    """Puts ParaView's classes in place of those that only the compiled plugin has."""
    if proxy.tag in ("DecompositionProxy", "ReconstructionProxy"):
        proxy.tag = "SourceProxy"
    if proxy.get("base_proxygroup") == "representations":
        proxy.set("class", f"vtk{proxy.get('base_proxyname')}")
    for domain in proxy.iter("NamedArrayListDomain"):
        domain.tag = "ArrayListDomain"
    # ParaView's own list would be of the input's columns, and not of Control's.
    for condition in proxy.iter("Expression"):
        for with_control in condition.findall("*[@property='Control']"):
            condition.remove(with_control)
    for entry in proxy.iter("ShowInMenu"):
        entry.set("icon", (RESOURCES / Path(entry.attrib["icon"]).name).as_posix())


def definitions(module: str) -> Element:
    root = Element("ServerManagerConfiguration")
    for file in sorted(RESOURCES.glob("*.xml")):
        root.extend(ElementTree.parse(file).getroot())
    for proxy in root.findall("ProxyGroup/*"):
        without_own_classes(proxy)
    for proxy in root.findall("ProxyGroup[@name='filters']/*"):
        proxy.attrib.update({"class": f"{module}.{proxy.get('name')}", "si_class": "vtkSIPythonSourceProxy"})
    return root


def compiled_plugin_is_loaded() -> bool:
    known = vtkPVPluginTracker.GetInstance()
    loaded = [index for index in range(known.GetNumberOfPlugins()) if known.GetPluginLoaded(index)]
    files = [known.GetPluginFileName(each) for each in loaded if known.GetPluginName(each) == "DynamicModes"]
    return any(not str(file).endswith(".py") for file in files)


def register(module: str) -> dict[str, Any]:
    """The names that the plugin's module must have. The last definition of a filter counts, and the
    compiled plugin can do more, so it gives way to that."""
    if compiled_plugin_is_loaded():
        print("The compiled DynamicModes plugin is loaded, and is used in place of DynamicModes.py.")
        return {}
    names: dict[str, Any] = {name: type(name, (Algorithm,), {"FILTER": name}) for name in filters()}
    xml = ElementTree.tostring(definitions(module), encoding="unicode")
    # This is where ParaView's decorators leave their XML.
    names["Definitions"] = type("Definitions", (), {"_pvsm_proxy_xml": xml})
    first_look.watch()
    return names
