"""Constants keep their exact value, and those on a GPU are read there."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_array_equal

BIG = 2**53 + 1  # The least integer that a double does not hold.


def test_a_constant_keeps_every_bit_of_a_64_bit_integer(back_end):
    def result(function, values, *arguments, dtype="int64", **options):
        return function(back_end.array(np.array(values, dtype)), *arguments, **options).tolist()

    row = [[BIG - 1, BIG, BIG + 1]]
    assert result(opp.pad, [[1]], left=1, value=BIG) == [[BIG, 1]]
    assert result(opp.pad, [[1]], left=1, value=np.uint64(2**64 - 3), dtype="uint64") == [[2**64 - 3, 1]]
    assert result(opp.threshold, row, above=BIG) == [[BIG - 1, BIG, BIG]]
    assert result(opp.threshold, row, below=np.int64(BIG), below_value=-BIG) == [[-BIG, BIG, BIG + 1]]
    for constants in (BIG, BIG + 2), np.int64([BIG, BIG + 2]), back_end.array(np.int64([BIG, BIG + 2])):
        assert result(opp.add, [[[0, 1]]], constants, layout="HWC") == [[[BIG, BIG + 3]]]
        assert result(opp.bitwise_or, [[[0]], [[4]]], constants, layout="CHW") == [[[BIG]], [[BIG + 6]]]
    assert result(opp.in_range, row, BIG, BIG) == [[0, 255, 0]]
    assert result(opp.shuffle_channels, [[[1]]], [0, None], fill=BIG, layout="HWC") == [[[1, BIG]]]
    assert result(opp.flood_fill, row, (0, 0), BIG + 4) == [[BIG + 4, BIG, BIG + 1]]
    assert result(opp.distance_transform, row, low=BIG, high=BIG) == [[1, 0, 1]]
    assert result(opp.measure, row, "count_in_range", low=BIG, high=BIG) == 1


#: Each takes an image of bytes, a float64 for each channel, and an integer.
CALLS = {
    "normalize": lambda image, means, whole: opp.normalize(image, means, whole),
    "subtract": lambda image, means, whole: opp.subtract(image, means[0]),
    "one array each": lambda image, means, whole: opp.multiply(image, (means[2], means[1], means[0]), shift=7),
    "planes": lambda image, means, whole: opp.minimum(opp.split_channels(image), means, layout="CHW"),
    "threshold": lambda image, means, whole: opp.threshold(image, above=means, above_value=whole),
    "compare": lambda image, means, whole: opp.compare(image, ">", means[1]),
    "in_range": lambda image, means, whole: opp.in_range(image, whole, means),
    "bitwise_and": lambda image, means, whole: opp.bitwise_and(image, whole),
    "fill": lambda image, means, whole: opp.fill(opp.copy(image), means, mask=opp.compare(image[..., 0], "<", 99)),
    "convolve": lambda image, means, whole: opp.convolve(image, means.reshape(1, 3), divisor=400),
    "separable_filter": lambda image, means, whole: opp.separable_filter(image, means / 400, means / 400),
    "dilate": lambda image, means, whole: opp.dilate(image, (means > 0).reshape(3, 1)),
}


@pytest.mark.parametrize("name", CALLS)
def test_operands_on_the_gpu_are_read_when_a_graph_runs(gpu_library, rng, name):
    torch = gpu_library("torch").module
    values = rng.integers(0, 256, (33, 47, 3), np.uint8), np.float64([100.1, 127.5, 180.9]), np.array(60)
    arrays = [torch.ones_like(torch.from_numpy(value), device="cuda") for value in values]
    graph = torch.cuda.CUDAGraph()
    # A capture fails if the host waits.
    with torch.cuda.graph(graph):
        result = CALLS[name](*arrays)
    for array, value in zip(arrays, values, strict=True):
        array.copy_(torch.from_numpy(value))
    graph.replay()
    assert_array_equal(result.cpu().numpy(), CALLS[name](*values), strict=True)


@pytest.mark.parametrize("name", CALLS)
def test_operands_of_every_library_give_the_same(library, rng, name):
    if (name, library.name) == ("fill", "jax"):
        pytest.skip("JAX's arrays cannot be written")
    values = rng.integers(0, 256, (33, 47, 3), np.uint8), np.float32([100, 125, 187.5]), np.array(60, np.int32)
    result = CALLS[name](*map(library.array, values))
    assert_array_equal(library.numpy(result), CALLS[name](*values), strict=True)
