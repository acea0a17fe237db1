"""The arrays that users have: every library, layout and stride."""

import tracemalloc

import numpy as np
import opp
import pytest
from numpy.testing import assert_array_equal


def shrink(array, **options):
    return opp.resize(array, width=9, height=7, filter="cubic", **options)


@pytest.fixture
def batch(rng):
    return rng.integers(0, 256, (2, 20, 30, 3), np.uint8)


def test_every_function_returns_the_kind_it_is_given(library, batch):
    frame = batch[0, :18, :, 0]
    calls = [
        (shrink, batch),
        (opp.copy, batch),
        (opp.split_channels, batch),
        (opp.merge_channels, batch[0].transpose(2, 0, 1)),
        (lambda a: opp.pad(a, left=2, top=1, value=(1, 2, 3)), batch.transpose(0, 3, 1, 2)),
        (lambda a: opp.convert(a, dtype="float16", scale=0.5), batch),
        (lambda a: opp.divide(opp.subtract(opp.multiply(opp.add(a, 1), 2), (1, 2, 3)), 3), batch.astype(np.float32)),
        (lambda a: opp.convert_color(a, src_format="nv12", dst_format="bgr"), frame),
        (lambda a: opp.preprocess(a, width=16, height=16), batch.transpose(0, 3, 1, 2)),
    ]
    for call, values in calls:
        given = library.array(np.ascontiguousarray(values))
        result = call(given)
        assert type(result) is type(given)
        assert result.device == given.device
        assert_array_equal(library.numpy(result), call(values), strict=True)


def test_layouts_agree(library, batch):
    expected = np.stack([shrink(image) for image in batch])
    for values, layout, wanted in [
        (batch, None, expected),
        (batch.transpose(0, 3, 1, 2), None, expected.transpose(0, 3, 1, 2)),
        (batch[0].transpose(2, 0, 1), None, expected[0].transpose(2, 0, 1)),
        (batch[0, ..., 1], None, expected[0, ..., 1]),
        (batch[0, ..., :1], None, expected[0, ..., :1]),
        (batch[..., 2], "NHW", expected[..., 2]),
    ]:
        assert_array_equal(library.numpy(shrink(library.array(np.ascontiguousarray(values)), layout=layout)), wanted)
    many = np.tile(batch[0].transpose(2, 0, 1), (4, 1, 1))
    assert_array_equal(library.numpy(shrink(library.array(many), layout="CHW"))[9:], expected[0].transpose(2, 0, 1))


