"""Gradients, against finite differences of the forward pass and against PyTorch's own."""

import itertools

import opp
import pytest

torch = pytest.importorskip("torch")

from operator_samples import OPERATORS, assert_same, documented_calls, mapped, nhwc, tensors_of  # noqa: E402
from opp._arguments import leaves  # noqa: E402
from opp._torch_gradients import FORMULAS  # noqa: E402
from torch.nn import functional as F  # noqa: E402

BORDERS = ["constant", "replicate", "wrap", "mirror", "symmetric"]
WARP_FILTERS = ["nearest", "linear", "cubic", "lagrange", "lanczos3", "lanczos4"]
BATCH = (2, 3, 6, 7)
#: A shape, and the view of it that a function gets.
FORMS = {
    "NCHW": (BATCH, lambda x: x),
    "NHWC": ((2, 6, 7, 3), lambda x: x),
    "channels last in memory": ((2, 6, 7, 3), lambda x: x.permute(0, 3, 1, 2)),
    "HW": ((6, 7), lambda x: x),
    "a region": ((3, 9, 9), lambda x: x[:, 1:7, 2:]),
    "a list": ((2, 6, 7, 3), lambda x: [x[0], x[1, 1:], x[:, :5]]),
}


@pytest.fixture(params=["cpu", "cuda"])
def make(request, gpu_library):
    """Makes tensors of float64 that require a gradient: from 0.1 to 1.1, or from given numbers."""
    if request.param == "cuda":
        gpu_library("torch")
    torch.manual_seed(0)

    def make(*shape, near=None, dtype=torch.float64):
        values = torch.rand(shape, dtype=torch.float64)
        values = values + 0.1 if near is None else torch.tensor(near) + values / 20
        return values.to(request.param, dtype).requires_grad_()

    make.device = request.param
    return make


def flat(function):
    return lambda *inputs: tuple(leaves(function(*inputs)))


def check(function, *inputs):
    """The derivative in a random direction shows any wrong element, at a tighter tolerance than gradcheck's."""
    results = flat(function)(*inputs)
    weights = [torch.randn_like(result) for result in results]
    gradients = torch.autograd.grad(results, inputs, weights)
    assert_same(torch.autograd.grad(flat(function)(*inputs), inputs, weights), gradients)
    for k, (tensor, gradient) in enumerate(zip(inputs, gradients, strict=True)):
        direction, step = torch.randn_like(tensor), 1e-7

        def loss_at(shift, k=k, direction=direction):
            moved = [x.detach() + shift * direction if i == k else x.detach() for i, x in enumerate(inputs)]
            return float(sum((a * b).sum() for a, b in zip(flat(function)(*moved), weights, strict=True)))

        expected = (loss_at(step) - loss_at(-step)) / (2 * step)
        assert float((gradient * direction).sum()) == pytest.approx(expected, rel=2e-6, abs=1e-6), f"input {k}"


@pytest.mark.parametrize("filter", [*WARP_FILTERS, "area"])
def test_resize(make, filter):
    sizes = [(3, 4), (17, 21), (4, 19), (7, 6), (1, 1), (70, 2)]
    for (width, height), antialias, centers in itertools.product(
        sizes, [False, True], ["half_pixel", "origin", "corners"]
    ):
        options = {"width": width, "height": height, "filter": filter, "antialias": antialias, "centers": centers}
        for shape in (6, 7), (37, 29), (1, 1):
            check(lambda x, options=options: opp.resize(x, **options), make(*shape))


