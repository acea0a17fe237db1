"""Calls of every function that is an operator. Those of the docstrings come first, so a new function brings its own."""

import doctest
from types import SimpleNamespace

import numpy as np
import opp
import torch
from opp._arguments import leaves, with_leaves
from opp._dispatch import FUNCTIONS

OPERATORS = sorted(FUNCTIONS.keys() - {"find_contours", "hough_lines"})


def mapped(call, change):
    arguments, keywords = call
    return with_leaves(arguments, change), {key: with_leaves(value, change) for key, value in keywords.items()}


def tensors_of(call):
    return [leaf for leaf in leaves([call[0], *call[1].values()]) if isinstance(leaf, torch.Tensor)]


def documented_calls(name, device):
    """The arguments and the keywords of the calls in the function's examples, with tensors for their arrays."""
    calls = []

    def record(*arguments, **keywords):
        call = arguments, keywords
        calls.append(mapped(call, lambda x: torch.tensor(x.copy(), device=device) if isinstance(x, np.ndarray) else x))
        return getattr(opp, name)(*arguments, **keywords)

    names = {"np": np, "opp": SimpleNamespace(**vars(opp) | {name: record})}
    for example in doctest.DocTestParser().get_examples(getattr(opp, name).__doc__):
        exec(example.source, names)
    return calls


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    for one, other in zip(leaves(actual), leaves(expected), strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=0, equal_nan=True)


def as_bytes(x):
    return (x * 255).to(torch.uint8)


def marks(x):
    return as_bytes(x[:, 0]) // 128


def nhwc(x):
    return x.permute(0, 2, 3, 1)


#: Functions of a batch of floats, N x 3 x H x W, for each way in which a result's shape follows from the arguments.
SHAPED = {
    "the same shape": lambda x: opp.gaussian_blur(x, 1.5),
    "two tensors": lambda x: opp.add(x, x[:1] * 2),
    "channels last": lambda x: opp.box_filter(nhwc(x).contiguous(), 3),
    "channels last in memory": lambda x: opp.mirror(x.contiguous(memory_format=torch.channels_last)),
    "a copied source": lambda x: opp.sqrt(x[..., ::2]),
    "a fixed size": lambda x: opp.resize(x, width=7, height=5),
    "a computed size": lambda x: opp.resize(x, width=x.shape[3] // 2, height=x.shape[2] * 2),
    "a proportion": lambda x: opp.resize(x, width=9),
    "a border": lambda x: opp.pad(x, left=2, right=x.shape[2], top=1),
    "half": lambda x: opp.pyramid_down(x),
    "twice": lambda x: opp.pyramid_up(x),
    "a transposed size": lambda x: opp.transpose(x),
    "one more": lambda x: opp.integral(x),
    "a pattern": lambda x: opp.match_template(x, x[0, :, : x.shape[2] // 2, :5]),
    "a map": lambda x: opp.remap(x, nhwc(x[:, :2, 1:]) * 9),
    "a rotation": lambda x: opp.add(opp.rotate(x, 30, expand=True), 1),
    "descriptors": lambda x: opp.hog(as_bytes(x), cell=4),
    "each on the device": lambda x: opp.multiply(x, opp.each(x.mean((2, 3)))),
    "statistics": lambda x: opp.measure(x, ["mean", "maximum_x"]),
    "a number": lambda x: opp.ssim(x[0, 0], x[0, 1], peak=1),
    "a histogram": lambda x: opp.histogram(x, 5),
    "four results": lambda x: opp.gradient(x),
    "labels": lambda x: opp.label(marks(x), layout="NHW"),
    "measured regions": lambda x: opp.measure_regions(marks(x)[0]),
    "a count in a tensor": lambda x: opp.measure_regions(*opp.label(marks(x)[0])).area,
    "an int": lambda x: opp.compress_labels(marks(x)[0] * 9),
    "a list": lambda x: opp.resize([x[0], x[1, :, 1:]], height=6),
    "planes": lambda x: opp.convert_color(x, src_format="rgb", dst_format="i411"),
    "pairs": lambda x: opp.convert_color(x, src_format="rgb", dst_format="yuyv"),
    "from planes": lambda x: opp.convert_color(
        (x[0, 0], x[0, 1, ::2, ::2], x[0, 2, ::2, ::2]), src_format="i420", dst_format="rgb"
    ),
    "boxes": lambda x: opp.preprocess(x[0], width=6, height=5, crop=opp.each(x[:, 0, 0, :4] * 2 + 2)),
    "out": lambda x: opp.resize(x, out=x.new_zeros(x.shape[0], 3, 6, 7)),
    "in place": lambda x: opp.add(y := x * 2, 1, out=y[:]) + y,
    "kept values": lambda x: opp.accumulate(x, 2, out=x + 1),
    "NumPy's arguments": lambda x: opp.correlate(x, np.ones((3, 3)), dtype=np.float64),
}
