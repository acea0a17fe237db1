import subprocess
import sys

import numpy as np
import opp
import pytest
from scipy import ndimage

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("dask.distributed")
apply = pytest.importorskip("opp.dask").apply


def developing():
    """From a mosaic and a dark frame to sharp colours and their edges."""
    pipeline = opp.Pipeline()
    raw = pipeline.stage(opp.subtract, *(pipeline.input((64, 64), "uint16") for _ in range(2)))
    rgb = pipeline.stage(opp.convert_color, raw, src_format="bayer_grbg", dst_format="rgb")
    sharp = pipeline.stage(opp.unsharp_mask, rgb, pipeline.constant("sigma", 0.8), border="mirror")
    gray = pipeline.stage(opp.convert_color, sharp, src_format="rgb", dst_format="gray")
    pipeline.output(sharp, pipeline.stage(opp.differentiate, gray, x=1, border="constant"))
    return pipeline


@pytest.mark.parametrize("shape", [(8, 1279), (8, 1280), (576, 8), (577, 8)])
@pytest.mark.parametrize("levels", ["limited", "full"])
@pytest.mark.parametrize("formats", [("yuv", "rgb"), ("bgr", "i444"), ("yuv", "gray")])
def test_the_whole_image_chooses_a_colour_matrix(rng, shape, levels, formats):
    pipeline = opp.Pipeline()
    keywords = {"src_format": formats[0], "dst_format": formats[1], "range": pipeline.constant("levels", "limited")}
    pipeline.stage(opp.convert_color, pipeline.input((48, 64, 3), "uint8"), **keywords)
    image = rng.integers(0, 256, (*shape, 3), np.uint8)
    (result,) = da.compute(apply(pipeline, da.from_array(image, 300), levels=levels), scheduler="synchronous")
    np.testing.assert_array_equal(result, pipeline(image, levels=levels))


def test_a_cluster_of_two_processes_gives_the_result_of_the_whole(rng):
    raw, dark = rng.integers(0, 60000, (301, 257), np.uint16), rng.integers(0, 999, (301, 257), np.uint16)
    lazy = apply(developing(), da.from_array(raw, (75, (3, 101, 150, 3))), da.from_array(dark, 40), sigma=1.5)
    with distributed.Client(n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None):
        results = da.compute(*lazy)
    for array, result, expected in zip(lazy, results, developing()(raw, dark, sigma=1.5), strict=True):
        assert (array.shape, array.dtype, array.npartitions > 4) == (expected.shape, expected.dtype, True)
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("shape", "batch", "chunks"),
    [((40, 50, 3), (), (7, 9, 1)), ((3, 40, 50), (), (2, 11, 2)), ((40, 50), (5,), (2, 13, 50)), ((3, 2), (), 1)],
)
def test_any_chunks_will_do(rng, shape, batch, chunks):
    image = rng.random((*batch, *shape), np.float32)
    pipeline = opp.Pipeline()
    pipeline.stage(opp.box_filter, pipeline.stage(opp.median_filter, pipeline.input(shape, "float32"), 5), (3, 7))
    np.testing.assert_array_equal(apply(pipeline, da.from_array(image, chunks)).compute(), pipeline(image))


@pytest.mark.parametrize(
    ("operation", "arguments", "keywords", "cause"),
    [
        (opp.rotate, (10,), {}, "the stage rotate needs the whole image"),
        (opp.measure, ("mean",), {}, "the stage measure needs the whole image"),
        (opp.box_filter, (3,), {"border": "wrap"}, "the stage box_filter has a border that wraps"),
        (opp.pad, (), {"top": 1}, "the stage pad has images of different sizes"),
    ],
)
def test_a_stage_that_cannot_be_tiled_is_refused(operation, arguments, keywords, cause):
    pipeline = opp.Pipeline()
    pipeline.stage(operation, pipeline.stage(opp.add, pipeline.input((9, 9), "uint8"), 1), *arguments, **keywords)
    with pytest.raises(ValueError, match=cause):
        apply(pipeline, da.zeros((99, 99), dtype="uint8"))


def test_a_lazy_result_does_not_change_with_its_pipeline_or_its_constants():
    pipeline, gains = opp.Pipeline(), np.array([1, 2, 3])
    image = pipeline.input((8, 8, 3), "uint8")
    scaled = pipeline.stage(opp.multiply, image, pipeline.constant("gains", 1))
    lazy = apply(pipeline, np.full((8, 8, 3), 10, np.uint8), gains=gains)
    gains[:] = 0
    pipeline.output(pipeline.stage(opp.add, scaled, 5))
    np.testing.assert_array_equal(lazy.compute(scheduler="synchronous"), np.full((8, 8, 3), (10, 20, 30)))


def test_narrow_planes_keep_their_declared_layout(rng):
    planes = rng.random((3, 80, 4), np.float32)
    pipeline = opp.Pipeline()
    pipeline.stage(opp.box_filter, pipeline.input(planes.shape, "float32", layout="CHW"), 3)
    result = apply(pipeline, da.from_array(planes, (3, 20, 4))).compute()
    np.testing.assert_allclose(result, ndimage.uniform_filter(planes, (1, 3, 3), mode="nearest"), atol=1e-6)


@pytest.mark.parametrize(
    "lazy",
    [
        lambda masked: masked,
        lambda masked: da.from_array(masked, 6),
        lambda masked: da.ma.masked_array(da.from_array(masked.data, 6), masked.mask),
        lambda masked: da.from_array(masked, 6, asarray=False, meta=np.ndarray),
    ],
    ids=["in memory", "in chunks", "masked lazily", "unannounced"],
)
def test_a_mask_is_not_dropped(lazy):
    pipeline = opp.Pipeline()
    pipeline.stage(opp.box_filter, pipeline.input((12, 12), "float32"), 3)
    ones = np.ones((12, 12), np.float32)
    with pytest.raises(TypeError, match=r"inputs\[0\] is a masked array"):
        apply(pipeline, lazy(np.ma.array(ones, mask=np.eye(12)))).compute()
    np.testing.assert_allclose(apply(pipeline, lazy(np.ma.array(ones, mask=False))).compute(), ones, rtol=1e-6)


def test_the_example_takes_an_image_larger_than_its_workers_memory(checkout, tmp_path):
    pytest.importorskip("zarr")
    output = subprocess.check_output([sys.executable, checkout / "examples/large_image.py", tmp_path], text=True)
    assert output == "1.07 GB on workers with 1.00 GB; the seams agree: True\n"