FILTERS = {
    "pad": lambda x, **k: opp.pad(x, left=9, right=2, top=0 if x.ndim == 1 else 15, value=3, **k),
    "gaussian": lambda x, **k: opp.gaussian_blur(x, 0.8, fill=2, **k),
    "two sigmas": lambda x, **k: opp.gaussian_blur(x, (2.3, 0.4), **k),
    "box": lambda x, **k: opp.box_filter(x, 4, **k),
    "anchored sum": lambda x, **k: opp.window_sum(x, (3, 2), anchor=(2, 0), **k),
    "correlate": lambda x, **k: opp.correlate(x, [[1, 2, 3, 4], [-5, 6, 0, 8]], divisor=3, **k),
    "convolve": lambda x, **k: opp.convolve(x, [[1, 2, 3, 4], [-5, 6, 0, 8]], anchor=(0, 1), **k),
    "separable": lambda x, **k: opp.separable_filter(x, [1, 2, 5], [3, -1], **k),
    "derivative": lambda x, **k: opp.differentiate(x, x=1, size=5, **k),
    "fixed": lambda x, **k: opp.fixed_filter(x, "roberts_up", **k),
    "unsharp": lambda x, **k: opp.unsharp_mask(x, 1, amount=2, **k),
    "a region": lambda x, **k: opp.correlate(x, [[1, 2, 3]], region=(-2, 0, 6, 1 if x.ndim == 1 else 3), **k),
    "pyramid down": lambda x, **k: opp.pyramid_down(x, **k),
    "pyramid up": lambda x, **k: opp.pyramid_up(x, **k),
    "part of a pyramid down": lambda x, **k: opp.pyramid_down(x, region=(1, 0, 5, 1 if x.ndim == 1 else 4), **k),
    "part of a pyramid up": lambda x, **k: opp.pyramid_up(x, region=(1, 0, 5, 1 if x.ndim == 1 else 4), **k),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_in_every_border(make, name):
    for border, shape in itertools.product(BORDERS, [(6, 7), (1, 2), (40, 33), (9,)]):
        check(lambda x, border=border: FILTERS[name](x, border=border), make(*shape))


AFFINE, PERSPECTIVE = [[0.9, 0.3, -0.7], [-0.2, 1.2, 0.4]], [[1.8, 0.6, -1.4], [-0.4, 2.4, 0.8], [0.02, -0.05, 2]]


@pytest.mark.parametrize("filter", WARP_FILTERS)
@pytest.mark.parametrize("border", BORDERS)
def test_warps(make, filter, border):
    options = {"filter": filter, "border": border, "fill": (1, 2, 3)}
    for matrix, inverse in itertools.product([AFFINE, PERSPECTIVE], [False, True]):
        own = options | {"inverse": inverse, "width": 9, "height": 11}
        check(lambda x, m, own=own: opp.warp(x, m, **own), make(*BATCH), make(2, len(matrix), 3, near=matrix))
    check(lambda x, m: opp.remap(x, m * 24 - 9, **options), make(*BATCH), make(2, 5, 4, 2))
    check(lambda x, a: opp.rotate(x, a * 50, **options), make(*BATCH), make())


def convert(x, source, target, **options):
    return opp.convert_color(x, src_format=source, dst_format=target, **options)


#: Functions of images with three channels or none, in any form.
UNARY = {
    **{name: getattr(opp, name) for name in ["square", "squared_magnitude", "sqrt", "cbrt", "exp", "log", "decibels"]},
    **{name: getattr(opp, name) for name in ["arctan", "mirror", "transpose", "copy", "integral", "pyramid_down"]},
    "absolute": lambda x: opp.absolute(opp.subtract(x, 0.6)),
    "cauchy": lambda x: [opp.cauchy(x, 0.7), opp.cauchy(x, 0.7, 1)],
    "shift": lambda x: opp.divide(2, x, shift=3),
    "convert": lambda x: opp.convert(x, dtype="float64", scale=3, offset=1),
    "squares": lambda x: opp.integral(x, squares=True),
    "resize": lambda x: opp.resize(x, width=11, height=9, filter="cubic"),
    "pad": lambda x: opp.pad(x, left=2, bottom=3, border="mirror"),
    "filter": lambda x: opp.correlate(x, [[1, 2], [3, 5]]),
    "warp": lambda x: opp.warp(x, AFFINE),
    "rotate": lambda x: opp.rotate(x, 30, expand=True),
    "statistics": lambda x: opp.measure(x, ["sum", "mean", "sum_of_squares", "norm_l1"]),
    "pooled": lambda x: opp.measure(opp.subtract(x, 0.6), "mean", pool_channels=True, absolute=True),
}


@pytest.mark.parametrize("name", UNARY)
def test_every_form_of_batch(make, name):
    for shape, view in FORMS.values():
        check(lambda x, view=view: UNARY[name](view(x)), make(*shape))


BINARY = {
    **{name: getattr(opp, name) for name in ["add", "subtract", "multiply", "divide", "absolute_difference"]},
    **{name: getattr(opp, name) for name in ["minimum", "maximum"]},
    "multiply_add": lambda x, y: [opp.multiply_add(x, y, 2), opp.multiply_add(x, x, y)],
    "normalize": lambda x, y: opp.normalize(x, y, y),
    "weighted_sum": lambda x, y: opp.weighted_sum(x, 2, y, -3),
}
#: The shape of a second operand, and what the function gets of it.
OPERANDS = {
    "the same shape": (BATCH, lambda y: y),
    "one image": ((3, 6, 7), lambda y: y),
    "one channel": ((2, 1, 6, 7), lambda y: y),
    "a row": ((7,), lambda y: y),
    "a number": ((), lambda y: y),
    "for each channel": ((3,), lambda y: y),
    "a tuple": ((3,), lambda y: (y[0], y[1], y[2])),
    "each": ((2,), opp.each),
    "each for each channel": ((2, 3), opp.each),
    "each of a list": ((2, 3), lambda y: opp.each([y[0], y[1]])),
    "a list": (BATCH, list),
}


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("operand", OPERANDS)
def test_an_operand_is_broadcast(make, name, operand):
    shape, view = OPERANDS[operand]
    check(lambda x, y: BINARY[name](x, view(y)), make(*BATCH), make(*shape))
    check(lambda x, y: BINARY[name](list(x), view(y)), make(*BATCH), make(*shape))


def kept_outside(x, out, matrix):
    return opp.warp(x, matrix, keep_outside=True, out=out * 1)


@opp.fuse
def square_of_entry(sample):
    return sample["x"] * sample["x"]


def mask_of(x):
    return (torch.arange(42, device=x.device) % 3 > 0).reshape(6, 7)


COMPARISONS = ["dot", "distance_l1", "squared_distance", "mean_absolute_error", "mean_squared_error"]
#: A function, and the shapes of its tensors.
OTHERS = {
    "a larger second operand": (opp.multiply, (6, 7), BATCH),
    "channels last": (opp.multiply, (2, 6, 7, 3), (3,)),
    "many channels": (lambda x, y: opp.multiply(x, y, layout="NCHW"), (2, 6, 5, 6), (6,)),
    "weights": (lambda x, a, b: opp.weighted_sum(x, a, x * x, opp.each(b)), BATCH, (3,), (2,)),
    "a scale": (lambda x, a, b: opp.convert(x, dtype="float64", scale=a, offset=opp.each(b)), BATCH, (3,), (2,)),
    "accumulate": (lambda x, a, y: opp.accumulate(x, a, decay=0.3, mask=mask_of(x), out=y * 1), BATCH, BATCH, BATCH),
    "in place": (lambda x, y: opp.add(z := x * 2, y, out=z), BATCH, BATCH),
    "out for a list": (lambda x: opp.resize([x[0], x[1, :, 1:]], out=x.new_empty(2, 3, 5, 9)), BATCH),
    "flips": (lambda x: opp.mirror(x, opp.each([None, "both"])), BATCH),
    "planes": (lambda x: opp.merge_channels(opp.split_channels(x) * 2), (6, 7, 3)),
    "sigmas": (lambda x: opp.gaussian_blur(x, opp.each(x.new_tensor([0.5, 1.7]))), BATCH),
    "kernels": (lambda x: opp.correlate(x, opp.each([[[1, 2, 3]], [[4], [5]]])), BATCH),
    "borders": (lambda x: opp.box_filter(x, opp.each([3, 4]), border=opp.each(["wrap", "mirror"])), BATCH),
    "a stack of grey images": (lambda x: opp.resize(x, width=3, layout="NHW"), (5, 6, 7)),
    "features": (lambda x: opp.resize(opp.rotate(x, 9, layout="NHWC"), width=3, layout="NHWC"), (2, 6, 7, 9)),
    "a signal": (lambda x: opp.running_sum(opp.resize(x, width=20)), (7,)),
    "exclusive sums": (lambda x: opp.running_sum(x, exclusive=True), (3, 7)),
    "one matrix": (lambda x, m: opp.warp(x, m + x.new_tensor(AFFINE)), BATCH, (2, 3)),
    "matrices for a list": (lambda x, m: opp.warp(list(x), opp.each(m / 9 + x.new_tensor(AFFINE))), BATCH, (2, 2, 3)),
    "angles": (lambda x, a: opp.rotate(nhwc(x), opp.each(a * 90), filter="cubic"), BATCH, (2,)),
    "one map": (lambda x, m: opp.remap(x, m * 6), BATCH, (4, 5, 2)),
    "two maps": (lambda x, a, b: opp.remap(x, a * 6, b * 6), BATCH, (2, 4, 5), (2, 4, 5)),
    "maps for a list": (lambda x, m: opp.remap(list(x), list(m * 6)), BATCH, (2, 4, 5, 2)),
    "a compact map": (lambda x: opp.remap(x, *opp.compact_map(x.new_tensor([[[0.3, 4.6], [-0.5, 2]]]))), BATCH),
    "kept outside": (lambda x, out, m: kept_outside(x, out, m / 9 + x.new_tensor(AFFINE)), BATCH, BATCH, (2, 3)),
    "a twist": (opp.twist_color, (2, 6, 7, 3), (2, 3), (2,)),
    "a twist beside alpha": (opp.twist_color, (2, 4, 6, 7), (3, 3), ()),
    "a twist of grey": (opp.twist_color, (6, 7), (3, 1), (3,)),
    "twists": (lambda x, m, b: opp.twist_color(x, opp.each(m), opp.each(b)), BATCH, (2, 3, 3), (2, 3)),
    "comparisons": (lambda x, y: opp.measure(x, COMPARISONS, other=y), BATCH, (3, 6, 7)),
    "a mask": (lambda x, y: opp.measure(x, ["mean", *COMPARISONS], other=y, mask=mask_of(x)), BATCH, BATCH),
    "one statistic of two": (lambda x: opp.measure(x, ["maximum", "mean"])[1], BATCH),
    "one plane of two": (lambda x: convert(x, "rgb", "nv12")[1], BATCH),
    "matrices of colour": (lambda x: convert(x, "rgb", "yuv", matrix=opp.each(["bt601", "bt2020"])), BATCH),
    "frames in a list": (lambda x: convert([x[0], x[1, :, 1:]], "rgb", "i420"), BATCH),
    "nv12 in one array": (lambda x: convert(x, "nv12", "bgr"), (9, 8)),
    "yv12 in one array": (lambda x: convert(x, "yv12", "rgb"), (2, 9, 8)),
    "xyz": (lambda x: convert(convert(x, "bgr", "xyz", transfer="linear"), "xyz", "rgba", transfer="linear"), BATCH),
    "a dictionary": (lambda x: square_of_entry({"x": x}), BATCH),
    "a fused function": (opp.fuse(lambda x, y: (x - opp.gaussian_blur(x, 1)) * y), BATCH, BATCH),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_arguments(make, name):
    function, *shapes = OTHERS[name]
    check(function, *(make(*shape) for shape in shapes))


FORMATS = ["gray", "rgb", "bgra", "yuv", "nv12", "nv21", "i420", "yv12", "i422", "i411", "i444", "yuyv", "uyvy"]


@pytest.mark.parametrize("source", FORMATS)
def test_linear_conversions_of_colour(make, source):
    chroma = [("box", "left"), ("point", "left"), ("linear", "left"), ("linear", "center"), ("linear", "top_left")]
    for k, (target, (kind, siting)) in enumerate(itertools.product(FORMATS, chroma)):
        width = 10 if {source, target} & {"yuyv", "uyvy"} else 11
        frame = convert(make(*[(7, width, 3), (5, 3, 7, width), (5, 6, width, 3)][k % 3]).detach(), "rgb", source)
        layout = {"layout": "NHW"} if source == "gray" and frame.ndim == 3 else {}
        options = {"chroma_filter": kind, "chroma_siting": siting, "range": ["limited", "full"][k % 2], **layout}

        def function(*planes, target=target, options=options):
            return convert(planes if len(planes) > 1 else planes[0], source, target, **options)

        check(function, *(plane.requires_grad_() for plane in leaves(frame)))


@pytest.mark.parametrize("window", ["gaussian", "uniform"])
def test_ssim(make, window):
    def similarity(x, y):
        return opp.ssim(x, y, peak=1.5, window=window)

    for shapes in [(2, 3, 12, 13)] * 2, [(2, 12, 13, 3), (12, 13, 1)], [(11, 11)] * 2, [(45, 150)] * 2:
        x, y = (make(*shape) for shape in shapes)
        check(similarity, x, y)
        check(lambda x, y=y: similarity(x, y.detach()), x)
        check(lambda y, x=x: similarity(x.detach(), y), y)
    check(lambda x, y: similarity([x[0], x[1, :, 1:]], [y[0], y[1, :, 1:]]), make(2, 3, 13, 12), make(2, 3, 13, 12))
    check(lambda x, y: opp.ssim(x, x + y / 3, peak=1, window=window, multiscale=True), make(163, 170), make(163, 170))


def test_gradcheck_passes(make):
    for function, *inputs in [
        (lambda x: opp.resize(x, width=3, height=9, filter="lanczos3"), make(4, 5)),
        (lambda x, m: opp.warp(x, m, filter="cubic", border="mirror"), make(4, 5), make(3, 3, near=PERSPECTIVE)),
        (lambda x, m: opp.remap(x, m * 4), make(4, 5), make(2, 3, 2)),
        (lambda x, y: opp.measure(opp.divide(opp.gaussian_blur(x, 1), y), "mean"), make(4, 5), make(5)),
        (lambda x, y: opp.ssim(x, y, peak=1), make(11, 12), make(11, 12)),
    ]:
        assert torch.autograd.gradcheck(function, inputs)


def grid_for(pixels, x):
    return pixels * 2 / (pixels.new_tensor([x.shape[3], x.shape[2]]) - 1) - 1


#: OPP's function, and one of PyTorch's that is to compute the same in float64. The second tensor is a map.
LIKE_PYTORCH = {
    "shrink": (
        lambda x, m: opp.resize(x, width=41, height=30),
        lambda x, m: F.interpolate(x, (30, 41), mode="bilinear", antialias=True),
    ),
    "enlarge": (
        lambda x, m: opp.resize(x, width=333, height=150, filter="cubic", cubic=(0, 0.75)),
        lambda x, m: F.interpolate(x, (150, 333), mode="bicubic"),
    ),
    "remap": (lambda x, m: opp.remap(x, m), lambda x, m: F.grid_sample(x, grid_for(m, x), align_corners=True)),
    "cubic remap": (
        lambda x, m: opp.remap(x, m, filter="cubic", cubic=(0, 0.75)),
        lambda x, m: F.grid_sample(x, grid_for(m, x), "bicubic", align_corners=True),
    ),
    "pad": (lambda x, m: opp.pad(x, left=9, top=4, border="mirror"), lambda x, m: F.pad(x, (9, 0, 4, 0), "reflect")),
    "ssim": (lambda x, m: opp.ssim(x, x.flip(0) * x, peak=1),) * 2,
    "ssim of a plateau": (
        lambda x, m: opp.ssim(y := x + 64 * (x.cumsum(3) * 0 + torch.arange(140).to(x) > 50), y + x * x, peak=1),
    )
    * 2,
    "lanczos": (lambda x, m: opp.remap(x, m, filter="lanczos3", border="wrap"),) * 2,
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, torch.float32) for name in LIKE_PYTORCH] + [(name, torch.bfloat16) for name in ("shrink", "remap", "ssim")],
)
def test_short_floats_agree_with_doubles_and_repeat_their_bits(make, name, dtype):
    x = make(3, 3, 70, 140, dtype=dtype)
    positions = (make(3, 50, 60, 2, dtype=torch.float32).detach() * 100 - 20).floor().add(0.3).requires_grad_()
    ours, theirs = LIKE_PYTORCH[name]
    result = ours(x, positions)
    weights = torch.randn_like(result)
    gradients = torch.autograd.grad(result, (x, positions), weights, retain_graph=True, materialize_grads=True)
    assert_same(torch.autograd.grad(result, (x, positions), weights, materialize_grads=True), gradients)
    doubles = [tensor.detach().double().requires_grad_() for tensor in (x, positions)]
    expected = torch.autograd.grad(theirs(*doubles), doubles, weights.double(), materialize_grads=True)
    tolerance = 2e-4 if dtype == torch.float32 else 2e-2
    for gradient, reference in zip(gradients, expected, strict=True):
        assert (gradient - reference).norm() <= tolerance * reference.norm()


