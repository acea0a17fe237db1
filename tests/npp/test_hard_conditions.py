"""Every function or family under conditions that its own tests leave out. A context has nothing but its stream."""

import contextlib
import ctypes
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from every_function import FUNCTIONS, LIBRARIES
from every_function.c_types import Context
from every_function.calls import SCRATCH, Call, exact_call, is_allocator, is_scratch_query, query_for
from every_function.memory import Arena, WideArena

SIZE = 200, 184
#: These give a result to the host, or read one from the device to plan their work.
WAITS = r"CompressMarkerLabelsUF_|CompressedMarkerLabels|ContoursImage|FloodFill"
#: Families that take memory of their own for an image's worth of work.
BORROWERS = r"nppi(FilterWienerBorder|FilterCannyBorder|GradientVectorSobelBorder|FloodFill|SegmentWatershed|SSIM)"


def functions_of(library):
    return [one for one in FUNCTIONS if one.library == library and not one.returns and not is_allocator(one)]


#: One function of each family.
FAMILIES = list({re.sub(r"_\d.*", "", one.name): one for name in LIBRARIES for one in functions_of(name)}.values())


def faults_in_graphs(cupy, libraries, functions):
    faults = []
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arena, context = Arena(cupy, 64 << 20), Context(stream.ptr)
        for function in functions:
            call = exact_call(function, arena, libraries, SIZE)
            before = arena.saved()
            assert call(libraries, context) >= 0, function.name
            expected = arena.results()
            overrun = arena.overrun_regions(arena.saved_on_host())
            faults += (f"{function.name} writes past {region.name}" for region in overrun)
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
            if status < 0 or not (arena.results() == expected).all():
                faults.append(f"{function.name} {'cannot be captured' if status < 0 else 'replays otherwise'}")
    return faults


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_graph_replays_what_a_call_does_within_its_scratch(cupy, libraries, library):
    faults = faults_in_graphs(cupy, libraries, functions_of(library))
    assert not faults, "\n".join(faults)


#: The families whose work needs temporaries on a GPU, and whose size query tells enough to lend them. Canny
#: writes its forest only at weak edges, and matching needs none for so small a pattern.
LENDERS = (
    r"nppi(\w*DistanceTransform|FilterHarris|FilterHough|HistogramOfGradientsBorder_|FloodFill\w*_|"
    r"CompressMarkerLabelsUF_|SegmentWatershed_|W?(MS)?SSIM_)"
)


def test_temporaries_come_from_the_callers_scratch(cupy, libraries):
    arena = Arena(cupy, 64 << 20)
    lenders = [one for one in FAMILIES if re.match(LENDERS, one.name) and not is_scratch_query(one)]
    assert len(lenders) > 15
    unused = []
    for function in lenders:
        call = exact_call(function, arena, libraries, SIZE)
        scratch = [region for region in arena.regions if re.fullmatch(SCRATCH, region.name)]
        for region in scratch:
            arena.view(region)[:] = 0x5A
        assert call(libraries) >= 0, function.name
        if not any((arena.view(region) != 0x5A).any() for region in scratch):
            unused.append(function.name)
    assert not unused


def test_a_query_writes_a_size_that_can_be_allocated(libraries):
    arena = Arena(np, 1 << 20)
    for query in filter(is_scratch_query, FUNCTIONS):
        call = Call(query, arena, SIZE, 16)
        answer = [*call.on_host.values()][-1]
        answer.view(np.uint8)[: answer.itemsize] = 0xFF
        assert call(libraries) == 0, query.name
        assert 0 <= answer[0] < 1 << 30, query.name


@pytest.mark.parametrize("library", [name for name in LIBRARIES if any(map(query_for, functions_of(name)))])
def test_a_call_on_the_cpu_keeps_within_its_scratch(libraries, library):
    arena = Arena(np, 64 << 20)
    for function in filter(query_for, functions_of(library)):
        assert exact_call(function, arena, libraries, (72, 64))(libraries) >= 0, function.name
        assert not arena.overrun_regions(arena.bytes), function.name


def digest(call, libraries, context=None):
    status = call(libraries, context)
    return call.function.name, status, int(call.arena.results().view(np.uint64).sum())


def test_eight_threads_on_eight_streams_get_the_same(xp, libraries):
    def run_all(_):
        context = Context(None if xp is np else xp.cuda.Stream(non_blocking=True).use().ptr)
        arena = Arena(xp, 16 << 20)
        return [digest(exact_call(one, arena, libraries, (72, 64)), libraries, context) for one in FAMILIES]

    with ThreadPoolExecutor(8) as pool:
        expected = pool.submit(run_all, 0).result()
        assert list(pool.map(run_all, range(8))) == [expected] * 8


@pytest.mark.stress
@pytest.mark.parametrize("library", LIBRARIES)
def test_images_that_span_over_four_gigabytes_give_the_same(xp, libraries, library):
    arenas = Arena(xp, 16 << 20), WideArena(xp, 16 << 20, rows=128, step=80 << 20)
    for function in functions_of(library):
        dense, wide = (digest(exact_call(function, arena, libraries, (72, 64)), libraries) for arena in arenas)
        assert dense == wide


def mapped_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


@contextlib.contextmanager
def no_memory_left(xp):
    if xp is np:
        limits = resource.getrlimit(resource.RLIMIT_AS)
        ctypes.CDLL(None).malloc_trim(0)
        resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes(), limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)
        return
    hoard = []
    for power in range(36, 16, -1):
        with contextlib.suppress(xp.cuda.runtime.CUDARuntimeError):
            while True:
                hoard.append(xp.cuda.memory.Memory(1 << power))
    yield
    xp.cuda.runtime.deviceSynchronize()


@pytest.mark.stress
def test_without_memory_a_call_fails_cleanly_and_the_next_works(xp, libraries):
    """The images are so large that what a call borrows is not at hand in an allocator's spare blocks."""
    out_of_memory, size = -9, (8192, 8192)
    arena, spare, refusals = Arena(xp, 4 << 30), Arena(xp, 64 << 20), 0
    for function in FAMILIES:
        if not re.fullmatch(BORROWERS, re.sub(r"_\d.*", "", function.name)):
            continue
        call = exact_call(function, arena, libraries, size)
        run = call.bound(libraries)
        # The threads start, and the kernels load, while there is memory for them.
        assert exact_call(function, spare, libraries, (1024, 1024))(libraries) == 0
        with no_memory_left(xp):
            status = run()
        assert status in (0, out_of_memory), function.name
        refusals += status == out_of_memory
        assert run() == 0, function.name
    assert refusals > 0


@pytest.mark.stress
def test_a_million_calls_leak_nothing(xp, libraries):
    def bytes_in_use():
        if xp is np:
            return np.array([mapped_bytes()])
        xp.cuda.runtime.deviceSynchronize()
        return np.array([mapped_bytes(), -xp.cuda.runtime.memGetInfo()[0]])

    arena = Arena(xp, 16 << 20)

    def call_each(times):
        for function in FAMILIES:
            call = exact_call(function, arena, libraries, (24, 20))
            run = call.bound(libraries)
            for _ in range(times):
                run()

    call_each(100)
    before = bytes_in_use()
    call_each(1_000_000 // len(FAMILIES) + 1)
    assert (bytes_in_use() - before).max() < 1 << 20
