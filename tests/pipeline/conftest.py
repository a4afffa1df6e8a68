import pytest
from paraview import simple

import support


@pytest.fixture(autouse=True)
def messages():
    """Gives each test an empty pipeline, and fails it on any VTK error that it does not take."""
    if not hasattr(simple, "DynamicModeDecomposition"):
        pytest.exit("The plugin is not loaded: set PV_PLUGIN_PATH to the build's bin/plugins.", 1)
    collected = support.Messages()
    yield collected
    collected.close()
    # Consumers go before their inputs.
    for (_, _), source in sorted(simple.GetSources().items(), key=lambda item: -int(item[0][1])):
        simple.Delete(source)
    support.Series.live.clear()
    assert not collected.errors
