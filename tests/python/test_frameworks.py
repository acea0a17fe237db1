"""What an array holds besides its values, and what its library does to a result: masks, gradients and 64 bits."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def adding(shape=(6, 6)):
    pipeline = opp.Pipeline()
    pipeline.stage(opp.add, pipeline.input(shape, "float32"), pipeline.constant("value", 1))
    return pipeline


def summing():
    pipeline = opp.Pipeline()
    pipeline.stage(opp.measure, pipeline.input((6, 6), "float32"), "sum", dtype="float32")
    return pipeline


# Each gets a plain image, and a function that makes the argument under test from numbers.
ONES = np.ones((6, 6))
ARGUMENTS = {
    "source": lambda image, make: opp.gaussian_blur(make(ONES), 1),
    "source of a statistic": lambda image, make: opp.measure(make(ONES), "mean"),
    "copied source": lambda image, make: opp.copy(make(ONES).T),
    "list": lambda image, make: opp.resize([image, make(ONES)], width=3),
    "plane": lambda image, make: opp.convert_color((image, image, make(ONES)), src_format="i444", dst_format="rgb"),
    "operand": lambda image, make: opp.add(image, make(ONES)),
    "number": lambda image, make: opp.multiply(image, make(2)),
    "numbers in a tuple": lambda image, make: opp.multiply(image, (make(2),)),
    "other": lambda image, make: opp.measure(image, "dot", other=make(ONES)),
    "out": lambda image, make: opp.add(image, 1, out=make(ONES)),
    "map": lambda image, make: opp.remap(image, image, make(ONES)),
    "kernel": lambda image, make: opp.correlate(image, make(np.ones((3, 3)))),
    "taps": lambda image, make: opp.separable_filter(image, make([1, 1, 1]), [1]),
    "element": lambda image, make: opp.erode(image, make(np.ones((3, 3)))),
    "matrix": lambda image, make: opp.warp(image, make(np.eye(3))),
    "edges": lambda image, make: opp.histogram(image, make([0, 1, 2])),
    "curve": lambda image, make: opp.apply_curves(image, [0, 1], make([0, 1])),
    "fill": lambda image, make: opp.pad(image, top=1, value=make([1])),
    "option": lambda image, make: opp.rotate(image, make(30)),
    "input of a pipeline": lambda image, make: adding()(make(ONES)),
    "constant of a pipeline": lambda image, make: adding()(image, value=make([1])),
    "out of a pipeline": lambda image, make: adding()(image, out=make(ONES)),
    "statistic of a pipeline": lambda image, make: summing()(image, out=make(0)),
}


def masked(values, hides=True):
    array = np.ma.array(values, np.float32, mask=False)
    array.mask.flat[0] = hides
    return array


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_masked_array_is_refused_if_it_hides_anything(name):
    with pytest.raises(TypeError, match="is a masked array"):
        ARGUMENTS[name](np.float32(ONES), masked)
    ARGUMENTS[name](np.float32(ONES), lambda values: masked(values, False))


def test_a_masked_mask_and_a_masked_row_are_refused():
    with pytest.raises(TypeError, match="mask is a masked array"):
        opp.measure(ONES, "sum", mask=masked(ONES) > 0)
    with pytest.raises(TypeError, match="is a masked array"):
        opp.correlate(ONES, [masked([1, 2, 3])])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch, gpu_library):
    if request.param == "cuda":
        gpu_library("torch")
    return request.param


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_gradient_of_no_argument_is_lost(torch, device, name):
    def make(values):
        return torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)

    image = torch.ones(6, 6, device=device)
    if "pipeline" in name:
        with pytest.raises(ValueError, match=r"requires a gradient.*\.detach\(\)"):
            ARGUMENTS[name](image, make)
    elif name == "out":
        with pytest.raises(RuntimeError, match="a leaf Variable that requires grad"):
            ARGUMENTS[name](image, make)
    else:
        result = ARGUMENTS[name](image, make)
        assert all(part.requires_grad == part.is_floating_point() for part in (result if name == "list" else [result]))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            ARGUMENTS[name](image, make)


def test_a_result_under_no_grad_is_right_and_in_no_graph(torch, device):
    weights = torch.ones(1, 2, device=device, requires_grad=True)
    with torch.no_grad():
        result = opp.add(weights, 1)
        opp.multiply(weights, 3, out=weights)
    assert (result.tolist(), result.requires_grad, weights.tolist()) == ([[2, 2]], False, [[3, 3]])


WRITES = {
    "in place": lambda x: opp.add(x, 5, out=x),
    "a region": lambda x: opp.fill(x[1:3], 5),
    "a view with gaps": lambda x: opp.fill(x[:, ::2], 5),
    "a detached tensor": lambda x: opp.fill(x.detach(), 5),
    "a filter": lambda x: opp.box_filter(x + 1, 3, out=x),
    "accumulate": lambda x: opp.accumulate(x + 1, out=x),
    "a list": lambda x: opp.resize([x + 1, x + 1], out=[x, x + 1]),
    "a plane": lambda x: opp.convert_color(
        x.new_ones(6, 6, 3), src_format="rgb", dst_format="i444", out=(x + 1, x, x + 1)
    ),
    "a pipeline": lambda x: adding()(x, out=x),
    "a pipeline's statistic": lambda x: summing()(x + 1, out=x[0, 0]),
}


@pytest.mark.parametrize("name", WRITES)
def test_autograd_notices_a_write(torch, device, name):
    weights, image = torch.ones(6, 6, device=device, requires_grad=True), torch.full((6, 6), 2.0, device=device)
    loss = (weights * image).sum()
    WRITES[name](image)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_neither_reading_nor_a_refused_call_counts_as_a_write(torch, device):
    weights, image = torch.ones(6, 6, device=device, requires_grad=True), torch.full((6, 6), 2.0, device=device)
    loss = (weights * image).sum()
    opp.add(image, image)
    with pytest.raises(ValueError, match="sigma"):
        opp.gaussian_blur(image + 1, -1, out=image)
    loss.backward()
    assert (weights.grad == 2).all()


@pytest.mark.parametrize("name", WRITES)
def test_an_inference_tensor_is_written(torch, device, name):
    with torch.inference_mode():
        inside, outside = torch.zeros(2, 6, 6, device=device)
        WRITES[name](inside)
    WRITES[name](outside)
    assert inside.any()
    assert torch.equal(inside, outside)


@pytest.mark.filterwarnings("ignore")
def test_a_tensor_whose_memory_does_not_tell_all_is_refused(torch):
    numbers, plain = torch.ones(4, dtype=torch.complex64), torch.ones(4)
    with pytest.raises(ValueError, match="src is a lazy conjugate"):
        opp.add(numbers.conj(), 1)
    with pytest.raises(ValueError, match="out is a lazy conjugate or negation"):
        opp.add(plain, 1, out=numbers.conj().imag)
    with pytest.raises(TypeError, match="src is a masked tensor"):
        opp.add(torch.masked.masked_tensor(plain, plain > 1), 1)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="forward-mode"):
        opp.add(torch.autograd.forward_ad.make_dual(plain, plain), 1)


@pytest.fixture(params=["jax", "jax-cuda"])
def in_jax(request, gpu_library):
    jax = pytest.importorskip("jax")
    if request.param == "jax-cuda":
        return gpu_library("jax").array
    return lambda values: jax.device_put(values, jax.devices("cpu")[0])


def test_jax_gets_the_64_bit_results_that_fit_in_32(in_jax, rng):
    image = rng.integers(0, 256, (300, 200, 3), np.uint8)
    assert_array_equal(opp.measure(in_jax(image), "sum"), image.sum((0, 1), np.int32), strict=True)
    assert_allclose(opp.measure(in_jax(image), "mean"), image.mean((0, 1)), rtol=1e-6)
    assert_array_equal(opp.histogram(in_jax(image[..., 0])), np.bincount(image[..., 0].ravel()))
    assert int(opp.label(in_jax(np.uint8([[1, 0, 1]])))[1]) == 2
    assert np.isnan(opp.measure(in_jax(np.float32([1, np.nan])), "sum"))


def sum_by_a_pipeline(image):
    pipeline = opp.Pipeline()
    pipeline.stage(opp.measure, pipeline.input(image.shape, image.dtype), "sum")
    return pipeline(image)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda image: opp.measure(image, "sum"), 65535 * 256 * 256),
        (sum_by_a_pipeline, 65535 * 256 * 256),
        (lambda image: opp.integral(image)[-1, -1], 65535 * 256 * 256),
        (lambda image: opp.running_sum(image.ravel())[-1], 65535 * 256 * 256),
        (lambda image: opp.multiply(image, 2**20, dtype="uint64")[0, 0], 65535 << 20),
        (lambda image: opp.convert(image, scale=2.0**200, dtype="float64")[0, 0], 65535 << 200),
    ],
)
def test_jax_needs_x64_for_a_result_that_does_not(in_jax, call, expected):
    image = in_jax(np.full((256, 256), 65535, np.uint16))
    with pytest.raises(ValueError, match="jax_enable_x64"):
        call(image)
    with pytest.importorskip("jax").enable_x64(True):
        assert int(call(image)) == expected
