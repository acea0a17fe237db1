"""Streams, the GIL and forks."""

import multiprocessing
import sys
import threading

import numpy as np
import opp
import pytest
from numpy.testing import assert_array_equal


def test_work_is_ordered_on_pytorchs_current_stream(gpu_library):
    torch = gpu_library("torch").module
    image = torch.zeros((500, 600, 3), dtype=torch.uint8, device="cuda")
    opp.resize(image, width=50)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(300_000_000)
        image.fill_(7)
        small = opp.resize(image, width=50)
        assert not stream.query(), "the call waited for the GPU"
        assert (small == 7).all()


def test_work_is_ordered_on_cupys_current_stream(gpu_library):
    cupy = gpu_library("cupy").module
    slow_fill = cupy.ElementwiseKernel(
        "", "uint8 level", "long long start = clock64(); while (clock64() - start < 300000000); level = 7"
    )
    image = cupy.zeros((50, 60, 3), cupy.uint8)
    opp.resize(image, width=20)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        slow_fill(image)
        small = opp.resize(image, width=20)
        assert not stream.done, "the call waited for the GPU"
        assert (small == 7).all()


def test_a_pending_jax_array_is_waited_for(gpu_library):
    jnp = gpu_library("jax").module.numpy
    ones = jnp.ones((4096, 4096))
    pending = ones
    for _ in range(20):
        pending = pending @ ones / 4096
    assert (opp.resize(pending, width=64, filter="nearest") == 1).all()


def test_a_call_is_captured_in_a_pytorch_graph(gpu_library):
    torch = gpu_library("torch").module
    frame = torch.zeros((90, 120, 3), dtype=torch.uint8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tensor = opp.preprocess(frame, width=32, height=24, scale=1, antialias=True)
    frame.fill_(9)
    graph.replay()
    assert (tensor == 9).all()


def test_only_copy_crosses_devices(gpu_library, rng):
    cupy = gpu_library("cupy").module
    image = rng.integers(0, 256, (40, 50, 3), np.uint8)
    on_gpu = cupy.empty(image.shape, np.uint8)
    opp.copy(image[::-1], out=on_gpu)
    assert_array_equal(opp.copy(on_gpu[::-1], out=np.empty_like(image)), image)
    with pytest.raises(ValueError, match="on cpu and out on cuda:0"):
        opp.add(image, 1, out=on_gpu)


def test_the_gil_is_released():
    image = np.zeros((3000, 3000), np.float64)
    calling = threading.Event()
    finished = []

    def work():
        calling.set()
        opp.resize(image, width=2000, filter="lanczos4")
        finished.append(True)

    # With so long an interval, this thread gets the GIL back only if the call lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        calling.wait()
        during_the_call = not finished
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert during_the_call


def thumbnail(seed):
    image = np.random.default_rng(seed).integers(0, 256, (900, 1200, 3), np.uint8)
    return opp.resize(image, width=300, antialias=True)


# JAX warns of any fork once it has been imported.
forks = pytest.mark.filterwarnings("ignore:.*fork")


@forks
def test_forked_workers_after_the_parent_has_used_its_threads():
    expected = [thumbnail(seed) for seed in range(4)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(thumbnail, range(4)).get(60), expected)


@forks
def test_a_forked_dataloader():
    data = pytest.importorskip("torch.utils.data")
    expected = [thumbnail(seed) for seed in range(4)]
    options = {"batch_size": None, "num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
    assert_array_equal(list(data.DataLoader(range(4), collate_fn=thumbnail, **options)), expected)
