"""opp.dask on arrays of up to five dimensions: each function gives what the whole image or volume would."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
pytest.importorskip("opp.dask")


@pytest.fixture
def in_turn():
    with dask.config.set(scheduler="synchronous"):
        yield


def of_each(function, array, axes):
    """The results of each image or volume, with the leading axes."""
    results = [function(image) for image in array.reshape(-1, *array.shape[-axes:])]
    return np.reshape(results, array.shape[:-axes] + np.shape(results[0]))


@pytest.mark.usefixtures("in_turn")
def test_a_pipeline_takes_three_leading_axes(rng):
    stack = rng.integers(0, 9999, (2, 3, 4, 20, 23), np.uint16)
    pipeline = opp.Pipeline()
    pipeline.stage(opp.median_filter, pipeline.input((20, 23), "uint16"), 3)
    result = opp.dask.apply(pipeline, da.from_array(stack, (1, 2, 3, 9, 12))).compute()
    assert_array_equal(result, of_each(pipeline, stack, 2), strict=True)


@pytest.mark.usefixtures("in_turn")
@pytest.mark.parametrize(
    ("shape", "chunks", "layout", "connectivity"),
    [
        ((23, 31), (5, (1, 0, 14, 16)), "HW", 4),
        ((2, 23, 31), (2, 8, 9), "HW", 8),
        ((7, 12, 13), (3, 6, 5), "DHW", 6),
        ((5, 12, 13), (1, 6, 7), "DHW", 18),
        ((2, 1, 6, 12, 13), (1, 1, 3, 6, 7), "DHW", 26),
    ],
)
@pytest.mark.parametrize("background", [0, None])
def test_labels_and_their_measures_are_those_of_the_whole(rng, shape, chunks, layout, connectivity, background):
    axes, spacing = len(layout), (0.5, 0.25, 3)[: len(layout)]
    values, light = rng.integers(0, connectivity // 4 + 2, shape, np.uint8), rng.integers(0, 60000, shape, np.uint16)
    options = {"connectivity": connectivity, "background": background, "layout": layout}
    labels, counts = opp.dask.label(da.from_array(values, chunks), **options)
    expected = of_each(lambda image: opp.label(image, **options)[0], values, axes)
    assert_array_equal(labels.compute(), expected, strict=True)
    assert_array_equal(counts, of_each(np.max, expected, axes))

    regions = opp.dask.measure_regions(labels, intensity=da.from_array(light, 7), spacing=spacing, layout=layout)
    batch = (-1, *shape[-axes:])
    whole = opp.measure_regions(
        expected.reshape(batch), intensity=light.reshape(batch), spacing=spacing, layout=f"N{layout}"
    )
    assert type(regions) is type(whole)
    for field, wanted in zip(regions, whole, strict=True):
        assert_allclose(field, wanted.reshape(shape[:-axes] + wanted.shape[1:]), rtol=1e-15, strict=True)


@pytest.mark.usefixtures("in_turn")
def test_an_image_with_no_region_has_no_rows():
    labels, count = opp.dask.label(da.zeros((9, 9), dtype=bool, chunks=4))
    assert (labels.max().compute(), count, opp.dask.measure_regions(labels).box.shape) == (0, 0, (0, 4))
    assert opp.dask.measure_regions(labels, 2).area.tolist() == [0, 0]


@pytest.mark.usefixtures("in_turn")
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_statistics_are_those_of_the_whole(rng, dtype):
    stack = rng.normal(30000, 5, (2, 2, 5, 12, 13)).astype(dtype)
    if dtype == "float32":
        stack[0, 0, :3] = np.nan
    names = ["count", "sum", "mean", "variance", "deviation", "minimum", "maximum"]
    results = opp.dask.measure(da.from_array(stack, (1, 2, 3, 5, 8)), names)
    for result, expected in zip(results, opp.measure(stack, names, layout="NCDHW"), strict=True):
        assert_allclose(result, expected, rtol=1e-11, strict=True)


@pytest.mark.usefixtures("in_turn")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter": "nearest"},
        {"filter": "nearest", "centers": "origin"},
        {"filter": "area"},
        {"filter": "area", "antialias": True},
        {"filter": "cubic", "antialias": False, "centers": "corners"},
        {"filter": "lanczos3"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("shape", "chunks", "layout", "dtype", "size"),
    [
        ((151, 97, 3), (60, 40, 1), "HWC", "uint8", {"width": 70, "height": 33}),
        ((2, 40, 90), (1, 25, 31), "HW", "float32", {"width": 135, "height": 40}),
        ((1, 2, 30, 41, 50), (1, 1, 12, 30, 30), "DHW", "uint16", {"width": 25, "height": 20, "depth": 47}),
        ((40, 20, 30), (15, 20, 16), "DHW", "uint8", {"width": 37, "height": 21, "depth": 13}),
    ],
)
def test_a_resize_is_that_of_the_whole(rng, options, shape, chunks, layout, dtype, size):
    image = rng.integers(0, 256 if dtype == "uint8" else 60000, shape).astype(dtype)
    result = opp.dask.resize(da.from_array(image, chunks), **size, **options, layout=layout)
    expected = of_each(lambda one: opp.resize(one, **size, **options, layout=layout), image, len(layout))
    assert result.shape == expected.shape
    assert_array_equal(result.compute(), expected, strict=True)


@pytest.mark.parametrize("level", [0, 30000], ids=["regions", "none"])
def test_chunks_on_a_gpu_stay_there(rng, gpu_library, level):
    gpu_library("cupy")
    cupy = pytest.importorskip("cupy")
    stack = rng.integers(0, 9999, (1, 2, 9, 20, 23), np.uint16)
    pipeline = opp.Pipeline()
    pipeline.stage(opp.median_filter, pipeline.input((20, 23), "uint16"), 3)

    def results(chunks):
        smooth = opp.dask.apply(pipeline, chunks)
        labels, counts = opp.dask.label(smooth > 6000 + level, connectivity=6)
        regions = opp.dask.measure_regions(labels, counts, intensity=chunks, spacing=(0.5, 0.5, 2))
        images = da.compute(smooth, labels, opp.dask.resize(chunks, width=11, height=30, depth=4))
        return images, [counts, *regions, *opp.dask.measure(chunks, ["mean", "deviation", "maximum"])]

    images, numbers = results(da.from_array(cupy.asarray(stack), (1, 1, 4, 12, 12)))
    expected_images, expected_numbers = results(da.from_array(stack, -1))
    for image, expected in zip(images, expected_images, strict=True):
        assert_array_equal(image.get(), expected, strict=True)
    for own, expected in zip(numbers, expected_numbers, strict=True):
        assert_allclose(own, expected, rtol=1e-11, strict=True)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: opp.dask.label(x), ValueError, "layout="),
        (lambda x: opp.dask.label(x[None, None, None], layout="DHW"), ValueError, "3 to 5 dimensions"),
        (lambda x: opp.dask.label(x, connectivity=8, layout="DHW"), ValueError, "connectivity is 8"),
        (lambda x: opp.dask.measure(x[0], "median"), ValueError, "statistic is 'median'"),
        (lambda x: opp.dask.measure_regions(x[0], intensity=x), ValueError, "intensity has shape"),
        (lambda x: opp.dask.resize(x[0], width=0, height=3), ValueError, "width is 0"),
        (lambda x: opp.dask.resize(x[0], width=2, height=3, depth=2), TypeError, "depth is given"),
        (lambda x: opp.dask.resize(x[0], width=2, height=3, filter="best"), ValueError, "filter"),
    ],
)
def test_a_bad_argument_is_named_before_any_work(call, error, words):
    with pytest.raises(error, match=words):
        call(da.zeros((4, 8, 9), dtype="uint8"))


def test_a_cluster_takes_a_volume_larger_than_its_workers_memory():
    distributed = pytest.importorskip("dask.distributed")
    shape, chunk, worker_bytes = (1, 1, 400, 1024, 1024), (1, 1, 50, 256, 256), 400_000_000

    def lattice(block_id=None):
        """Boxes of 60 voxels a side, 100 apart, which most seams cut."""
        z, y, x = (
            (np.arange(length) + i * length + 80) % 100 < 60 for length, i in zip(chunk[2:], block_id[2:], strict=True)
        )
        return (z[:, None, None] & y[:, None] & x).reshape(chunk) * np.uint16(700)

    volume = da.map_blocks(lattice, chunks=da.core.normalize_chunks(chunk, shape), meta=np.empty((0,) * 5, np.uint16))
    assert volume.nbytes > 2 * worker_bytes
    with distributed.Client(n_workers=2, threads_per_worker=1, memory_limit=worker_bytes, dashboard_address=None):
        labels, count = opp.dask.label(volume, connectivity=6)
        regions = opp.dask.measure_regions(labels, count)
        small = opp.dask.resize(volume, width=256, height=256, depth=100, filter="area")
        total = opp.dask.measure(small, "sum")
    corners = np.stack(
        np.meshgrid(*(np.arange(20, length, 100) for length in shape[2:]), indexing="ij")[::-1], -1
    ).reshape(-1, 3)
    sizes = np.minimum(60, shape[:1:-1] - corners)
    assert count.tolist() == [[len(corners)]]
    assert_array_equal(regions.box[0, 0], np.hstack([corners, sizes]))
    assert_array_equal(regions.area[0, 0], sizes.prod(1))
    assert total.tolist() == [[700 * sizes.prod(1).sum() // 64]]
