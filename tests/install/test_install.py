"""What users install works away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DMD_BUILD_DIR", SOURCE / "build"))
ON_DEBIAN = os.path.realpath(shutil.which("pvpython")) == "/usr/bin/pvpython"


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PV_PLUGIN_PATH"}
    result = subprocess.run([str(word) for word in command], cwd=cwd, env=environment | variables,
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def check_two_waves(program):
    found = np.loadtxt(run(program).splitlines(), skiprows=1)
    np.testing.assert_allclose(found, [[0.5, 0, 3], [1.3, -0.2, 1]], atol=2e-6)


def check_demo(prefix, folder):
    if ON_DEBIAN:
        # A copy of pvpython under the prefix looks for plugins as a ParaView installed there does.
        pvpython = [shutil.copy("/usr/bin/pvpython", prefix / "bin")]
    else:
        pvpython = ["env", f"PV_PLUGIN_PATH={prefix}/bin/plugins", "pvpython"]
    output = run("xvfb-run", "-a", *pvpython, prefix / "share/DynamicModes/examples/demo.py", cwd=folder)
    rows = [line.split() for line in output.splitlines()]
    header = next(index for index, row in enumerate(rows) if "Frequency" in row)
    assert float(rows[header + 1][rows[header].index("Frequency")]) == pytest.approx(0.1632, abs=2e-4)
    assert (folder / "demo.png").stat().st_size > 20_000


def test_c_example_builds_through_the_cmake_package(prefix, tmp_path):
    run("cmake", "-S", prefix / "share/DynamicModes/examples/libdmd", "-B", tmp_path, "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    check_two_waves(tmp_path / "two_waves")


def test_c_example_builds_through_pkg_config(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "dmd", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    flags += " " + os.environ.get("LDFLAGS", "")
    compiler = os.environ.get("CC", "cc")
    run(compiler, SOURCE / "examples/libdmd/two_waves.c", *flags.split(), "-o", tmp_path / "two_waves")
    check_two_waves(tmp_path / "two_waves")


def test_installed_plugin_runs_the_demo(prefix, tmp_path):
    check_demo(prefix, tmp_path)


def test_installed_package_finds_its_library(prefix):
    script = """
import dynamicmodes
print(dynamicmodes.library.libdmd._name, dynamicmodes.dmd([1, 2, 4, 8, 16, 32]).eigenvalues["Real"][0])
"""
    output = run(sys.executable, "-c", script, PYTHONPATH=str(prefix / "lib/DynamicModes"))
    library, eigenvalue = output.split()
    assert Path(library).resolve().parent == prefix / "lib" and float(eigenvalue) == pytest.approx(2)


@pytest.mark.skipif(not ON_DEBIAN, reason="this ParaView is not Debian's")
def test_debian_package_runs_the_demo(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", cwd=tmp_path)
    package, = tmp_path.glob("*.deb")
    assert "paraview (<<" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_demo(tmp_path / "root/usr", tmp_path)
