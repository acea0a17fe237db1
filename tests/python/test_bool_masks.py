"""Arrays of bool, which every comparison gives, in the functions that count or combine them."""

import operator
import pickle

import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(3)
A, B = RANDOM.random((2, 11, 37)) > 0.5
GRAY = RANDOM.integers(0, 256, A.shape, np.uint8)
FLOATS = RANDOM.random((*A.shape, 3), np.float32)
LABELS = RANDOM.integers(0, 5, A.shape, np.int32)

#: Calls of a mask, a second mask and images, each with what NumPy makes of it.
CALLS = {
    "and": (lambda a, b, *_: opp.bitwise_and(a, b), A & B),
    "or": (lambda a, b, *_: opp.bitwise_or(a, b), A | B),
    "xor": (lambda a, b, *_: opp.bitwise_xor(a, b), A ^ B),
    "not": (lambda a, *_: opp.bitwise_not(a), ~A),
    "xor True": (lambda a, *_: opp.bitwise_xor(a, True), ~A),
    "or 2": (lambda a, *_: opp.bitwise_or(a, 2), A | np.uint8(2)),
    "or bytes": (lambda a, b, gray, _: opp.bitwise_or(a, gray), A | GRAY),
    "to floats": (lambda a, *_: opp.convert(a, dtype="float32"), A.astype("float32")),
    "to white": (lambda a, *_: opp.convert(a, dtype="uint8", scale=255), A * np.uint8(255)),
    "from bytes": (lambda a, b, gray, _: opp.convert(opp.compare(gray, ">", 99), dtype=bool), GRAY > 99),
    "from floats": (lambda a, b, _, x: opp.convert(opp.minimum(opp.subtract(x, 0.5), 0), dtype="bool"), FLOATS < 0.5),
    "image * mask": (lambda a, b, gray, _: opp.multiply(gray, a), GRAY * A),
    "mask * image": (lambda a, b, gray, _: opp.multiply(a, gray), GRAY * A),
    "mask * mask": (lambda a, b, *_: opp.multiply(a, b), A * B),
    "mask + mask": (lambda a, b, *_: opp.add(a, b), A + B),
    "mask - mask": (lambda a, b, *_: opp.subtract(a, b), A & ~B),
    "votes": (lambda a, b, *_: opp.add(a, b, dtype="uint8"), A + B.astype("uint8")),
    "minimum": (lambda a, b, *_: opp.minimum(a, b), A & B),
    "mask * int": (lambda a, *_: opp.multiply(a, -1000), A * -1000),
    "mask * float": (lambda a, *_: opp.multiply(0.5, a), A * np.float32(0.5)),
    "mask / int": (lambda a, *_: opp.divide(a, 4), A / np.float32(4)),
    "signs": (lambda a, *_: opp.multiply_add(a, 2, -1), A * np.float32(2) - 1),
    "compare": (lambda a, b, *_: opp.compare(a, ">", b), (A > B) * np.uint8(255)),
    "count": (lambda a, *_: opp.measure(a, "sum"), A.sum()),
    "overlap": (lambda a, b, *_: opp.measure(a, "dot", other=b), np.float64((A & B).sum())),
    "neighbours": (lambda a, *_: opp.window_sum(a, (1, 1)), A.astype("int32")),
    "eroded": (lambda a, *_: opp.bitwise_not(opp.erode(a, 1, dtype=bool)), ~A),
}
WHOLE_CALLS = {
    "integral": (lambda a, *_: opp.integral(a), np.pad(A.cumsum(0).cumsum(1), (1, 0))),
    "running sum": (lambda a, *_: opp.running_sum(a), A.cumsum(1)),
    "histogram": (lambda a, *_: opp.histogram(a, 2), np.bincount(A.ravel())),
    "one for all channels": (lambda a, b, _, x: opp.multiply(x, a[..., None]), FLOATS * A[..., None]),
}


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("name", CALLS | WHOLE_CALLS)
def test_a_call_gives_what_numpy_does(mutable_library, name):
    call, expected = (CALLS | WHOLE_CALLS)[name]
    assert_same(mutable_library.numpy(call(*map(mutable_library.array, (A, B, GRAY, FLOATS)))), expected)


def test_fused_calls_give_the_same(back_end):
    fused = opp.fuse(lambda *arrays: [call(*arrays) for call, _ in CALLS.values()])
    for _ in range(2):
        results = fused(*map(back_end.array, (A, B, GRAY, FLOATS)))
        for result, (_, expected) in zip(results, CALLS.values(), strict=True):
            assert_same(back_end.numpy(result), expected)


