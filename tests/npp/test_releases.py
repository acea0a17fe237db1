"""What differs between the releases, which are all loaded in this one process."""

import ctypes
import os
import sys

import numpy as np
import pytest
from by_hand import Api, size_of, with_step
from every_function import ALL_FUNCTIONS, RELEASE
from every_function.c_types import INT, POINTER, Context, Size
from every_function.calls import exact_call
from every_function.memory import Arena
from interface import output_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from test_bad_arguments import faults_of
from test_hard_conditions import faults_in_graphs

NEW = [one for one in ALL_FUNCTIONS if not RELEASE["13.0"].has(one) and not one.returns]


@pytest.fixture
def newest(libraries_of, xp):
    return Api(libraries_of("13.2"), xp)


@pytest.mark.parametrize(
    ("release", "version", "statuses"),
    [("12", [12, 3, 3], (-14, -9999)), ("13.0", [13, 0, 1], (-14, -9999)), ("13.2", [13, 2, 0], (-16, -14))],
)
def test_each_has_its_own_version_and_statuses(libraries_of, release, version, statuses, monkeypatch, capfd):
    api, image = Api(libraries_of(release), np), np.zeros((4, 4), np.uint8)
    get_version = api.libraries["nppc"].nppGetLibVersion
    get_version.restype = ctypes.POINTER(INT)
    assert get_version()[:3] == version
    monkeypatch.setenv("OPP_LOG", "1")
    assert api.status("nppiNot_8u_C1IR", image, 1, size_of(image)) == statuses[0]
    assert f"returns {statuses[0]}:" in capfd.readouterr().err
    source = with_step(image), size_of(image), Size()
    assert api.status("nppiErode3x3Border_8u_C1R", *source, with_step(image.copy()), size_of(image), 6) == statuses[1]


def test_12_and_13_have_a_default_stream_each(libraries_of):
    old, new = (libraries_of(release)["nppc"] for release in ("12", "13.0"))
    old.nppSetStream(POINTER(2))
    streams = old.nppGetStream(), new.nppGetStream()
    old.nppSetStream(None)
    assert streams == (2, 0)


#: Prints what two queries leave in pairs of ints, the status of a length with junk above it, and a twist of gray.
PROGRAM_OF_12 = """
import sys
from ctypes import *
import numpy as np
nppist, nppif, npps, nppicc = (CDLL(f"{sys.argv[1]}/lib{name}.so.12") for name in ("nppist", "nppif", "npps", "nppicc"))
roi = c_uint64(64 << 32 | 64)
for query in nppist.nppiMeanGetBufferHostSize_8u_C1R, nppif.nppiSegmentWatershedGetBufferSize_8u_C1R:
    ints = np.full(2, -1, np.int64).view(np.int32)
    assert query(roi, c_void_p(ints.ctypes.data)) == 0 < ints[0]
    print("size_t" if ints[1] == 0 else "int")
    assert query(roi, c_void_p(ints.ctypes.data + 4)) == 0 < ints[1] and ints[2] == -1
print(npps.nppsZero_8u(create_string_buffer(4), c_uint64(0xDEAD << 48 | 4)))
gray, rgb = create_string_buffer(bytes([100] * 4)), create_string_buffer(12)
planes, twist = (c_void_p * 2)(addressof(gray), addressof(gray)), (c_float * 12)(2, 0, 0, 10)
assert nppicc.nppiNV12ToRGB_8u_ColorTwist32f_P2C3R(planes, (c_int * 2)(2, 2), rgb, 6, c_uint64(2 << 32 | 2), twist) == 0
nppist.nppGetLibVersion.restype = POINTER(c_int)
print(rgb.raw[0], nppist.nppGetLibVersion()[1])
"""


@pytest.mark.parametrize(
    ("toolkit", "printed"),
    [
        ("12.3", "int int 0 210 3"),
        ("12.6", "size_t int -6 210 3"),
        ("", "size_t size_t -6 210 3"),
        ("twelve", "size_t size_t -6 210 3"),
        ("12.9", "size_t size_t -6 220 4"),
    ],
)
def test_a_program_gets_the_types_and_the_twist_of_its_toolkit(build_folder, toolkit, printed):
    environment = {**os.environ, "OPP_NPP_CUDA": toolkit}
    output = output_of(sys.executable, "-c", PROGRAM_OF_12, build_folder / "lib/opp/npp-12", env=environment)
    assert output.split() == printed.split()


def test_the_twist_of_cuda_13_3_is_that_of_npp_13_2(checkout, build_folder):
    options = "--calls", "recorded_calls/npp_13.2.jsonl.xz", "--only", "ToRGB_.*ColorTwist"
    environment = {**os.environ, "OPP_NPP_CUDA": "13.3"}
    command = sys.executable, "-m", "recorded_calls", build_folder / "lib/opp/npp", *options
    assert "(100.0%)" in output_of(*command, cwd=checkout / "tests/npp", env=environment)


#: As NVIDIA's samples do, it tests a guard and the version.
SOURCE_OF_12 = """
#include <npp.h>
#if defined(NV_NPPIDEFS_H) && NPP_VERSION_MAJOR == 12
int main(void) {
  NppiSize roi = {64, 64};
  Bytes sizes[2] = {0, 7};
  return nppiSegmentWatershedGetBufferSize_8u_C1R(roi, sizes) != NPP_SUCCESS || sizes[0] < 64 * 64 || sizes[1] != 7;
}
#endif
"""


