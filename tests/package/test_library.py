"""The package's ctypes agree with libdmd's headers, and the library exports those headers alone."""
import ctypes
import enum
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dynamicmodes import library

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a compiler and nm")
INCLUDE = Path(__file__).resolve().parents[2] / "filters" / "core" / "include"
HEADERS = sorted(INCLUDE.glob("dmd/*.h"))
DECLARATIONS = re.sub(r"//.*", "", "".join(header.read_text() for header in HEADERS))
ENUM_PREFIXES = {"Status": "", "Type": "", "Change": "", "PropertyType": "PROPERTY_"}


def assert_in_c(claims, folder):
    lines = [f'#include "{header}"' for header in HEADERS] + [f'_Static_assert({c}, "{c}");' for c in claims]
    (folder / "claims.c").write_text("\n".join(lines))
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{INCLUDE}", folder / "claims.c"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_structs_and_enums_match_the_headers(tmp_path):
    claims = []
    for each in vars(library).values():
        if isinstance(each, type) and ctypes.Structure in each.__bases__:
            name = each.__name__
            claims.append(f"sizeof({name}) == {ctypes.sizeof(each)}")
            for field, kind in each._fields_:
                claims.append(f"offsetof({name}, {field}) == {getattr(each, field).offset}")
                claims.append(f"sizeof((({name}*)0)->{field}) == {ctypes.sizeof(kind)}")
        elif isinstance(each, enum.EnumMeta):
            prefix = ENUM_PREFIXES.get(each.__name__, each.__name__.upper() + "_")
            claims += [f"DMD_{prefix}{member.name} == {member.value}" for member in each]
    assert len(claims) > 200
    assert_in_c(claims, tmp_path)


def test_settings_keep_their_size(tmp_path):
    """A new setting takes its place from the reserved room, so that built programs keep working."""
    sizes = {"settings": 96, "basis_settings": 144, "linear_settings": 176, "bayesian_settings": 208,
             "kernel_settings": 192, "spectral_settings": 200, "windowed_settings": 184,
             "reconstruction_settings": 112, "view": 96}
    assert set(sizes) == set(re.findall(r"} dmd_(\w*settings|view);", DECLARATIONS))
    assert_in_c([f"sizeof(dmd_{name}) == {size}" for name, size in sizes.items()], tmp_path)


def test_functions_take_as_many_arguments_as_declared():
    for name, (_, *arguments) in library.FUNCTIONS.items():
        (declared,) = re.findall(rf"\b{name}\(([^)]*)\);", DECLARATIONS)
        assert len(arguments) == (0 if declared == "void" else declared.count(",") + 1), name


def test_the_library_exports_its_headers_and_nothing_else():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library.libdmd._name], text=True)
    # GCC 12 cannot hide the dispatchers of DMD_VECTORIZED, whose kind is "i".
    exported = set(re.findall(r" [^i] ([^_]\w+)$", symbols, re.MULTILINE))
    assert exported == set(re.findall(r"\b(dmd_\w+)\([^*]", DECLARATIONS))
