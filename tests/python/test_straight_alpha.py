"""alpha="straight", against SciPy and Pillow on colours that NumPy has weighed in doubles, and against Pillow's own."""

import numpy as np
import opp
import pytest
from batch_forms import check_batches, noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

#: From the result to the source.
MATRIX = np.array([[0.75, 0.25, -2.5], [-0.125, 1.25, 1.25]])
FILL = (90, 20, 70, 3)
BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def positions(height, width):
    return np.tensordot(MATRIX, [*np.mgrid[:height, :width][::-1], np.ones((height, width))], 1)


def pillow_resize(width, height, resampling):
    return lambda plane, fill: np.float64(Image.fromarray(np.float32(plane)).resize((width, height), resampling))


def sampled(plane, fill):
    return ndimage.map_coordinates(plane, positions(*plane.shape)[::-1], order=1, mode="grid-constant", cval=fill)


def smoothed(plane, taps):
    return ndimage.correlate(plane, np.outer(taps, taps), mode="nearest")


def doubled(plane, fill):
    spread = np.zeros((2 * plane.shape[0] + 4, 2 * plane.shape[1] + 4))
    spread[::2, ::2] = np.pad(plane, 1, "edge")
    return smoothed(spread, 2 * BINOMIAL)[2:-2, 2:-2]


def remap(x, **keywords):
    image = x[0] if isinstance(x, list) else x
    library = np if isinstance(image, np.ndarray) else pytest.importorskip("cupy")
    return opp.remap(x, *library.asarray(np.float32(positions(*image.shape[:2]))), **keywords)


#: OPP's function of an image and a fill, and the same for one plane.
MIXINGS = {
    "shrink": (lambda x, fill, **k: opp.resize(x, width=9, height=7, **k), pillow_resize(9, 7, Image.BILINEAR)),
    "enlarge": (lambda x, fill, **k: opp.resize(x, width=70, height=45, **k), pillow_resize(70, 45, Image.BILINEAR)),
    "warp": (lambda x, **k: opp.warp(x, MATRIX, inverse=True, **k), sampled),
    "remap": (remap, sampled),
    "rotate": (lambda x, **k: opp.rotate(x, 180, **k), lambda plane, fill: plane[::-1, ::-1]),
    "gaussian": (
        lambda x, **k: opp.gaussian_blur(x, 1.5, border="constant", **k),
        lambda plane, fill: ndimage.gaussian_filter(plane, 1.5, mode="constant", cval=fill),
    ),
    "box": (lambda x, **k: opp.box_filter(x, 13, **k), lambda plane, fill: smoothed(plane, np.ones(13) / 13)),
    "separable": (lambda x, **k: opp.separable_filter(x, BINOMIAL, BINOMIAL, **k), lambda p, _: smoothed(p, BINOMIAL)),
    "convolve": (
        lambda x, **k: opp.convolve(x, [[1, 2, 5]], divisor=8, **k),
        lambda plane, fill: ndimage.convolve(plane, np.array([[1, 2, 5]]) / 8, mode="nearest"),
    ),
    "pyramid down": (opp.pyramid_down, lambda plane, fill: smoothed(plane, BINOMIAL)[::2, ::2]),
    "pyramid up": (opp.pyramid_up, doubled),
}


