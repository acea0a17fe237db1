"""Every function on a GPU: with only a stream in its context, exact scratch, in a CUDA graph, and from many threads."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from every_function import FUNCTIONS, LIBRARIES
from every_function.c_types import Context
from every_function.calls import Call, is_allocator, load, query_for
from every_function.memory import ALIGNMENT, Arena

SIZE = 200, 184
#: These give a result to the host, or read one from the device to plan their work.
WAITS = r"CompressMarkerLabelsUF_|CompressedMarkerLabels|ContoursImage|FloodFill"


@pytest.fixture(scope="module")
def libraries(build_folder):
    return load(build_folder / "lib/opp/npp")


@pytest.fixture
def cupy(gpu_library):
    return gpu_library("cupy").module


def functions_of(library):
    return [one for one in FUNCTIONS if one.library == library and not one.returns and not is_allocator(one)]


def exact_call(function, arena, libraries):
    """With as much scratch as the function's query asks for."""
    scratch = 16
    if query := query_for(function):
        asking = Call(query, arena, SIZE, 16)
        assert asking(libraries) == 0, query.name
        scratch = int(next(iter(asking.on_host.values()))[:1][0])
    return Call(function, arena, SIZE, scratch)


def results(arena):
    """All but scratch, with the gaps between the regions."""
    saved = arena.saved()
    for region in arena.regions:
        if region.is_private:
            arena.view(region, saved)[:] = 0
    return saved


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_graph_replays_what_a_call_does_within_its_scratch(cupy, libraries, library):
    faults = []
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arena, context = Arena(cupy, 64 << 20), Context(stream.ptr)
        for function in functions_of(library):
            call = exact_call(function, arena, libraries)
            before = arena.saved()
            assert call(libraries, context) >= 0, function.name
            expected = results(arena)
            for region in arena.regions:
                end = region.offset + region.count * region.dtype.itemsize
                if region.is_private and not (expected[end : end + ALIGNMENT] == 0xA5).all():
                    faults.append(f"{function.name} writes past {region.name}")
            if re.search(WAITS, function.name):
                continue
            arena.restore(before)
            stream.begin_capture()
            status = call(libraries, context)
            try:
                graph = stream.end_capture()
            except cupy.cuda.runtime.CUDARuntimeError:
                status = -1
            for _ in range(2 * (status >= 0)):
                arena.restore(before)
                graph.launch(stream)
            if status < 0 or not (results(arena) == expected).all():
                faults.append(f"{function.name} {'cannot be captured' if status < 0 else 'replays otherwise'}")
    assert not faults, "\n".join(faults)


def test_eight_threads_on_eight_streams_get_the_same(back_end, libraries):
    xp = back_end.module
    families = {re.sub(r"_\d.*", "", one.name): one for name in LIBRARIES for one in functions_of(name)}

    def run_all(_):
        stream = xp.cuda.Stream(non_blocking=True).use() if back_end.on_gpu else None
        arena, digests = Arena(xp, 64 << 20), {}
        for name, function in families.items():
            status = exact_call(function, arena, libraries)(libraries, Context(stream and stream.ptr))
            digests[name] = status, int(results(arena).view(np.uint64).sum())
        return digests

    with ThreadPoolExecutor(8) as pool:
        expected = pool.submit(run_all, 0).result()
        assert list(pool.map(run_all, range(8))) == [expected] * 8
