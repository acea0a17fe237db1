"""Gradients of twists, and of the colour conversions that are a matrix and a resampling of chroma."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _core
from ._arguments import Each
from ._colors import twist_color
from ._frames import convert_color, matrix_by_size
from ._statistics import measure
from ._torch_steps import Formula, Step, as_nchw, from_nchw, layout_of, shape_of, stacked

_CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "yuv": 3, "xyz": 3}
_RGB = ("rgb", "bgr", "rgba", "bgra")
_PAIRS = ("yuyv", "uyvy", "yvyu")
#: How many pixels across and down share their U and V.
_BLOCKS = {
    **dict.fromkeys(("nv12", "nv21", "i420", "yv12"), (2, 2)),
    **dict.fromkeys(("i422", *_PAIRS), (2, 1)),
    "i411": (4, 1),
    "i444": (1, 1),
}


def _twist(step: Step) -> dict[str, Tensor]:
    layout, results = step.layout, {}
    src, matrix = as_nchw(step["src"], layout), stacked(step["matrix"])
    gradient = as_nchw(step.gradient, layout if step.gradient.ndim == len(layout) else layout + "C")
    rows, columns = matrix.shape[-2:]
    if "src" in step.wanted:
        transposed = Each(matrix.mT) if isinstance(step["matrix"], Each) else matrix.mT
        results["src"] = from_nchw(twist_color(gradient, transposed, layout="NCHW"), layout)
    if "matrix" in step.wanted:
        products = [measure(src, "dot", other=gradient[:, row, None], layout="NCHW") for row in range(rows)]
        results["matrix"] = torch.stack(products, 1)[..., :columns].sum_to_size(matrix.shape)
    if "offset" in step.wanted:
        shape = shape_of(step["offset"])
        sums = measure(gradient, "sum", layout="NCHW")[:, :rows]
        results["offset"] = sums.sum_to_size((*shape, 1)[:2] if isinstance(step["offset"], Each) else shape)
    return results


def has_planes(format: str) -> bool:
    return format in _BLOCKS and format not in _PAIRS


def _components(frame: Any, format: str) -> list[Tensor]:
    """Views of Y, U and V of a dense frame, each as NHW."""
    if format in _PAIRS:
        samples = frame.flatten(-2)
        planes = [samples[..., format.index(letter) :: 2 if letter == "y" else 4] for letter in "yuv"]
    else:
        planes = list(frame) if isinstance(frame, tuple) else [frame]
        if planes[0].ndim > 2 and planes[0].shape[-1] == 1:
            planes = [plane.squeeze(-1) if plane.shape[-1] == 1 else plane for plane in planes]
        if len(planes) == 1:
            (across, down), (rows, width) = _BLOCKS[format], planes[0].shape[-2:]
            height = rows * across * down // (across * down + 2)
            luma, chroma = planes[0][..., :height, :], planes[0][..., height:, :]
            both = chroma.flatten(-2).unflatten(-1, (2, -1, -(-width // across))) if format[0] != "n" else None
            planes = [luma, chroma] if both is None else [luma, *both.unbind(-3)]
        if len(planes) == 2:
            samples = planes[1].flatten(-2) if planes[1].ndim > planes[0].ndim else planes[1]
            planes[1:] = samples[..., 0::2], samples[..., 1::2]
        if format in ("nv21", "yv12"):
            planes[1:] = planes[:0:-1]
    return [plane if plane.ndim == 3 else plane[None] for plane in planes]


def _chroma_transposed(step: Step, gradient: Tensor, size: Any, blocks: Any, new_blocks: Any) -> Tensor:
    """The transpose of resampling a plane of this size from one size of blocks to another."""
    if blocks == new_blocks:
        return gradient
    kind, siting = step["chroma_filter"], step["chroma_siting"]
    ratios = [new / old for old, new in zip(blocks, new_blocks, strict=True)]
    is_centred = {"linear": [siting == "center", siting != "top_left"], "point": [ratio < 1 for ratio in ratios]}
    sampling = [
        ((ratio - 1) / 2 if centred else 0, ratio)
        for ratio, centred in zip(ratios, is_centred.get(kind, [True, True]), strict=True)
    ]
    filter = {"box": "area", "point": "nearest", "linear": "linear"}[kind]
    options = filter, kind == "linear" and max(ratios) > 1, "half_pixel", (0, 0), "automatic"
    return _core.resize_transposed(gradient, "NHW", size, options, sampling)


def _matrix_of(step: Step, width: int, height: int) -> Any:
    """The forward pass gives it, from black and from a unit of each channel."""
    formats: dict[str, Any] = {
        key: "yuv" if step[key] in _BLOCKS else step[key] for key in ("src_format", "dst_format")
    }
    options = formats | {key: step[key] for key in ("matrix", "range", "transfer")}
    options["matrix"] = matrix_by_size(options, width, height) or options["matrix"]
    channels = _CHANNELS[formats["src_format"]]
    pixels = convert_color(np.eye(channels + 1, channels, -1)[None], **options, layout="HWC").reshape(channels + 1, -1)
    return (pixels[1:] - pixels[0]).T


def _planes_gradient(step: Step, like: Tensor) -> list[Tensor]:
    """Y, U and V of the result's gradient, with zeros for a plane that had no part in the loss. `like` is NHW."""
    format, (count, height, width) = step["dst_format"], like.shape
    if len(step.gradients) == 1:
        planes = _components(step.gradient.contiguous(), format)
        if planes[0].shape[-1] != width:
            step.refuse(f"for an odd width in {format}")
        return planes
    across, down = _BLOCKS[format]
    chroma = (count, -(-height // down), -(-width // across), *[2] * (len(step.gradients) == 2))
    shapes = [like.shape, chroma, chroma]
    given = [
        step.gradient.new_zeros(shape) if plane is None else plane.reshape(shape)
        for plane, shape in zip(step.gradients, shapes, strict=False)
    ]
    if len(given) == 2:
        given[1:] = given[1].unbind(-1)
    return [given[0], *(given[:0:-1] if format in ("nv21", "yv12") else given[1:])]


def _convert(step: Step) -> dict[str, Any]:
    src, source, target = step["src"], step["src_format"], step["dst_format"]
    formats = {source, target}
    is_linear = formats <= {*_CHANNELS, *_BLOCKS} and (
        "xyz" not in formats or (formats <= {"xyz", *_RGB} and step["transfer"] == "linear")
    )
    if not is_linear:
        step.refuse(f"from {source} to {target}, which is not linear")
    if source in _BLOCKS:
        parts = [step.gradient.new_empty(plane.shape) for plane in (src if isinstance(src, tuple) else [src])]
        result: Any = tuple(parts) if isinstance(src, tuple) else parts[0]
        views = _components(result, source)
        like, layout = views[0], "NHWC"
    else:
        layout = layout_of(src, step["layout"])
        like = as_nchw(src, layout)[:, 0]
    height, width = like.shape[1:]
    blocks, new_blocks = _BLOCKS.get(source, (1, 1)), _BLOCKS.get(target, (1, 1))

    def chroma_of(planes: list[Tensor], old: Any, new: Any) -> list[Tensor]:
        size = -(-width // old[0]), -(-height // old[1])
        return [planes[0], *(_chroma_transposed(step, plane, size, old, new) for plane in planes[1:])]

    if source in _BLOCKS and target in _BLOCKS:
        planes = chroma_of(_planes_gradient(step, like), blocks, new_blocks)
    else:
        if target in _BLOCKS:
            gradient = torch.stack(chroma_of(_planes_gradient(step, like), (1, 1), new_blocks), 1)
        else:
            # Colours follow the order of the source's channels, if it has any, and otherwise come last.
            follows = min(_CHANNELS.get(source, 0), _CHANNELS[target]) >= 3
            gradient = as_nchw(step.gradient, layout if follows else "NHWC" if target != "gray" else "NHW")
        pixels = twist_color(gradient, _matrix_of(step, width, height).T, layout="NCHW")
        if source not in _BLOCKS:
            return {"src": from_nchw(pixels, layout)}
        planes = chroma_of(list(pixels.unbind(1)), blocks, (1, 1))
    for view, plane in zip(views, planes, strict=True):
        view.copy_(plane)
    return {"src": result}


FORMULAS = {
    "twist_color": Formula(_twist, ("src", "matrix", "offset"), unread=("offset",)),
    "convert_color": Formula(_convert, singly=("matrix", "range", "chroma_filter", "chroma_siting", "transfer")),
}