VIEWS = {
    "region": lambda a: a[:, 2:17, 3:21],
    "upside down": lambda a: a[:, ::-1],
    "reversed batch": lambda a: a[::-1],
    "mirrored": lambda a: a[:, :, ::-1],
    "bgr": lambda a: a[..., ::-1],
    "two of three channels": lambda a: a[..., :2],
    "every other pixel": lambda a: a[:, ::2, ::2],
    "one channel": lambda a: a[0, ..., 1],
    "channels first": lambda a: a.transpose(0, 3, 1, 2),
    "rotated": lambda a: a.transpose(0, 2, 1, 3),
    "one row": lambda a: a[0, 5:6, :8],
    "one column": lambda a: a[0, :, 5:6],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_as_source_and_as_out(back_end, batch, view):
    clean = np.ascontiguousarray(view(batch))
    assert_array_equal(back_end.numpy(shrink(view(back_end.array(batch)))), shrink(clean))

    canvas, expected = back_end.array(batch), batch.copy()
    out = view(canvas)
    assert opp.multiply(back_end.array(clean), 0.5, out=out) is out
    view(expected)[...] = np.rint(clean * 0.5)
    assert_array_equal(back_end.numpy(canvas), expected)
    opp.add(out, 1, out=out)
    view(expected)[...] += 1
    assert_array_equal(back_end.numpy(canvas), expected)


def test_unusual_numpy_arrays(batch, tmp_path):
    image = batch[0].astype(np.uint16) * 200
    read_only = image.copy()
    read_only.flags.writeable = False
    misaligned = np.frombuffer(b"\0" + image.tobytes(), np.uint16, offset=1).reshape(image.shape)
    np.save(tmp_path / "image.npy", image)
    mapped = np.load(tmp_path / "image.npy", mmap_mode="r")
    for array in (read_only, misaligned, mapped, image.astype(">u2"), np.asfortranarray(image)):
        assert_array_equal(shrink(array), shrink(image))
    rows = np.broadcast_to(image[:1], image.shape)
    assert_array_equal(shrink(rows), shrink(rows.copy()))
    assert shrink(batch[:0]).shape == (0, 7, 9, 3)
    assert opp.add(batch[0, :0], 1).shape == (0, 30, 3)


@pytest.mark.parametrize("name", ["region", "upside down", "reversed batch", "channels first"])
def test_no_copy_is_made_of_a_view(name):
    source = VIEWS[name](np.zeros((8, 300, 400, 3), np.float32))
    out = shrink(source)
    tracemalloc.start()
    shrink(source, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.nbytes / 10


def test_out_gives_the_size_and_the_dtype(mutable_library, batch):
    source = mutable_library.array(batch)
    out = mutable_library.array(np.zeros((2, 7, 9, 3), np.uint8))
    assert opp.resize(source, filter="cubic", out=out) is out
    assert_array_equal(mutable_library.numpy(out), shrink(batch))
    wide = mutable_library.array(np.zeros(batch.shape, np.int32))
    assert_array_equal(mutable_library.numpy(opp.convert(source, scale=-2, out=wide)), batch * np.int32(-2))


def test_one_size_keeps_the_proportions(batch):
    assert opp.resize(batch, width=np.int64(15)).shape == (2, 10, 15, 3)
    assert opp.resize(batch, height=50).shape == (2, 50, 75, 3)
    assert_array_equal(opp.resize(np.float32([0, 120]), width=4), [0, 30, 90, 120])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", ["torch", "jax.numpy"])
def test_short_floats(name, dtype, batch):
    module = pytest.importorskip(name)
    source = module.asarray(batch)
    exact = opp.preprocess(source, width=8, height=8, mean=0.5)
    short = opp.preprocess(source, width=8, height=8, mean=0.5, dtype=getattr(module, dtype))
    assert short.dtype == getattr(module, dtype)
    assert (short == module.asarray(exact, dtype=short.dtype)).all()


def test_preprocess_takes_batches_of_any_sizes(library, batch):
    frames = [batch[0], batch[1, :11, :25], batch[1, ..., 0]]
    crops = [None, (1, 2, 20, 9), (0, 0, 5, 5)]
    options = {"width": 12, "height": 10, "order": "bgr", "fill": 114, "mean": (0.1, 0.2, 0.3)}
    result = library.numpy(opp.preprocess([library.array(frame) for frame in frames], crop=crops, **options))
    cropped = [frames[0], frames[1][2:, 1:21], frames[2][:5, :5]]
    assert_array_equal(result, np.stack([opp.preprocess(frame, **options) for frame in cropped]))
    assert opp.preprocess(frames[2], width=12, height=10, order="gray").shape == (1, 10, 12)
    assert opp.preprocess(frames[0], out=np.empty((1, 3, 10, 12), np.float16), **options).shape == (1, 3, 10, 12)


def test_nv12_in_one_array_or_two(rng):
    frames = rng.integers(0, 256, (2, 18, 20), np.uint8)
    formats = {"src_format": "nv12", "dst_format": "rgb"}
    expected = np.stack([opp.convert_color(frame, **formats) for frame in frames])
    y, uv = frames[:, :12], frames[:, 12:]
    for source in (frames, frames[..., None], (y, uv), (y, uv.reshape(2, 6, 10, 2))):
        assert_array_equal(opp.convert_color(source, **formats), expected)
    assert_array_equal(opp.convert_color((y[0, :11, :19], uv[0]), **formats), expected[0, :11, :19])
    size = {"width": 8, "height": 8}
    assert_array_equal(
        opp.preprocess([(y[0], uv[0]), frames[1]], format="nv12", **size), opp.preprocess(expected, **size)
    )
