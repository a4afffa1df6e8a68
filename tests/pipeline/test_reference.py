"""The properties that pvpython offers are the documented ones."""
import re

import pytest
from paraview import simple

from support import FILTERS, ROOT

SECTIONS = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", (ROOT / "docs/reference.md").read_text(), re.M))


def documented(section):
    """Each property's default and meaning."""
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|", SECTIONS[section], re.M)
    return {name: rest for name, *rest in rows}


@pytest.mark.parametrize("name", FILTERS + ["DMDReconstruction"])
def test_names_defaults_and_choices(name):
    expected = documented(name)
    if name != "DMDReconstruction":
        expected.update(documented("Properties of every decomposition"))
    proxy = getattr(simple.servermanager.filters, name)()
    settable = [key for key in proxy.ListProperties() if not proxy.GetProperty(key).GetInformationOnly()]
    assert sorted(settable) == sorted(expected)
    for key, (default, meaning) in expected.items():
        setting = proxy.GetProperty(key)
        assert setting.GetDocumentation().GetDescription().strip(), key
        if isinstance(setting, simple.servermanager.EnumerationProperty):
            assert setting.GetData() == default.strip()
            assert all(choice in meaning for choice in setting.Available), key
        elif re.fullmatch(r"[\d.]+", default.strip()):
            assert setting.GetData() == float(default), key