@pytest.mark.parametrize("scale", [1e-38, 1e30, 0, float("inf"), float("nan")])
def test_a_warps_gradient_has_any_magnitude(make, scale):
    """A gradient that is not finite must stay so, or a GradScaler would not notice it; but only in its own image."""
    x = make(*BATCH, dtype=torch.float32)
    result = opp.warp(x, AFFINE)
    (unscaled,) = torch.autograd.grad(result, x, torch.ones_like(x), retain_graph=True)
    (gradient,) = torch.autograd.grad(result, x, x.new_tensor([scale, 1]).reshape(2, 1, 1, 1).expand(BATCH))
    assert_same(gradient[1], unscaled[1])
    if scale < float("inf"):
        torch.testing.assert_close(gradient[0], unscaled[0] * scale, rtol=1e-5, atol=scale * 1e-6)
    else:
        assert gradient[0].isnan().all()


def test_a_large_batch_is_its_images_alone(make):
    """On a GPU, the sums of a warp are taken for some images at a time."""
    count = 35 if make.device == "cuda" else 7
    x, angles = make(count, 3, 500, 600, dtype=torch.float32), make(count)
    weights = torch.randn_like(x)
    (gradient,) = torch.autograd.grad(opp.rotate(x, opp.each(angles.detach() * 50)), x, weights)
    last = x[-1].detach().requires_grad_()
    assert_same(
        gradient[-1], torch.autograd.grad(opp.rotate(last, float(angles.detach()[-1] * 50)), last, weights[-1])[0]
    )


