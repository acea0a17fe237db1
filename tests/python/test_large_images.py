"""Each family on an image of over 2^31 pixels. Its rows repeat, so its end must be that of a short image."""

import numpy as np
import opp
import pytest

pytestmark = pytest.mark.stress

WIDTH, PERIOD, PERIODS = 46080, 64, 736


def as_rgb(image):
    return image.reshape(-1, WIDTH // 3, 3)


def as_rgba(image):
    return image.reshape(-1, WIDTH // 4, 4)


def labels_of(image):
    """Those of int32 end at 2^31 - 1."""
    labels = np.empty_like(image, dtype=np.uint32)
    opp.label(opp.compare(image, ">", 250), out=labels)
    return labels[-PERIOD:] != 0


def chain(image):
    pipeline = opp.Pipeline()
    source = pipeline.input((PERIOD, WIDTH), "uint8")
    pipeline.stage(opp.absolute_difference, pipeline.stage(opp.box_filter, source, 3), source)
    return pipeline(image)


LOCAL = {
    "add": lambda image: opp.add(image, 7),
    "sqrt": opp.sqrt,
    "compare": lambda image: opp.compare(image, ">", 100),
    "premultiply": lambda image: opp.premultiply(as_rgba(image)),
    "convert": lambda image: opp.convert(image, dtype="int16"),
    "shuffle_channels": lambda image: opp.shuffle_channels(as_rgb(image), (2, 1, 0)),
    "transpose": lambda image: opp.transpose(image).T,
    "convert_color": lambda image: opp.convert_color(as_rgb(image), src_format="rgb", dst_format="hsv"),
    "demosaic": lambda image: opp.convert_color(image, src_format="bayer_rggb", dst_format="rgb"),
    "lookup": lambda image: opp.lookup(image, np.arange(256, dtype=np.uint8)[::-1].copy()),
    "mirror": opp.mirror,
    "resize": lambda image: opp.resize(image, width=WIDTH // 2, height=len(image) // 2),
    "warp": lambda image: opp.warp(image, [[1, 0, 0.5], [0, 1, 0.25]]),
    "small blur": lambda image: opp.gaussian_blur(image, 0.6),
    "large blur": lambda image: opp.gaussian_blur(image, 2.5),
    "box_filter": lambda image: opp.box_filter(image, 21),
    "median_filter": lambda image: opp.median_filter(image, 3),
    "dilate": lambda image: opp.dilate(image, 7),
    "canny": lambda image: opp.canny(image, 600, 600),
    "distance_transform": lambda image: opp.distance_transform(opp.compare(image, ">", 10)),
    "label": labels_of,
    "pipeline": chain,
}


@pytest.fixture
def images(back_end, rng):
    tile = back_end.array(rng.integers(0, 256, (PERIOD, WIDTH), np.uint8))
    yield back_end.module.tile(tile, (4, 1)), back_end.module.tile(tile, (PERIODS, 1))
    if back_end.on_gpu:
        back_end.module.get_default_memory_pool().free_all_blocks()


@pytest.mark.parametrize("name", LOCAL)
def test_its_last_rows_are_those_of_a_short_image(images, name):
    short, long = (LOCAL[name](image)[-PERIOD:] for image in images)
    assert short.any()
    assert (short == long).all()


def test_its_totals_are_multiples_of_a_short_images(images):
    short, long = images
    assert opp.measure(long, "sum") == opp.measure(short, "sum") * (PERIODS // 4)
    assert (opp.histogram(long) == opp.histogram(short) * (PERIODS // 4)).all()
    # These sums wrap around.
    assert (opp.integral(long, dtype="int32")[-1] == opp.integral(short, dtype="int32")[-1] * (PERIODS // 4)).all()
