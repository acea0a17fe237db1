import pickle

import numpy as np
import opp
import pytest
from batch_forms import check_batches
from scipy import ndimage


def sharpening(shape=(48, 64, 3)):
    pipeline = opp.Pipeline()
    image = pipeline.input(shape, "uint8")
    detail = pipeline.stage(opp.subtract, image, pipeline.stage(opp.gaussian_blur, image, 1.0), dtype="int16")
    pipeline.stage(opp.add, image, pipeline.stage(opp.multiply, detail, pipeline.constant("amount", 1.5)))
    return pipeline


def sharpen(image, amount=1.5, layout="HWC"):
    detail = opp.subtract(image, opp.gaussian_blur(image, 1.0, layout=layout), dtype="int16")
    return opp.add(image, opp.multiply(detail, amount, layout=layout))


@pytest.fixture
def rgb(rng):
    return rng.integers(0, 256, (48, 64, 3), np.uint8)


def test_it_gives_the_bytes_of_the_steps_in_each_library(library, rgb):
    result = sharpening()(library.array(rgb), amount=(1, 2.5, -1))
    assert type(result) is type(library.array(rgb))
    np.testing.assert_array_equal(library.numpy(result), sharpen(rgb, (1, 2.5, -1)))


VIEWS = {
    "cropped": lambda image: image[3:-4, 5:-2],
    "upside down": lambda image: image[::-1],
    "bgr": lambda image: image[..., ::-1],
    "every other": lambda image: image[:, ::2],
    "planar": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "planar and cropped": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0)[2:-3],
    "one row": lambda image: image[:1],
    "four channels": lambda image: image[..., [0, 1, 2, 0]],
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_array_will_do_as_input_and_as_out(back_end, rgb, view):
    image, out = VIEWS[view](back_end.array(rgb)), VIEWS[view](back_end.array(rgb * 0))
    assert sharpening()(image, out=out) is out
    np.testing.assert_array_equal(back_end.numpy(out), sharpen(VIEWS[view](rgb)))


@pytest.mark.parametrize("layout", ["HWC", "CHW", "HW"])
def test_a_batch_has_one_more_dimension(back_end, rng, layout):
    shape = {"HWC": (20, 30, 3), "CHW": (3, 20, 30), "HW": (20, 30)}[layout]
    batch = rng.integers(0, 256, (6, *shape), np.uint8)
    result = sharpening(shape)(back_end.array(batch))
    np.testing.assert_array_equal(back_end.numpy(result), sharpen(batch, layout="N" + layout))
    assert sharpening(shape)(back_end.array(batch[:0])).shape == (0, *shape)


def test_items_share_an_input_and_end_in_statistics(back_end, rng, rgb):
    pipeline = opp.Pipeline()
    difference = pipeline.stage(opp.absolute_difference, *(pipeline.input(rgb.shape, "uint8") for _ in range(2)))
    pipeline.output(difference, *pipeline.stage(opp.measure, difference, ["sum", "maximum"]))
    frames = rng.integers(0, 256, (5, *rgb.shape), np.uint8)
    expected = np.abs(frames.astype(int) - rgb)
    differences, sums, maxima = map(back_end.numpy, pipeline(back_end.array(frames), back_end.array(rgb)))
    np.testing.assert_array_equal(differences, expected)
    np.testing.assert_array_equal(sums, expected.sum((1, 2)))
    np.testing.assert_array_equal(maxima, expected.max((1, 2)))
    assert pipeline(back_end.array(frames[0]), back_end.array(rgb))[1].tolist() == sums[0].tolist()


RGB, GRAY, NV12 = (48, 64, 3), (48, 64), (72, 64)
TABLE = np.arange(255, -1, -1, dtype=np.uint8)
CALLS = [
    (RGB, "apply_curves", ([0, 100, 255], [5, 200, 250]), {}),
    (GRAY, "canny", (50, 150), {}),
    (RGB, "convert", (), {"dtype": "float16", "scale": 1 / 255}),
    (RGB, "convert_color", (), {"src_format": "rgb", "dst_format": "nv12"}),
    (NV12, "convert_color", (), {"src_format": "nv12", "dst_format": "bgra"}),
    (NV12, "convert_color", (), {"src_format": "i420", "dst_format": "rgb", "chroma_filter": "linear"}),
    (GRAY, "convert_color", (), {"src_format": "bayer_gbrg", "dst_format": "gray"}),
    (RGB, "convolve", (np.ones((11, 11), np.float32) / 100,), {}),
    (GRAY, "distance_transform", (), {}),
    (RGB, "gradient", (), {}),
    (GRAY, "harris_response", (), {}),
    (RGB, "histogram", (16,), {}),
    (GRAY, "histogram", ([0, 5, 90, 200],), {}),
    (RGB, "integral", (), {}),
    (GRAY, "label", (), {}),
    (RGB, "lookup", (TABLE,), {}),
    (RGB, "lookup_3d", (np.random.default_rng(0).random((5, 5, 5, 3), np.float32),), {}),
    (GRAY, "measure", ("deviation",), {}),
    (RGB, "morphology", ("top_hat", np.eye(5, dtype=bool)), {}),
    (RGB, "pad", (), {"top": 2, "left": 5, "border": "wrap"}),
    (NV12, "preprocess", (), {"format": "nv12", "width": 32, "height": 32, "mean": 0.5}),
    (RGB, "pyramid_down", (), {}),
    (RGB, "pyramid_up", (), {}),
    (RGB, "resize", (), {"width": 20, "height": 7, "antialias": True}),
    (RGB, "rotate", (30,), {}),
    (RGB, "split_channels", (), {}),
    (RGB, "transpose", (), {}),
    (GRAY, "watershed", (), {}),
]