@pytest.mark.parametrize("filter", ["nearest", "linear", "cubic", "lanczos3"])
@pytest.mark.parametrize("border", ["constant", "replicate", "wrap"])
def test_a_warps_gradient_has_the_cpus_bits_however_its_windows_spread(make, filter, border):
    """A GPU sums a tile's terms in shared memory if its windows lie close together, and one by one if not."""
    x = make(4, 6, 90, 110, dtype=torch.float32)
    grid = torch.stack(torch.meshgrid(torch.arange(75.0), torch.arange(70.0), indexing="xy"), -1)
    turned = grid @ torch.tensor([[0.8, 0.6], [-0.6, 0.8]])
    positions = torch.stack([turned, grid * 3.3 - 20, grid / 40, torch.rand(70, 75, 2) * 120]) + 0.3
    # Their magnitudes add up exactly, so both devices choose one unit.
    weights = torch.randint(-999, 999, (4, 6, 70, 75)) / 64

    def gradient(x):
        result = opp.remap(x, positions.to(x.device), filter=filter, border=border, layout="NCHW")
        (of_x,) = torch.autograd.grad(result, x, weights.to(x.device))
        # The transpose moves the warp to the other side of a dot product.
        products = float((result.detach().cpu().double() * weights).sum()), float((of_x.double() * x.detach()).sum())
        assert products[0] == pytest.approx(products[1], abs=0.01)
        return of_x.cpu()

    assert_same(gradient(x), gradient(x.detach().cpu().requires_grad_()))