def sprite(rng, height, width, channels=4, dtype="uint8", most_alpha=100):
    """Noise up to 100, whose left third and some other pixels are transparent."""
    image = rng.integers(0, 101, (height, width, channels))
    image[..., -1] = rng.integers(1, most_alpha + 1, (height, width)) * (rng.random((height, width)) > 0.2)
    image[:, : width // 3, -1] = 0
    return image.astype(dtype)


def weighed(pixels):
    pixels = np.array(pixels, np.float64)
    pixels[..., :-1] *= pixels[..., -1:]
    return pixels


@pytest.mark.parametrize("name", MIXINGS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32", "float16", "float32", "float64"])
def test_colours_are_means_weighted_by_alpha(back_end, rng, name, dtype):
    """With an alpha of at most 2, rounding the weighed colours to the dtype would leave none of them."""
    ours, theirs = MIXINGS[name]
    for size, channels, most_alpha in [((23, 41), 4, 100), ((23, 41), 4, 2), ((17, 67), 2, 100), ((1, 1), 4, 100)]:
        image, fill = sprite(rng, *size, channels, dtype, most_alpha), FILL[-channels:]
        result = back_end.numpy(ours(back_end.array(image), fill=fill, alpha="straight", layout="HWC"))
        sums = np.dstack([theirs(plane, own) for plane, own in zip(weighed(image).T.mT, weighed(fill), strict=True)])
        tolerance = 0.501 if "int" in dtype else 0.04 if dtype == "float16" else 1e-4
        assert result.dtype == dtype
        assert_allclose(result[..., -1], sums[..., -1], atol=tolerance, rtol=0)
        shows = result[..., -1] > 0
        assert_allclose(result[shows][:, :-1], sums[shows][:, :-1] / sums[shows][:, -1:], atol=tolerance, rtol=0)
        assert not result[~shows].any()


def unweighed(sums):
    colours = np.where(sums[..., 3:] > 0.5, sums[..., :3] * (1 / np.maximum(sums[..., 3:], 0.5)), 0)
    return np.dstack([colours, sums[..., 3]]).round().clip(0, 255).astype(np.uint8)


GEOMETRY = {
    **{
        f"resize {filter} to {width}": lambda x, filter=filter, width=width, **k: opp.resize(
            x, width=width, filter=filter, **k
        )
        for filter in ("nearest", "linear", "cubic", "lanczos3", "area")
        for width in (2, 31, 150)
    },
    **{
        f"rotate {filter} {border}": lambda x, filter=filter, border=border, **k: opp.rotate(
            x, 25, filter=filter, border=border, **k
        )
        for filter in ("nearest", "linear", "cubic", "lanczos3")
        for border in ("constant", "mirror")
    },
}


@pytest.mark.parametrize("name", GEOMETRY)
def test_kernels_that_weigh_as_they_read_give_the_bytes_of_the_three_steps(back_end, rng, name):
    image = noise((90, 101, 4), "uint8")
    image[20:50, :60, 3] = 0
    expected = unweighed(GEOMETRY[name](np.float32(weighed(image))))
    unaligned = back_end.array(np.pad(image.reshape(90, -1), ((0, 0), (1, 2))))[:, 1:-2].reshape(image.shape)
    for source in (back_end.array(image), unaligned):
        assert_array_equal(back_end.numpy(GEOMETRY[name](source, alpha="straight")), expected)


def test_resizes_of_any_size_give_the_bytes_of_the_three_steps(back_end, rng):
    for _ in range(60):
        height, width, new_height, new_width = np.exp(rng.uniform(0, 6, 4)).astype(int).tolist()
        options = {"width": new_width, "height": new_height, "antialias": rng.random() < 0.5, "layout": "HWC"}
        options["filter"] = str(rng.choice(["linear", "cubic", "lanczos3", "area"]))
        image = rng.integers(0, 256, (height, width, 4), np.uint8)
        expected = unweighed(opp.resize(np.float32(weighed(image)), **options))
        result = opp.resize(back_end.array(image), alpha="straight", **options)
        assert_array_equal(back_end.numpy(result), expected, err_msg=f"{image.shape} {options}")


@pytest.mark.parametrize("border", ["constant", "replicate", "mirror", "wrap"])
def test_filters_of_any_size_give_the_bytes_of_the_three_steps(back_end, rng, border):
    for turn in range(24):
        height, width, across, down = np.exp(rng.uniform(0, [5, 6.5, 4.7, 4.7])).astype(int).tolist()
        function, *arguments = [
            (opp.box_filter, (across, down)),
            (opp.gaussian_blur, across / 8),
            (opp.separable_filter, rng.uniform(-0.1, 1, across) / across, rng.uniform(-0.1, 1, down) / down),
            (opp.convolve, rng.random((down % 4 + 1, across % 7 + 1)) / 8),
        ][turn % 4]
        image = rng.integers(0, 256, (height, width + 1, 4), np.uint8)
        options = {"border": border, "layout": "HWC"}
        expected = unweighed(function(np.float32(weighed(image[:, 1:])), *arguments, fill=weighed(FILL), **options))
        result = function(back_end.array(image)[:, 1:], *arguments, fill=FILL, alpha="straight", **options)
        assert_array_equal(back_end.numpy(result), expected, err_msg=f"{turn}: {image.shape} {across} {down}")


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_pillow_gives_the_same_where_it_keeps_its_precision(back_end, photographs, mode):
    """Pillow rounds the weighed colours to bytes, so they are compared as they would show over black."""
    y, x = np.mgrid[:200, :300]
    alpha = np.uint8((400 - 4 * np.hypot(x - 150, y - 100)).clip(0, 255))
    image = np.dstack([photographs[1][:200, :300, : len(mode) - 1], alpha])
    image[alpha == 0, :-1] = 255
    picture, source = Image.fromarray(image), back_end.array(image)
    for ours, theirs in [
        (opp.resize(source, width=111, height=80, alpha="straight"), picture.resize((111, 80), Image.BILINEAR)),
        (opp.resize(source, width=90, filter="lanczos3", alpha="straight"), picture.resize((90, 60), Image.LANCZOS)),
        (opp.rotate(source, 10, alpha="straight"), picture.rotate(10, Image.BILINEAR)),
    ]:
        ours, theirs = back_end.numpy(ours)[9:-9], np.asarray(theirs)[9:-9]
        assert_allclose(ours[..., -1], np.int32(theirs[..., -1]), atol=1, rtol=0)
        assert_allclose(weighed(ours)[..., :-1] / 255, weighed(theirs)[..., :-1] / 255, atol=3, rtol=0)


@pytest.mark.parametrize("name", ["enlarge", "warp", "gaussian", "pyramid down"])
def test_a_hidden_colour_has_no_part_even_if_it_is_not_finite(back_end, rng, name):
    image = sprite(rng, 20, 30, dtype="float32")
    poisoned = image.copy()
    poisoned[image[..., 3] == 0, :3] = np.nan, np.inf, 1e30
    results = [MIXINGS[name][0](back_end.array(x), fill=0, alpha="straight") for x in (image, poisoned)]
    assert_array_equal(*map(back_end.numpy, results))


@pytest.mark.parametrize("name", ["shrink", "enlarge", "warp", "gaussian", "convolve", "pyramid down"])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 4), ("int16", 2)])
def test_batches(back_end, name, dtype, channels):
    def mix(x, layout):
        return MIXINGS[name][0](x, fill=FILL[-channels:], alpha="straight", layout=layout)

    check_batches(back_end, mix, dtype, channels)