@pytest.mark.parametrize(("shape", "name", "arguments", "keywords"), CALLS, ids=[call[1] for call in CALLS])
def test_an_operation_is_a_stage(back_end, rng, shape, name, arguments, keywords):
    operation, image = getattr(opp, name), rng.integers(0, 256, shape, np.uint8)
    pipeline = opp.Pipeline()
    pipeline.stage(operation, pipeline.stage(opp.bitwise_not, pipeline.input(shape, "uint8")), *arguments, **keywords)
    results, expected = pipeline(back_end.array(image)), operation(~image, *arguments, **keywords)
    if not isinstance(expected, tuple):
        results, expected = (results,), (expected,)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(back_end.numpy(result), wanted, strict=True)


def test_frames_become_a_batch_of_tensors(back_end, rng):
    frames = rng.integers(0, 256, (5, *NV12), np.uint8)
    options = {"format": "nv12", "width": 32, "height": 32}
    pipeline = opp.Pipeline()
    pipeline.stage(opp.preprocess, pipeline.input(NV12, "uint8"), **options)
    np.testing.assert_array_equal(back_end.numpy(pipeline(back_end.array(frames))), opp.preprocess(frames, **options))


def test_a_stage_keeps_its_own_copy_of_a_table(rgb):
    table, pipeline = TABLE.copy(), opp.Pipeline()
    pipeline.stage(opp.lookup, pipeline.input(rgb.shape, "uint8"), table)
    table[:] = 0
    np.testing.assert_array_equal(pipeline(rgb), ~rgb)


def test_errors_name_the_stage_and_leave_the_pipeline_as_it_was(rgb):
    pipeline = sharpening()
    gray = pipeline.input((48, 64), "float32")
    for error, text, call in [
        (ValueError, "stage 5, gaussian_blur: sigma is -1", (opp.gaussian_blur, gray, -1)),
        (TypeError, "stage 5, bitwise_not: .* float32", (opp.bitwise_not, gray)),
        (
            ValueError,
            "stage 5, add: .*make both images of the pipeline",
            (opp.add, gray, np.ones((48, 64), np.float32)),
        ),
        (ValueError, "stage 5, add: it takes no placeholder", (opp.add, rgb, 1)),
        (ValueError, "not a placeholder of this pipeline", (opp.add, opp.Pipeline().input((2, 2), "uint8"), 1)),
        (TypeError, "not one of opp's operations", (np.add, gray, 1)),
    ]:
        with pytest.raises(error, match=text):
            pipeline.stage(*call)
    floats = np.ones((48, 64), np.float32)
    np.testing.assert_array_equal(pipeline(rgb, floats), sharpen(rgb))
    with pytest.raises(TypeError, match="no constant 'gain'"):
        pipeline(rgb, floats, gain=1)
    with pytest.raises(ValueError, match="stage 3, multiply: value has 2"):
        pipeline(rgb, floats, amount=(1, 2))
    with pytest.raises(ValueError, match=r"inputs\[0\] has shape \(48, 64\), but must be HWC"):
        pipeline(floats, floats)


@pytest.mark.parametrize("shape", [(3, 80, 4), (3, 2, 2), (3, 5, 3), (2, 3, 80, 1)])
@pytest.mark.parametrize("layout", ["CHW", None])
def test_every_stage_keeps_the_layout_of_the_input_for_a_narrow_image(back_end, rng, layout, shape):
    pipeline = opp.Pipeline()
    floats = pipeline.stage(opp.convert, pipeline.input((3, 48, 64), "uint8", layout=layout), dtype="float32")
    blurred = pipeline.stage(opp.gaussian_blur, pipeline.stage(opp.add, floats, (1, 2, 3)), 1)
    pipeline.output(blurred, pipeline.stage(opp.measure, blurred, "mean"))
    planes = rng.integers(0, 256, shape, np.uint8)
    expected = ndimage.gaussian_filter(planes + np.float64([[[1]], [[2]], [[3]]]), 1, mode="nearest", axes=(-2, -1))
    image, means = map(back_end.numpy, pipeline(back_end.array(planes)))
    np.testing.assert_allclose(image, expected, atol=1e-3)
    np.testing.assert_allclose(means, expected.mean((-2, -1)), atol=1e-3)


def test_a_stage_that_makes_a_narrow_image_hands_on_its_layout(rgb):
    pipeline = opp.Pipeline()
    tensor = pipeline.stage(opp.preprocess, pipeline.input(rgb.shape, "uint8"), width=4, height=20)
    pipeline.stage(opp.mirror, tensor)
    np.testing.assert_array_equal(pipeline(rgb), opp.preprocess(rgb, width=4, height=20)[:, :, ::-1])