def test_a_call_keeps_its_arguments_for_every_backward_pass(make):
    x, matrix, listed = torch.nn.Parameter(make(*BATCH)), make(2, 3, near=AFFINE), [row[:] for row in AFFINE]
    results = [opp.warp(x, matrix, fill=(1, 2, 3)), opp.warp(x, listed)]
    weights = [torch.randn_like(result) for result in results]
    first = torch.autograd.grad(results, (x, matrix), weights, retain_graph=True)
    listed[0][0] = 5
    assert_same(torch.autograd.grad(results, (x, matrix), weights, retain_graph=True), first)
    assert_same(torch.autograd.grad(results, (x, matrix), weights, create_graph=True), first)


@pytest.mark.parametrize("name", OPERATORS)
def test_a_function_has_a_gradient_or_names_itself(make, name):
    """Each argument of its example in turn is made floats that require a gradient, if the function takes those."""
    call = documented_calls(name, make.device)[0]
    floats = mapped(call, lambda x: x.float() if isinstance(x, torch.Tensor) else x)
    for tensor in tensors_of(floats):
        tracked = tensor.clone().requires_grad_()
        arguments, keywords = mapped(floats, lambda x, a=tensor, b=tracked: b * 1 if x is a else x)
        try:
            results = leaves(getattr(opp, name)(*arguments, **keywords))
        except (TypeError, ValueError):
            continue
        for result in [leaf for leaf in results if isinstance(leaf, torch.Tensor) and leaf.is_floating_point()][:1]:
            try:
                (gradient,) = torch.autograd.grad(result.sum(), tracked)
            except NotImplementedError as error:
                assert str(error).startswith(f"{name}: OPP computes no gradient")
            else:
                assert name in FORMULAS
                assert gradient.shape == tracked.shape


