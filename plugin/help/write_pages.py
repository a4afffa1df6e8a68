"""Writes the built-in help from the server-manager XML: write_pages.py FOLDER XML...

ParaView's own generator leaves out inherited properties, which here are most of them.
"""

import sys
from html import escape
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

PORTS = {
    "Modes": "The mesh with each mode's fields. For an array U, the shown mode is in U_real, U_imag, "
    "U_magnitude and U_phase. It is the input of DMD Reconstruction, also after being saved.",
    "Eigenvalues": "A row for each mode, strongest first: frequency, period, growth rate, amplitude, "
    "share of the energy and residual. Show it in a spreadsheet view.",
    "Spectrum": "The eigenvalues, the unit circle and any credible ellipses, for a line chart.",
    "Dynamics": "Each mode's coefficient and the fit's error at every time.",
    "Singular Values": "How much of the series each direction holds, and which were kept.",
    "Power Spectrum": "The power of the data and of the model at each frequency, for a line chart.",
    "Draws": "The posterior draws of the eigenvalues and noise levels.",
    "Energies": "A row for each mode, with its singular value and its share of the energy.",
    "Modal Power": "The power of each mode at each frequency, with its band.",
    "Tracks": "The frequency, growth rate and amplitude of the strongest tracks in time, for a line chart.",
    "Windows": "The times of each window, and its number of modes.",
    # Where a filter's port differs from its namesakes.
    "ProperOrthogonalDecomposition/Modes": "The mesh with U_mode01, U_mode02 and so on for an array U, and "
    "U_mean. It is the input of DMD Reconstruction, also after being saved.",
    "SpectralPOD/Power Spectrum": "The power of the strongest modes against frequency, for a line chart.",
    "WindowedDMD/Modes": "The mesh with the modes of the window at the time slider. For an array U, the "
    "shown mode is in U_real, U_imag, U_magnitude and U_phase.",
    "WindowedDMD/Eigenvalues": "A row for each mode of each window: its time, track, frequency and growth "
    "rate with their intervals, and amplitude. Show it in a spreadsheet view.",
}


def documentation(element: Element) -> str:
    return escape(" ".join(element.findtext("Documentation", "").split()))


def label(element: Element) -> str:
    return escape(element.get("label") or element.attrib["name"])


def default(entry: Element) -> str:
    value = entry.get("default_values", "")
    names = {choice.attrib["value"]: choice.attrib["text"] for choice in entry.iter("Entry")}
    if entry.find("BooleanDomain") is not None:
        names = {"0": "off", "1": "on"}
    return escape(names.get(value, value))


def table(title: str, rows: list[tuple[str, ...]]) -> str:
    body = "".join(
        f"<tr><td><b>{row[0]}</b></td>{''.join(f'<td>{cell}</td>' for cell in row[1:])}</tr>" for row in rows
    )
    return f'<h2>{title}</h2><table cellpadding="5">{body}</table>' if rows else ""


def page(title: str, body: str) -> str:
    head = f'<head><meta charset="utf-8"><title>{title}</title></head>'
    return f"<html>{head}<body><h1>{title}</h1>{body}</body></html>"


def is_setting(element: Element) -> bool:
    return element.tag.endswith("Property") and element.get("information_only") != "1"


def filter_page(proxy: Element, base: list[Element]) -> str:
    own, shared = (
        [each for each in parent if is_setting(each)] for parent in (list(proxy), base)
    )
    advanced = [each for each in own + shared if each.get("panel_visibility") == "advanced"]
    basic = [each for each in shared + own if each not in advanced]
    ports = [each.attrib["name"] for each in [*base, *proxy] if each.tag == "OutputPort"]
    sections = [
        table(title, [(label(each), default(each), documentation(each)) for each in entries])
        for title, entries in (("Properties and their defaults", basic), ("Advanced properties", advanced))
    ]
    name = proxy.attrib["name"]
    outputs = table("Outputs", [(port, PORTS.get(f"{name}/{port}", PORTS[port])) for port in ports])
    return page(label(proxy), f"<p>{documentation(proxy)}</p>{sections[0]}{outputs}{sections[1]}")


def inherited(proxy: Element, proxies: dict[tuple[str | None, str | None], Element]) -> list[Element]:
    base = proxies.get((proxy.get("base_proxygroup"), proxy.get("base_proxyname")))
    return [] if base is None else inherited(base, proxies) + list(base)


def main(folder: str, *files: str) -> None:
    proxies = {
        (group.get("name"), proxy.get("name")): proxy
        for file in files
        for group in ElementTree.parse(file).getroot()
        for proxy in group
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    links: list[tuple[str, ...]] = []
    for (group, name), proxy in proxies.items():
        if group == "filters":
            text = filter_page(proxy, inherited(proxy, proxies))
            Path(folder, f"filters.{name}.html").write_text(text, encoding="utf-8")
            links.append((f'<a href="filters.{name}.html">{label(proxy)}</a>', documentation(proxy)))
    Path(folder, "index.html").write_text(page("Dynamic Modes", table("Filters", links)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