def test_an_input_that_fits_two_layouts_is_asked_about_by_the_first_stage_that_cares(rng):
    pipeline = opp.Pipeline()
    doubled = pipeline.stage(opp.multiply, pipeline.stage(opp.copy, pipeline.input((3, 80, 4), "float32")), 2)
    with pytest.raises(ValueError, match=r"stage 3, gaussian_blur: .* Pipeline\.input, with layout='CHW'"):
        pipeline.stage(opp.gaussian_blur, doubled, 1)
    planes = rng.random((3, 80, 4), np.float32)
    np.testing.assert_array_equal(pipeline(planes), planes * 2)
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy(planes), planes * 2)


def summing():
    pipeline = opp.Pipeline()
    image = pipeline.input((6, 5), "uint8")
    pipeline.output(pipeline.stage(opp.add, image, 1), pipeline.stage(opp.measure, image, "sum"))
    return pipeline


@pytest.mark.parametrize("batch", [(), (2,)])
def test_a_statistic_goes_only_into_an_out_that_suits_it(mutable_library, batch):
    def zeros(shape, dtype):
        return mutable_library.array(np.zeros((*batch, *shape), dtype))

    image, first = mutable_library.array(np.full((*batch, 6, 5), 100, np.uint8)), zeros((6, 5), np.uint8)
    for error, text, out in [
        (TypeError, "out has dtype uint8, but must have int64", zeros((), np.uint8)),
        (TypeError, "out has dtype float32, but must have int64", zeros((), np.float32)),
        (ValueError, "out has shape", zeros((1,), np.int64)),
        (TypeError, "out is 0, but must be a NumPy", 0),
    ]:
        with pytest.raises(error, match=text):
            summing()(image, out=(first, out))
    assert not first.any()
    total = zeros((), np.int64)
    assert summing()(image, out=(first, total))[1] is total
    assert (total == 3000).all()


def test_planes_that_lie_apart_go_only_into_an_out_of_their_dtype(back_end):
    pipeline = opp.Pipeline()
    pipeline.stage(opp.add, pipeline.input((3, 6, 5), "uint8"), 200, dtype="int16")
    planes = back_end.array(np.full((3, 6, 5), 100, np.uint8))
    with pytest.raises(TypeError, match="out has dtype uint8, but must have int16"):
        pipeline(planes, out=back_end.array(np.zeros((3, 9, 5), np.uint8))[:, :6])
    assert (pipeline(planes, out=back_end.array(np.zeros((3, 9, 5), np.int16))[:, :6]) == 300).all()


def test_it_pickles(rgb):
    copy = pickle.loads(pickle.dumps(sharpening()))
    np.testing.assert_array_equal(copy(rgb, amount=3), sharpen(rgb, 3))
    assert copy.margin() == (4, 4, 1)


def test_a_pickle_of_the_first_format_opens(checkout, rgb):
    stored = pickle.loads((checkout / "tests/data/pipeline-1.pickle").read_bytes())
    np.testing.assert_array_equal(stored(rgb), sharpen(rgb))


def test_a_cuda_graph_replays_it(gpu_library, rgb):
    cupy = gpu_library("cupy").module
    pipeline = opp.Pipeline()
    blurred = pipeline.stage(opp.gaussian_blur, pipeline.input(rgb.shape, "uint8"), 1.0)
    pipeline.stage(opp.add, pipeline.stage(opp.box_filter, blurred, 3), 7)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        image = cupy.asarray(rgb)
        out = pipeline(image)
        stream.begin_capture()
        pipeline(image, out=out)
        graph = stream.end_capture()
        image[:] = 255 - image
        graph.launch(stream)
        np.testing.assert_array_equal(out.get(), pipeline(255 - rgb))


def test_it_takes_every_form_of_batch(back_end):
    pipelines = {"HWC": sharpening(), "CHW": sharpening((3, 48, 64))}
    check_batches(back_end, lambda src, layout: pipelines[layout.removeprefix("N")](src))


def test_lists_go_with_shared_inputs_and_into_one_array(mutable_library, rng):
    pipeline = opp.Pipeline()
    total = pipeline.stage(opp.add, pipeline.input((6, 9), "uint8"), pipeline.input((6, 9), "uint8"))
    pipeline.output(total, pipeline.stage(opp.measure, total, "sum"))
    batch = rng.integers(0, 100, (5, 6, 9), np.uint8)
    images, shared = [mutable_library.array(image) for image in batch], mutable_library.array(batch[0])
    out = mutable_library.array(np.zeros_like(batch))
    totals, sums = pipeline(images, shared, out=(out, None))
    assert totals is out
    np.testing.assert_array_equal(mutable_library.numpy(out), batch + batch[0])
    assert [int(one) for one in sums] == (batch + batch[0]).sum((1, 2)).tolist()
    assert pipeline([], shared) == ([], [])
    with pytest.raises(ValueError, match=r"have \[4, 5\] images"):
        pipeline(images, images[1:])