REFUSED = {
    "median_filter: .* of this function": lambda x: opp.median_filter(x, 3),
    "correlate: .* with respect to kernel": lambda x: opp.correlate(x, x[0, 0, :3, :3]),
    "gaussian_blur: .* with respect to sigma": lambda x: opp.gaussian_blur(x.detach(), opp.each(x[:, 0, 0, 0])),
    "unsharp_mask: .* with a threshold": lambda x: opp.unsharp_mask(x, 1, threshold=0.1),
    "measure: .* 'maximum'": lambda x: opp.measure(x, "maximum"),
    "convert_color: .* from rgb to lab": lambda x: convert(x, "rgb", "lab"),
    "multiply: .* complex": lambda x: opp.multiply(x * 1j, 2).real,
    "resize: .* gradient of a gradient": lambda x: torch.autograd.grad(
        opp.resize(x, width=3).square().sum(), x, create_graph=True
    )[0],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_missing_gradient_raises_only_on_backward(make, message):
    loss = REFUSED[message](make(*BATCH)).sum()
    with pytest.raises(NotImplementedError, match=message):
        loss.backward()


def test_the_transforms_of_torch_func_are_refused_by_name(make):
    with pytest.raises(NotImplementedError, match=r"resize: .* torch\.func"):
        torch.func.grad(lambda x: opp.resize(x, width=3).sum())(make(*BATCH))


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (lambda image, mapped: opp.resize(mapped, width=3), (2, 8, 8)),
        (lambda image, mapped: opp.multiply(image, mapped), (2,)),
        (lambda image, mapped: opp.multiply(image[None, None], opp.each(mapped)), (2, 1)),
        (lambda image, mapped: opp.gaussian_blur(image, sigma=mapped), (2,)),
        (lambda image, mapped: opp.correlate(image, mapped), (2, 3, 3)),
        (lambda image, mapped: opp.warp(image, mapped), (2, 2, 3)),
    ],
)
def test_vmap_is_refused_with_the_remedy(call, shape, device):
    image = torch.rand(8, 8, device=device)
    with pytest.raises(NotImplementedError, match=r"^\w+: .* torch\.vmap .* pass the whole batch"):
        torch.vmap(call, in_dims=(None, 0))(image, torch.rand(shape, device=device))