@pytest.mark.parametrize(
    "options",
    ["c++ -xc++ -DBytes=int", "c++ -xc++ -DBytes=size_t", "cc -xc -DBytes=size_t", "cc -xc -DBytes=int -I."],
)
def test_source_of_any_cuda_12_asks_for_the_watersheds_scratch(checkout, build_folder, tmp_path, options):
    (tmp_path / "cuda_runtime.h").write_text(
        "#define CUDART_VERSION 12060\ntypedef struct CUstream_st* cudaStream_t;\n"
    )
    folder = build_folder / "lib/opp/npp-12"
    flags = f"-I{checkout}/src/npp/include", f"-I{build_folder}/npp/include-12", f"-L{folder}", f"-Wl,-rpath,{folder}"
    output_of(*options.split(), "-", "-Wall", "-Werror", *flags, "-lnppif", cwd=tmp_path, input=SOURCE_OF_12)
    output_of(tmp_path / "a.out")


def test_the_new_border_repeats_the_edge(newest, libraries, noise):
    image = noise((9, 11))
    src, dst = newest.put(image), newest.put(image)
    arguments = with_step(src), size_of(src), Size(), with_step(dst), size_of(dst), Size(5, 5), Size(2, 2), 5
    newest("nppiFilterBoxBorder_8u_C1R", *arguments)
    assert_array_equal(
        newest.get(dst), ndimage.correlate(image.astype(int), np.ones((5, 5), int), mode="reflect") // 25
    )
    assert Api(libraries, newest.xp).status("nppiFilterBoxBorder_8u_C1R", *arguments) == -9999


def test_a_workspace_stands_in_for_scratch(newest, libraries, noise):
    nppc, context = newest.libraries["nppc"], ctypes.byref(newest.context)
    image = newest.put(noise((64, 80)))

    def capacity():
        result = ctypes.c_size_t(1)
        assert nppc.nppiWorkspaceGetCapacity(context, ctypes.byref(result)) == 0
        return result.value

    def distances(scratch, api=newest):
        dst = api.put(np.zeros(image.shape, np.float32))
        unwanted = [None, 0] * 3
        status = api.status(
            "nppiDistanceTransformPBA_8u32f_C1R",
            with_step(image),
            0,
            9,
            *unwanted,
            with_step(dst),
            Size(80, 64),
            scratch,
        )
        return status, api.get(dst).tolist()

    expected, lent = distances(newest.scratch), POINTER(with_step(newest.scratch)[0])
    assert (expected[0], distances(None)[0], capacity()) == (0, -8, 0)
    assert nppc.nppiWorkspaceSetExternal(context, lent, ctypes.c_size_t(16)) == -8
    assert nppc.nppiWorkspaceCreate(context) == nppc.nppiWorkspaceCreate(context) == capacity() == 0
    assert distances(None) == expected
    assert capacity() > image.size
    for size in 16, 1 << 20:
        newest.scratch[:] = 0x5A
        assert nppc.nppiWorkspaceSetExternal(context, lent, ctypes.c_size_t(size)) == 0
        assert (distances(None), capacity()) == (expected, size)
        assert (newest.scratch[size:] == 0x5A).all()
    assert newest.xp is np or (newest.scratch != 0x5A).any()
    assert [nppc.nppiWorkspaceSetExternal(context, *bad) for bad in ((None, lent), (lent, None))] == [-8, -5]

    older = Api(libraries, newest.xp)
    older.context = Context.from_buffer_copy(newest.context)
    assert distances(None, older)[0] == -8
    assert nppc.nppiWorkspaceDestroy(context) == nppc.nppiWorkspaceDestroy(context) == capacity() == 0
    newest.context = older.context
    assert distances(None)[0] == -8
    assert nppc.nppiWorkspaceCreate(None) == nppc.nppiWorkspaceDestroy(None) == -8


@pytest.mark.parametrize("name", ["nppiWMSSSIMBatch_8u_C4R", "nppiWMSSSIMBatch_8u_C4R_Advanced"])
def test_a_batch_of_four_channels_gives_what_single_pairs_do(newest, noise, name):
    originals = noise((2, 180, 192, 4), top=200)
    firsts, seconds = newest.put(originals), newest.put(originals + noise(originals.shape, top=50))
    together, apart = newest.put(np.zeros((2, 2, 4), np.float32))
    newest(name, newest.describe(firsts), newest.describe(seconds), 2, Size(192, 180), together, newest.scratch)
    for a, b, result in zip(firsts, seconds, apart, strict=True):
        newest("nppiWMSSSIM_8u_C4R", with_step(a), with_step(b), size_of(a), result, newest.scratch)
    assert (newest.get(apart) > 0.5).all()
    assert_allclose(newest.get(together), newest.get(apart), 1e-5)


def test_a_bad_argument_of_a_new_function_gives_an_error_and_writes_nothing(libraries_of, xp):
    arena, libraries = Arena(xp, 16 << 20), libraries_of("13.2")
    faults = []
    for function in NEW:
        call = exact_call(function, arena, libraries, (192, 180) if "SSIM" in function.name else (24, 20))
        faults += (f"{function.name}: {fault}" for fault in faults_of(call, libraries))
    assert not faults, "\n".join(faults)


def test_a_graph_replays_the_new_functions(cupy, libraries_of):
    assert not faults_in_graphs(cupy, libraries_of("13.2"), NEW)