def test_each_image_has_its_own_numbers(back_end, rng):
    batch = back_end.array([sprite(rng, 20, 30) for _ in range(3)])
    for function, values in (opp.rotate, [10, 20, 30]), (opp.gaussian_blur, [0.5, 1, 2]), (opp.box_filter, [2, 3, 4]):
        for source in batch, batch.astype("float32"), list(batch):
            results = function(source, opp.each(values), alpha="straight")
            for result, image, value in zip(results, source, values, strict=True):
                assert_array_equal(back_end.numpy(result), back_end.numpy(function(image, value, alpha="straight")))


def test_a_filter_takes_a_region_and_another_dtype(back_end, rng):
    image = sprite(rng, 20, 30)
    expected = opp.gaussian_blur(np.float64(image), 1, alpha="straight")[2:9, 8:19]
    for dtype in "float32", "float64":
        result = opp.gaussian_blur(back_end.array(image), 1, region=(8, 2, 11, 7), dtype=dtype, alpha="straight")
        assert_allclose(back_end.numpy(result), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_pixels_that_are_kept_stay_as_they_are(back_end, rng, dtype):
    image, old = sprite(rng, 20, 30, dtype=dtype), sprite(rng, 20, 30, dtype=dtype)
    x, y = positions(20, 30)
    is_inside = (x >= 0) & (x <= 29) & (y >= 0) & (y <= 19)
    expected = np.where(is_inside[..., None], opp.warp(image, MATRIX, inverse=True, alpha="straight"), old)
    out = back_end.array(old)
    opp.warp(back_end.array(image), MATRIX, inverse=True, alpha="straight", keep_outside=True, out=out)
    assert_array_equal(back_end.numpy(out), expected)


@pytest.mark.parametrize("name", ["enlarge", "warp", "gaussian", "pyramid down"])
def test_a_fused_function_gives_the_same_bytes(back_end, rng, name):
    def chain(x):
        return opp.bitwise_not(MIXINGS[name][0](opp.add(x, 1), fill=FILL, alpha="straight"))

    image = back_end.array(sprite(rng, 23, 41))
    assert_array_equal(back_end.numpy(opp.fuse(chain)(image)), back_end.numpy(chain(image)))


def test_a_pipeline_takes_planes(back_end, rng):
    planes = back_end.array(np.ascontiguousarray(sprite(rng, 23, 41).transpose(2, 0, 1)))
    pipeline = opp.Pipeline()
    pipeline.stage(opp.box_filter, pipeline.input(planes.shape, "uint8"), 3, alpha="straight")
    assert_array_equal(back_end.numpy(pipeline(planes)), back_end.numpy(opp.box_filter(planes, 3, alpha="straight")))


@pytest.mark.parametrize("name", MIXINGS)
def test_an_image_without_alpha_is_refused(name):
    for shape in (9, 9), (9, 9, 3):
        with pytest.raises(ValueError, match="alpha is straight, so src must have 2 or 4 channels"):
            MIXINGS[name][0](np.zeros(shape, np.uint8), fill=0, alpha="straight")


def test_other_refusals_name_their_cause():
    image = np.zeros((9, 9, 4), np.uint8)
    for function in opp.median_filter, opp.erode, opp.window_sum, opp.unsharp_mask:
        with pytest.raises(ValueError, match=f"{function.__name__}: alpha is straight, which is only for"):
            function(image, 3, alpha="straight")
    with pytest.raises(ValueError, match="alpha is 'yes', but must be one of 'independent', 'straight'"):
        opp.resize(image, width=3, alpha="yes")
    for function, keywords in (opp.resize, {"width": 3}), (opp.box_filter, {"window": 3}):
        with pytest.raises(ValueError, match="alpha is only for images"):
            function(image[None], layout="DHWC", alpha="straight", **keywords)
    with pytest.raises(TypeError, match="src is int64"):
        opp.box_filter(np.int64(image), 3, alpha="straight")


def test_a_gradient_is_refused_by_name():
    torch = pytest.importorskip("torch")
    image = torch.rand(2, 4, 9, 9, requires_grad=True)
    for result in opp.resize(image, width=5, alpha="straight"), opp.box_filter(list(image), 3, alpha="straight")[0]:
        with pytest.raises(NotImplementedError, match=r"(resize|box_filter): .* with alpha='straight'"):
            result.sum().backward()