@pytest.mark.parametrize(
    "body",
    [
        lambda a, b, gray: (a & ~b) | (gray > 200),
        lambda a, b, gray: gray * (a ^ b),
        lambda a, b, gray: (a * b) + (gray < 9),
        lambda a, b, gray: (gray > 99) * 2 - 1,
        lambda a, b, gray: (a & True) * 1000,
        lambda a, b, gray: -1 * (a * True) + 3 * b,
    ],
)
def test_fused_operators_mean_what_they_do_in_numpy(back_end, body):
    fused, arrays = opp.fuse(body), [back_end.array(x) for x in (A, B, GRAY)]
    expected = body(A, B, GRAY)
    for _ in range(2):
        assert_same(back_end.numpy(fused(*arrays)), np.int32(expected) if expected.dtype == np.int64 else expected)
    assert all(fused.explain(*arrays, target=target).startswith("1 pass") for target in ("cpu", "sm_90"))


def test_a_comparison_of_statistics_is_a_mask_for_each_image(back_end):
    batch = np.stack([GRAY, GRAY // 9])
    fused = opp.fuse(lambda x: ~((x > 9) & ~(opp.measure(x, "mean") < 50)), layout="NHW")
    for _ in range(2):
        assert_same(back_end.numpy(fused(back_end.array(batch))), ~((batch > 9) & [[[True]], [[False]]]))


def test_a_pipeline_takes_and_gives_masks(back_end):
    pipeline = opp.Pipeline()
    mask, gray = pipeline.input(A.shape, bool), pipeline.input(A.shape, "uint8")
    outside = pipeline.stage(opp.bitwise_not, pipeline.stage(opp.mirror, mask))
    assert outside.dtype == "bool"
    pipeline.output(outside, pipeline.stage(opp.multiply, gray, outside), pipeline.stage(opp.measure, outside, "sum"))
    expected = ~A[:, ::-1]
    for own in (pipeline, pickle.loads(pickle.dumps(pipeline))):
        out = back_end.array(B), None, None
        results = own(back_end.array(A), back_end.array(GRAY), out=out)
        assert results[0] is out[0]
        for result, wanted in zip(results, (expected, GRAY * expected, expected.sum()), strict=True):
            assert_same(back_end.numpy(result), wanted)
    with pytest.raises(TypeError, match="gaussian_blur: src has dtype bool"):
        pipeline.stage(opp.gaussian_blur, outside, 1)


def test_masks_in_place_in_lists_and_as_tables(back_end):
    a, b, gray = map(back_end.array, (A, B, GRAY))
    for result in opp.multiply([a, a], [gray, gray]):
        assert_same(back_end.numpy(result), GRAY * A)
    keep = np.array([False, True, False, True, True])
    assert_same(back_end.numpy(opp.lookup(back_end.array(LABELS), keep)), keep[LABELS])
    assert_same(back_end.numpy(opp.lookup(a, np.uint8([7, 9]))), np.uint8([7, 9])[A.astype(int)])
    assert opp.bitwise_or(a, b, out=a) is a
    opp.fill_boxes(a, [(0, 0, 37, 1)], 255)
    assert_same(back_end.numpy(a).view("uint8"), (A | B | (np.arange(11) == 0)[:, None]).view("uint8"))


def test_the_peak_of_a_mask_is_true():
    assert_allclose(opp.measure(A, "psnr", other=B), -10 * np.log10((A ^ B).mean()))
    assert_allclose(opp.ssim(A, B), opp.ssim(np.float32(A), np.float32(B), peak=1), atol=1e-5)


def test_jax_has_masks_too():
    numpy = pytest.importorskip("jax.numpy")
    assert_same(np.asarray(opp.fuse(operator.and_)(numpy.array(A), opp.bitwise_not(numpy.array(B)))), A & ~B)


def test_masks_are_arguments_of_operators(device):
    torch = pytest.importorskip("torch")
    from torch.fx.experimental.proxy_tensor import make_fx

    def masked(image, a, b):
        mask = opp.bitwise_and(a, opp.bitwise_not(b))
        return opp.multiply(image, mask), mask, opp.measure(mask, "sum")

    image, a, b = (torch.tensor(x, device=device) for x in (np.float32(GRAY), A, B))
    traced = make_fx(masked, tracing_mode="fake")(image, a, b)
    assert [node.meta["val"].dtype for node in [*traced.graph.nodes][-1].args[0]] == [image.dtype, a.dtype, torch.int64]
    for result, expected in zip(traced(image, a, b), (image * (a & ~b), a & ~b, (a & ~b).sum()), strict=True):
        torch.testing.assert_close(result, expected)
    masked(image.requires_grad_(), a, b)[0].sum().backward()
    torch.testing.assert_close(image.grad, (a & ~b).float())
