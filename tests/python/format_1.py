"""Pipelines that rely on the defaults of OPP 0.2. Run by that release, this file writes their pickles and results."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import opp

PICKLES = Path(__file__).parents[1] / "data/old-defaults-1.pickle"
RESULTS = PICKLES.with_suffix(".npz")
IMAGE = object()


class Constant(NamedTuple):
    value: Any


class Case(NamedTuple):
    """One stage. Each run has a dtype for the inputs, and perhaps a value for the constant."""

    shape: tuple[int, ...]
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    runs: tuple[tuple[Any, ...], ...] = (("uint8",), ("int16",), ("float32",))


GRAY, RGB, WIDE_NV12 = (16, 18), (16, 18, 3), (3, 1280)
BYTES = (("uint8",),)
FLOATS_FIRST = (("float32",), ("uint8",), ("float64",))
SMALL = {"width": 5, "height": 4}
CASES = {
    "resize": Case(RGB, "resize", (IMAGE,), SMALL),
    "resize with antialias": Case(RGB, "resize", (IMAGE,), SMALL | {"antialias": True}),
    "resize by a constant": Case(
        RGB, "resize", (IMAGE,), {"width": Constant(36), "filter": "cubic"}, (("uint8",), ("uint8", 5))
    ),
    "preprocess": Case(RGB, "preprocess", (IMAGE,), SMALL, BYTES),
    "preprocess of video": Case(WIDE_NV12, "preprocess", (IMAGE,), SMALL | {"format": "nv12", "fit": "stretch"}, BYTES),
    "from video": Case(WIDE_NV12, "convert_color", (IMAGE,), {"src_format": "nv12", "dst_format": "rgb"}, BYTES),
    "to video": Case((578, 2, 3), "convert_color", (IMAGE,), {"src_format": "rgb", "dst_format": "yuyv"}, BYTES),
    "named matrix": Case(
        RGB, "convert_color", (IMAGE,), {"src_format": "yuv", "dst_format": "rgb", "matrix": "bt2020"}, BYTES
    ),
    "normalize": Case(RGB, "normalize", (IMAGE, 20, 8), {}),
    "normalize with rounding": Case(GRAY, "normalize", (IMAGE, 20, 8), {"rounding": "toward_zero", "shift": -1}),
    "normalize by keywords": Case(GRAY, "normalize", (), {"divisor": 8, "offset": IMAGE, "src": 200}),
    "normalize to a constant dtype": Case(
        GRAY, "normalize", (IMAGE, 20, 8), {"dtype": Constant(None)}, (("uint8",), ("int16",), ("uint8", "float32"))
    ),
    "window_sum": Case(GRAY, "window_sum", (IMAGE, 2), {}),
    "window_sum with a dtype": Case(GRAY, "window_sum", (IMAGE, 3), {"dtype": "uint16"}, BYTES),
    "ssim": Case(GRAY, "ssim", (IMAGE, IMAGE), {}, FLOATS_FIRST),
    "psnr": Case(GRAY, "measure", (IMAGE, "psnr"), {"other": IMAGE}),
    "psnr with a constant peak": Case(
        GRAY, "measure", (IMAGE, "psnr"), {"other": IMAGE, "peak": Constant(None)}, (*FLOATS_FIRST, ("float32", 9))
    ),
    "histogram": Case(GRAY, "histogram", (IMAGE, 4), {}),
    "histogram with a constant range": Case(
        GRAY, "histogram", (IMAGE, 4, Constant(None)), {}, (*FLOATS_FIRST, ("float32", (0.5, 1)))
    ),
    "histogram with its high end": Case(GRAY, "histogram", (IMAGE, 4, None), {"include_high": True}),
    "sum of int64": Case(GRAY, "measure", (IMAGE, "sum"), {}, (("int64",), ("uint64",), ("uint8",))),
    "sum among others": Case(GRAY, "measure", (IMAGE, ["count", "sum"]), {}, (("int64",), ("uint8",))),
    "integral": Case(GRAY, "integral", (IMAGE,), {}, (("uint64",), ("float32",))),
    "running_sum": Case((40,), "running_sum", (IMAGE,), {}, (("uint64",), ("float32",))),
    "guessed layout": Case((3, 20, 4), "box_filter", (IMAGE, 3), {}, BYTES),
}


def results_of(pipeline, case):
    count = sum(value is IMAGE for value in (*case.arguments, *case.keywords.values()))
    for dtype, *constant in case.runs:
        levels = [(np.arange(np.prod(case.shape)).reshape(case.shape) * (37 + 2 * i)) % 256 for i in range(count)]
        inputs = [(level / 255 if "float" in dtype else level).astype(dtype) for level in levels]
        results = pipeline(*inputs, **dict(zip(["constant"], constant, strict=False)))
        yield from results if isinstance(results, tuple) else [results]


def pipeline_of(case):
    pipeline = opp.Pipeline()

    def argument(value):
        if value is IMAGE:
            return pipeline.input(case.shape, case.runs[0][0])
        return pipeline.constant("constant", value.value) if isinstance(value, Constant) else value

    arguments, keywords = list(map(argument, case.arguments)), {k: argument(v) for k, v in case.keywords.items()}
    pipeline.stage(getattr(opp, case.name), *arguments, **keywords)
    return pipeline


if __name__ == "__main__":
    assert opp.Pipeline().__getstate__()["version"] == 1
    pipelines = {name: pipeline_of(case) for name, case in CASES.items()}
    PICKLES.write_bytes(pickle.dumps({name: pickle.dumps(pipeline) for name, pipeline in pipelines.items()}))
    runs = {name: results_of(pipelines[name], case) for name, case in CASES.items()}
    np.savez_compressed(RESULTS, **{f"{name} {i}": result for name in CASES for i, result in enumerate(runs[name])})
