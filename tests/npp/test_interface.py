"""Holds the headers and the libraries of each release against the facts of NVIDIA's."""

import pytest
from every_function import RELEASE
from interface import declared, evaluated, exported, macros_after, output_of, read_facts


@pytest.fixture(params=RELEASE.values(), ids=RELEASE)
def release(request):
    return request.param


@pytest.fixture
def facts(release):
    return read_facts(release.name)


@pytest.fixture
def headers(checkout, build_folder, release):
    folders = checkout / "src/npp/include", build_folder / f"npp/include{release.suffix}"
    return {path.name: path for folder in folders for path in folder.glob("*.h")}


@pytest.fixture
def flags(headers):
    return sorted({f"-I{path.parent}" for path in headers.values()})


@pytest.fixture
def folder(build_folder, release):
    return build_folder / f"lib/opp/npp{release.suffix}"


def without_versions(symbols):
    return {symbol.split("@")[0] for symbol in symbols}


def test_each_header_defines_nvidias_guards_and_macros(facts, flags):
    assert "NV_NPPIDEFS_H" in facts["macros"]["nppi_color_conversion.h"]
    for header, macros in facts["macros"].items():
        assert not set(macros) - set(macros_after(header, flags)), header


def test_constants_types_and_layouts(release, facts, flags):
    # The facts of 12 are those of CUDA 12.9, which has the most names. Its version and its conventions are 12.8's.
    expected = facts["values"]
    if release.name == "12":
        parts = {"MINOR": "3", "PATCH": "3", "BUILD": "100"}
        version = {f"NPP_{word}_{part}": parts[part] for word in ("VER", "VERSION") for part in parts}
        expected = expected | version | {"NPP_VERSION": "12303"}
    assert len(expected) > 500
    assert evaluated(list(expected), flags) == expected


def test_each_function_has_nvidias_header_and_signature(facts, headers, flags):
    # NVIDIA declares a few functions that it does not export.
    usable = without_versions(symbol for symbols in facts["exported"].values() for symbol in symbols)
    lines = []
    for header, functions in facts["declared"].items():
        names = {name for name in functions if name in usable or f"{name}_Ctx" in usable}
        assert not names - declared(headers[header]).keys(), header
        # To declare a C function again is an error if the types differ.
        lines += (f'extern "C" {functions[name][0]} {name}({functions[name][1]});' for name in names)
    assert len(lines) > 7000
    output_of("c++", "-fsyntax-only", *flags, "-xc++", "-", input="\n".join(["#include <npp.h>", *lines]))


def test_each_function_is_in_nvidias_library_for_it_with_its_version(facts, folder):
    declared_there = {name for functions in facts["declared"].values() for name in functions}
    assert len(facts["exported"]) == 11
    for library, theirs in facts["exported"].items():
        assert f"soname: [{library}]" in output_of("readelf", "-d", folder / library)
        ours = {symbol for symbol in exported(folder / library) if not symbol.startswith("oppi")}
        without_context = {symbol.replace("_Ctx@", "@") for symbol in ours if "_Ctx@" in symbol}
        assert without_context <= ours
        assert not ours - without_context - set(theirs)
        assert not without_versions(set(theirs) - ours) & declared_there


def test_all_that_is_declared_is_exported(headers, folder):
    symbols = [symbol for library in folder.glob("*.so") for symbol in exported(library)]
    names = [name for header in headers.values() if "int_sizes" not in header.name for name in declared(header)]
    assert sorted(symbol.split("@")[0] for symbol in symbols) == sorted(names)


def test_only_a_release_with_workspaces_has_their_header(release, headers):
    """Programs ask __has_include."""
    assert ("nppworkspace.h" in headers) == (release.name == "13.2")


@pytest.mark.parametrize("standard", ["c89", "c17"])
def test_each_header_is_valid_c_by_itself(headers, flags, standard):
    options = f"-std={standard}", "-Wall", "-Werror", "-fsyntax-only"
    assert output_of("cc", *options, *flags, "-xc", *headers.values()) == ""