def test_vmap_is_refused_by_a_pipeline_and_ignored_by_a_call_that_it_does_not_reach():
    image, fused = torch.rand(8, 8), opp.fuse(lambda x: x * 2 + 1)
    fused(image)
    with pytest.raises(NotImplementedError, match=r"torch\.vmap"):
        torch.vmap(fused)(torch.rand(2, 8, 8))
    assert_same(torch.vmap(lambda gain: gain * opp.sqrt(image))(torch.ones(2))[1], opp.sqrt(image))
    with pytest.raises(ValueError, match="filter is 'none'"):
        torch.vmap(lambda gain: gain * opp.resize(image, width=3, filter="none"))(torch.ones(2))


def test_a_compiled_function_without_a_gradient_raises_only_on_backward(make):
    torch.compiler.reset()
    loss = torch.compile(lambda x: opp.erode(x, 3).sum(), backend="aot_eager", fullgraph=True)(make(*BATCH))
    with pytest.raises(NotImplementedError, match="erode: OPP computes no gradient"):
        loss.backward()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.stress] * (k % 6 > 0)) for k, name in enumerate(OTHERS)]
)
def test_a_compiled_gradient_has_the_same_bits(make, name):
    torch.compiler.reset()
    function, *shapes = OTHERS[name]
    inputs = [make(*shape) for shape in shapes]
    compiled = torch.compile(lambda *x: function(*x), backend="aot_eager", fullgraph=True, dynamic=True)
    results = flat(function)(*inputs)
    weights = [torch.randn_like(result) for result in results]
    assert_same(
        torch.autograd.grad(flat(compiled)(*inputs), inputs, weights), torch.autograd.grad(results, inputs, weights)
    )


def test_opcheck_passes_with_gradients(make):
    text = "warp(src=tensor, matrix=tensor, width=int, cubic=(float, float))"
    tensors = [nhwc(make(*BATCH)).detach().requires_grad_(), make(2, 3, near=AFFINE)]
    torch.library.opcheck(torch.ops.opp.warp, (tensors, [9], [0.0, 0.5], text))


def test_only_the_values_that_a_gradient_needs_must_stay(make):
    x, y = make(*BATCH) * 1, make(*BATCH) * 1
    linear, product = opp.add(opp.resize(x, width=7), y), opp.multiply(x, y)
    linear.relu_()
    x.zero_()
    linear.sum().backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_an_empty_batch_has_an_empty_gradient(make):
    x = make(0, 3, 6, 7)
    assert torch.autograd.grad(opp.resize(x, width=3).sum(), x)[0].shape == x.shape
