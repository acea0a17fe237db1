"""opp.transforms against torchvision's, with the tolerances that docs/transforms.md states."""

import inspect
import itertools
import pickle
import subprocess
import sys
from collections import namedtuple

import numpy as np
import opp.transforms as T
import PIL.Image
import pytest
from batch_forms import count_launches
from numpy.testing import assert_allclose, assert_array_equal
from opp.transforms._sample import Sample

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
tv = pytest.importorskip("torchvision.tv_tensors")
F, Mode = v2.functional, v2.InterpolationMode

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
HEIGHT, WIDTH = 45, 62
SHARED_NAMES = sorted(set(T.__all__) - {"BoundingBoxes", "Image", "InterpolationMode", "KeyPoints", "Mask"})


@pytest.fixture(params=["cpu", "cuda"])
def device(request, gpu_library):
    if request.param == "cuda":
        gpu_library("torch")
    return request.param


def pictures(count=4, channels=3, dtype=torch.uint8, size=(HEIGHT, WIDTH)):
    """Smooth, with some noise."""
    generator = torch.Generator().manual_seed(1)
    coarse = torch.nn.functional.interpolate(
        torch.rand(count, channels, 5, 6, generator=generator), size, mode="bilinear"
    )
    return F.to_dtype(0.9 * coarse + 0.1 * torch.rand(coarse.shape, generator=generator), dtype, scale=True)


def seeded(transform, *inputs):
    torch.manual_seed(3)
    return transform(*inputs)


def drawn(transform, images):
    """The parameters that seeded() uses."""
    sample = Sample((images,), None)
    torch.manual_seed(3)
    if hasattr(transform, "p"):
        sample.uniform(1)
    return transform._draw(sample)


def check_close(ours, theirs, levels=0, outliers=0.0):
    """A level of floats is 1e-5."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    distance = (ours.cpu().double() - theirs.double()).abs() / (1e-5 if ours.is_floating_point() else 1)
    assert (~(distance <= levels)).double().mean() <= outliers, distance.max()


@pytest.mark.parametrize("name", SHARED_NAMES)
def test_the_arguments_and_defaults_are_torchvisions(name):
    def described(library):
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        return [(own.name, own.kind, getattr(own.default, "value", own.default)) for own in parameters]

    assert described(T) == described(v2)


#: The name, the arguments, and the tolerance in levels.
FIXED = [
    *[("Resize", (size, Mode.BILINEAR, None, smooth), 1) for size in [(30, 41), 70] for smooth in (True, False)],
    ("Resize", ((30, 91), Mode.BICUBIC), 1),
    ("Resize", ((30, 91), Mode.BICUBIC, None, False), 1),
    ("Resize", ((30, 124), Mode.NEAREST), 0),
    ("Resize", ((32, 128), Mode.NEAREST_EXACT), 0),
    ("Resize", (40, 2, 50), 1),
    ("Resize", (None, 2, 33), 1),
    *[("CenterCrop", (size,), 0) for size in [20, (22, 31), (50, 33), (48, 67)]],
    ("RandomCrop", ((HEIGHT + 4, WIDTH + 6), [1, 3, 5, 1], False, 1), 0),
    *[
        ("RandomCrop", ((HEIGHT + 4, WIDTH + 6), [3, 2], False, 0, mode), 0)
        for mode in ("edge", "reflect", "symmetric")
    ],
    ("RandomResizedCrop", (24, (2, 3), (0.5, 0.8)), 1),
    ("RandomResizedCrop", (24, (2, 3), (2, 3)), 1),
    ("RandomHorizontalFlip", (1,), 0),
    ("RandomVerticalFlip", (1,), 0),
    ("RandomRotation", ((90, 90), Mode.NEAREST, True), 0),
    ("RandomRotation", ((180, 180),), 0),
    ("ColorJitter", ((1.3, 1.3),), 0.1),
    ("ColorJitter", (None, (0.6, 0.6)), 1),
    ("ColorJitter", (None, None, (1.7, 1.7)), 1),
    ("ColorJitter", (None, None, None, (-0.3, -0.3)), 1),
    ("RandomGrayscale", (1,), 1),
    ("GaussianBlur", ((3, 7), 1.5), 1),
    ("GaussianNoise", (0.21, 0), 0.1),
    ("RandomPosterize", (3, 1), 0),
    ("RandomSolarize", (0.6, 1), 0),
    ("RandomAutocontrast", (1,), 1),
    ("RandomEqualize", (1,), 0.1),
    *[("ToDtype", (dtype, True), 0.1) for dtype in (torch.uint8, torch.int16, torch.float32, torch.float64)],
    *[("ToDtype", (dtype,), 0) for dtype in (torch.int64, torch.float32)],
]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize(("name", "arguments", "levels"), FIXED, ids=[f"{name}{own}" for name, own, _ in FIXED])
def test_fixed_parameters_give_torchvisions_result(device, dtype, name, arguments, levels):
    for channels in (3, 1, 5):
        images = pictures(2, channels, dtype)
        try:
            expected = getattr(v2, name)(*arguments)(images)
        except (TypeError, ValueError):
            with pytest.raises(TypeError):
                getattr(T, name)(*arguments)(images.to(device))
            continue
        kept = images.to(device, copy=True)
        check_close(getattr(T, name)(*arguments)(kept), expected, levels)
        check_close(getattr(T, name)(*arguments)(kept[0]), expected[0], levels)
        check_close(kept, images)


def test_the_nearest_pixel_is_exact_where_a_position_is_on_an_edge(back_end, rng):
    for old, new in [(62, 99), *rng.integers(1, 900, (60, 2)).tolist()]:
        row, places = back_end.array(np.arange(old)[None] + 2**40), np.arange(new)
        _, mask = T.Resize((1, new))(back_end.array(np.zeros((1, old), np.uint8)), T.Mask(row))
        assert_array_equal(back_end.numpy(mask.data)[0] - 2**40, places * old // new)
        image = T.Resize((1, new), Mode.NEAREST_EXACT)(row)
        assert_array_equal(back_end.numpy(image)[0] - 2**40, (2 * places + 1) * old // (2 * new))


def annotated(image, format, device="cpu"):
    """A sample with everything that follows an image."""
    canvas = {"canvas_size": tuple(image.shape[-2:]), "device": device}
    boxes = tv.BoundingBoxes([[5.0, 8, 20, 30], [30, 2, 44, 17], [22, 18, 28, 26]], format="XYXY", **canvas)
    if format in ("XYXY", "XYWH", "CXCYWH"):
        boxes = F.convert_bounding_box_format(boxes, new_format=format)
    else:
        rotated = [[28.0, 22, 9, 4, 25], [30, 20, 3, 7, -40]]
        boxes = tv.BoundingBoxes(rotated, format="CXCYWHR", clamping_mode=None, **canvas)
        boxes = F.convert_bounding_box_format(boxes, new_format=format)
    points = tv.KeyPoints([[[3.0, 4], [40, 31]], [[20.5, 9], [0, 0]]], **canvas)
    masks = tv.Mask(image[:2].long() // 40, device=device)
    return {"image": tv.Image(image, device=device), "masks": masks, "boxes": boxes, "points": points, "label": 7}


def resized_crop(transform, images):
    for x, y, width, height in np.transpose(drawn(transform, images)).tolist():
        yield lambda part: F.resized_crop(part, y, x, height, width, transform.size)  # noqa: B023


def padded_crop(transform, images):
    for x, y in np.transpose(drawn(transform, images)[:2]).tolist():
        yield lambda part: F.crop(part, y, x, *transform.size)  # noqa: B023


def mode_for(transform, part):
    return {"interpolation": transform.interpolation} if isinstance(part, tv.Image) else {}


def rotation(transform, images):
    for angle in drawn(transform, images).tolist():
        options = {"angle": angle, "expand": transform.expand, "center": transform.center}
        yield lambda part: F.rotate(part, **options, **mode_for(transform, part))  # noqa: B023


def affine(transform, images):
    angles, shifts, scales, shears = drawn(transform, images)
    for numbers in zip(
        angles.tolist(), np.transpose(shifts).tolist(), scales.tolist(), np.transpose(shears).tolist(), strict=True
    ):
        yield lambda part: F.affine(part, *numbers, center=transform.center, **mode_for(transform, part))  # noqa: B023


def perspective(transform, images):
    for image, corners in zip(images, np.transpose(drawn(transform, images)).tolist(), strict=True):
        bottom, right = image.shape[-2] - 1, image.shape[-1] - 1
        yield lambda part: F.perspective(part, [[0, 0], [right, 0], [right, bottom], [0, bottom]], corners)  # noqa: B023


def always(function):
    return lambda transform, images: [function] * len(images)


GEOMETRIC = {
    "resized crop": (T.RandomResizedCrop((32, 16)), resized_crop),
    "crop": (T.RandomCrop((30, 40)), padded_crop),
    "padded crop": (T.RandomCrop((52, 60), padding=2, pad_if_needed=True), padded_crop),
    "resize": (T.Resize((64, 32)), always(v2.Resize((64, 32)))),
    "center crop": (T.CenterCrop((31, 40)), always(v2.CenterCrop((31, 40)))),
    "left to right": (T.RandomHorizontalFlip(1), always(F.horizontal_flip)),
    "top to bottom": (T.RandomVerticalFlip(1), always(F.vertical_flip)),
    "rotation": (T.RandomRotation(40, Mode.BILINEAR, center=[20, 25]), rotation),
    "expansion": (T.RandomRotation(180, Mode.BILINEAR, expand=True), rotation),
    "affine": (T.RandomAffine(30, (0.1, 0.2), (0.8, 1.2), (-9, 9, -5, 5), Mode.BILINEAR), affine),
    "perspective": (T.RandomPerspective(0.4, 1), perspective),
}


def as_corners(boxes):
    is_rotated = boxes.shape[-1] > 4
    return F.convert_bounding_box_format(boxes, new_format="XYXYXYXY") if is_rotated else boxes


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH", "XYWHR", "CXCYWHR", "XYXYXYXY"])
@pytest.mark.parametrize("name", GEOMETRIC)
def test_everything_in_a_list_of_samples_follows_its_image(device, name, format):
    transform, references = GEOMETRIC[name]
    images = [pictures(1, size=size)[0] for size in [(HEIGHT, WIDTH), (50, 47), (64, 64)]]
    results = seeded(transform, [annotated(image, format, device) for image in images])
    for image, result, reference in zip(images, results, references(transform, images), strict=True):
        sample = annotated(image, format)
        assert [type(part) for part in result.values()] == [type(part) for part in sample.values()]
        check_close(result["image"], reference(sample["image"]), 1)
        check_close(result["masks"], reference(sample["masks"]), outliers=0.002)
        for key in ("boxes", "points"):
            ours, theirs = result[key], reference(sample[key])
            assert (ours.canvas_size, ours.device.type) == (result["image"].shape[-2:], device)
            if key == "boxes":
                assert ours.format.name == format
                ours, theirs = as_corners(ours), as_corners(theirs)
            assert_allclose(ours.cpu(), theirs, atol=1 if name == "expansion" else 2e-3)


@pytest.mark.parametrize("name", GEOMETRIC)
def test_marked_arrays_in_a_batch_give_what_tensors_in_a_list_do(back_end, name):
    transform, samples = GEOMETRIC[name][0], [annotated(image, "XYWH") for image in pictures(3)]
    expected = seeded(transform, samples)
    arrays = {key: back_end.array([sample[key].numpy() for sample in samples]) for key in list(samples[0])[:4]}
    marked = T.Mask(arrays["masks"]), T.BoundingBoxes(arrays["boxes"], format="XYWH"), T.KeyPoints(arrays["points"])
    images, *others = seeded(
        transform, back_end.array(back_end.numpy(arrays["image"]).transpose(0, 2, 3, 1).copy()), *marked
    )
    for i, sample in enumerate(expected):
        assert images[i].flags.c_contiguous
        assert_array_equal(back_end.numpy(images[i]).transpose(2, 0, 1), sample["image"])
        for key, part in zip(("masks", "boxes", "points"), others, strict=True):
            assert_allclose(
                back_end.numpy(part[i].data if isinstance(part, list) else part.data[i]), sample[key], atol=1e-4
            )


def test_rotated_boxes_are_cut_to_the_canvas(device):
    boxes, canvas = [[3.0, 20, 30, 8, 30], [30, 20, 10, 6, 10], [-50, -50, 9, 5, 20]], (HEIGHT, WIDTH)

    def cut(library, mode):
        marked = tv.BoundingBoxes(boxes, format="CXCYWHR", canvas_size=canvas, clamping_mode=mode, device=device)
        return library.CenterCrop(canvas)(marked)

    assert_allclose(cut(T, "soft")[:2].cpu(), cut(v2, "soft")[:2].cpu(), atol=1e-3)
    assert not cut(T, "soft")[2, 2:4].any()
    corners = as_corners(cut(T, "hard")).cpu()
    assert corners[0, ::2].min() == pytest.approx(0, abs=1e-4)
    assert_allclose(cut(T, "hard")[1].cpu(), boxes[1], atol=1e-4)


def test_integer_boxes_are_truncated_as_torchvisions():
    boxes = tv.BoundingBoxes([[5, 8, 21, 31], [31, 15, 62, 45]], format="XYXY", canvas_size=(HEIGHT, WIDTH))
    assert_array_equal(T.Resize((27, 20))(boxes), v2.Resize((27, 20))(boxes))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_jitter_has_an_order_for_each_image(device, dtype):
    images, jitter = pictures(40, dtype=dtype, size=(12, 16)), T.ColorJitter(0.4, 0.4, 0.4, 0.1)
    kinds, amounts = drawn(jitter, images).transpose(2, 0, 1)
    assert len(set(map(tuple, kinds))) > 12
    expected = []
    for image, *steps in zip(images, kinds.tolist(), amounts.tolist(), strict=True):
        for kind, amount in zip(*steps, strict=True):
            image = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)[int(kind) - 1](
                image, amount
            )
        expected.append(image)
    result = seeded(jitter, images.to(device))
    check_close(result, torch.stack(expected), 3)
    check_close(result, torch.stack(expected), 0.5, outliers=0.01)


def test_erasing_fills_a_box_of_each_image(device):
    images, erasing = pictures(6, dtype=torch.float32), T.RandomErasing(1, value=(1, 2, 3))
    expected = images.clone()
    for image, (x, y, width, height) in zip(expected, drawn(erasing, images), strict=True):
        image[:, y : y + height, x : x + width] = torch.tensor([1, 2, 3])[:, None, None]
    check_close(seeded(erasing, images.to(device)), expected)
    noisy, inside = seeded(T.RandomErasing(1, value="random"), images.to(device)).cpu(), expected >= 1
    check_close(noisy[~inside], images[~inside])
    assert_allclose([noisy[inside].mean(), noisy[inside].std()], [0, 1], atol=0.05)
    seeded(T.RandomErasing(1, value=(1, 2, 3), inplace=True), images)
    check_close(images, expected)


def test_only_steps_in_place_change_the_callers_array():
    images = pictures(dtype=torch.float32)
    expected = F.normalize(images, MEAN, STD)
    T.Compose([T.Normalize(MEAN, STD, inplace=True), T.RandomErasing(1)])(images)
    check_close(images, expected, 0.1)


def test_parameters_have_torchvisions_distributions():
    stats = pytest.importorskip("scipy.stats")
    images, count = torch.zeros(1, 1, 40, 90, dtype=torch.uint8).expand(4000, -1, -1, -1), 400

    def compare(name, arguments, ours, theirs):
        mine, other = ours(drawn(getattr(T, name)(*arguments), images)), getattr(v2, name)(*arguments)
        others = np.transpose([theirs(other.make_params([images[0]])) for _ in range(count)])
        for own, expected in zip(mine, others, strict=True):
            assert stats.ks_2samp(own, expected, method="asymp").pvalue > 1e-4, name

    def values(*keys):
        return lambda parameters: np.hstack([parameters[key] for key in keys])

    compare("RandomResizedCrop", (8,), list, values("left", "top", "width", "height"))
    compare("RandomCrop", ((50, 20), 2, True), lambda own: [own[0] + 2, own[1] + 8], values("left", "top"))
    compare("RandomErasing", (1, (0.02, 0.1)), np.transpose, values("j", "i", "w", "h"))
    compare("RandomRotation", (30,), lambda own: [own], values("angle"))
    compare(
        "RandomAffine", (9, (0.1, 0.3), (1, 2), (1, 2, 3, 4)), np.vstack, values("angle", "translate", "scale", "shear")
    )
    compare("GaussianBlur", (3,), lambda own: [own, own], values("sigma"))
    factors = values("brightness_factor", "contrast_factor", "saturation_factor", "hue_factor")
    compare(
        "ColorJitter", (1.2, 0.3, (1, 2), 0.1), lambda own: [own[own[..., 0] == k, 1] for k in range(1, 5)], factors
    )
    for dtype in (torch.uint8, torch.float32):
        flat = F.to_dtype(torch.full((3, 99, 99), 128, dtype=torch.uint8), dtype, scale=True)
        ours, theirs = (library.GaussianNoise(0.02, 0.01)(flat).flatten() for library in (T, v2))
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4


def recipes(library=T):
    to_input = [library.ToDtype(torch.float32, scale=True), library.Normalize(MEAN, STD)]
    flips = [library.RandomHorizontalFlip(), library.RandomVerticalFlip()]
    jitter, blur = library.ColorJitter(0.4, 0.4, 0.4, 0.1), library.GaussianBlur(5)
    levels = [
        library.RandomSolarize(128),
        library.RandomPosterize(4),
        library.RandomAutocontrast(),
        library.RandomEqualize(),
    ]
    warps = [library.RandomAffine(20, shear=5), library.RandomPerspective(), library.RandomRotation(9, fill=(1, 2, 3))]
    return {
        "imagenet": [library.RandomResizedCrop(24), flips[0], jitter, library.RandomGrayscale(0.3), blur, *to_input],
        "plain": [library.RandomResizedCrop(24), *flips, *to_input, library.RandomErasing(value="random")],
        "testing": [library.Resize(30), library.CenterCrop(24), *to_input, library.Normalize([1], [2])],
        "crops": [
            *flips,
            library.RandomCrop(40),
            flips[0],
            library.CenterCrop(33),
            library.Resize((20, 50), Mode.NEAREST),
        ],
        "colours": [library.RandomCrop(32, 4), jitter, flips[1], library.RandomApply([jitter]), *levels[:2], *to_input],
        "all": [*warps, *levels, library.RandomApply([blur, library.GaussianNoise()]), library.RandomResizedCrop(24)],
    }


@pytest.mark.parametrize("is_list", [False, True])
@pytest.mark.parametrize("name", recipes())
def test_a_compose_gives_what_its_steps_give_one_by_one_on_the_cpu(device, name, is_list):
    images = [pictures(1, size=(44 + 3 * i, 70 - 2 * i))[0] for i in range(9)] if is_list else pictures(9)
    expected = images
    torch.manual_seed(3)
    for step in recipes()[name]:
        expected = step(expected)
    result = seeded(
        T.Compose(recipes()[name]), [image.to(device) for image in images] if is_list else images.to(device)
    )
    check_close(result, expected, 0.1)
    assert result.is_contiguous()
    check_close(result, seeded(T.Compose(recipes()[name]), images), 0.1 if name == "testing" else 0)


@pytest.mark.parametrize("name", recipes())
def test_launches_do_not_grow_with_the_batch_and_nothing_waits(gpu_library, name):
    cupy, compose = gpu_library("cupy"), T.Compose(recipes()[name])
    few, many = (cupy.array(pictures(count).numpy()) for count in (32, 256))
    assert count_launches(lambda: compose(many)) <= count_launches(lambda: compose(few)) + 2


@pytest.mark.parametrize(
    "step",
    [
        T.ColorJitter((2, 2)),
        T.GaussianBlur(3, 2),
        T.GaussianNoise(0.1, 0),
        T.RandomAffine((20, 20)),
        T.RandomRotation((30, 30), expand=True),
        T.RandomAutocontrast(1),
        T.RandomEqualize(1),
        T.RandomPosterize(2, 1),
        T.RandomSolarize(0.5, 1),
        T.RandomVerticalFlip(1),
        T.CenterCrop(20),
        T.Compose([T.CenterCrop(20), T.Resize((HEIGHT, WIDTH))]),
        lambda images, masks: (images.mul_(0), masks),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_random_apply_chooses_for_each_image(device, step, dtype):
    images = pictures(8, dtype=dtype).to(device)
    masks = tv.Mask(images[:, 0] > images[:, 1])
    chosen = seeded(lambda: torch.rand(8) < 0.5)
    assert 0 < chosen.sum() < 8
    for results, before, after in zip(
        seeded(T.RandomApply([step]), images, masks), (images, masks), step(images.clone(), masks), strict=True
    ):
        for i, result in enumerate(results):
            check_close(result, (after if chosen[i] else before)[i].cpu())


def test_labels_and_containers_pass_through():
    image, flip, Pair = pictures(1)[0], T.RandomHorizontalFlip(1), namedtuple("Pair", "image label")
    label, other = torch.tensor([3]), torch.rand(3, 4, 5)
    for sample in [(image, label, other), [image, label], Pair(image, 3), {"id": "a", "x": [label, {"image": image}]}]:
        ours, layout = torch.utils._pytree.tree_flatten(flip(sample))
        given, expected_layout = torch.utils._pytree.tree_flatten(sample)
        assert layout == expected_layout
        assert all(
            torch.equal(new, image.flip(-1)) if old is image else new is old
            for new, old in zip(ours, given, strict=True)
        )
    assert flip(other, tv.Image(image))[0] is other
    batch, labels = T.CenterCrop(8)([[image, image[:1, 5:]], ["cat", "dog"]])
    assert (batch.shape, labels) == ((2, 3, 8, 8), ["cat", "dog"])
    assert isinstance(T.Resize(8)([image, image]), list)
    assert T.Compose(recipes()["imagenet"])(pictures()[:0]).shape == (0, 3, 24, 24)


def test_the_images_of_a_tuple_and_the_frames_of_a_video_share_their_parameters():
    compose, image = T.Compose(recipes()["imagenet"]), pictures(1)[0]
    first, second = compose(tv.Image(image), tv.Image(image))
    assert torch.equal(first, second)
    clip = compose(tv.Video(image.expand(4, -1, -1, -1)))
    assert isinstance(clip, tv.Video)
    assert torch.equal(clip[0], clip[3])
    clips = compose(image.expand(2, 4, -1, -1, -1))
    assert torch.equal(clips[1, 0], clips[1, 3])
    assert not torch.equal(clips[0, 0], clips[1, 0])


def test_masks_of_objects_may_differ_in_number(device):
    images = list(pictures(3).to(device))
    masks = [tv.Mask(image[:count] > 128) for image, count in zip(images, (2, 0, 3), strict=True)]
    crop = T.Compose(
        [T.RandomResizedCrop(16, interpolation=Mode.NEAREST), T.RandomHorizontalFlip(), T.RandomRotation(30)]
    )
    for image, own, count in zip(*crop(images, masks), (2, 0, 3), strict=True):
        assert torch.equal(own, image[:count] > 128)


def test_fills_and_dtypes_go_by_type():
    sample = annotated(pictures(1)[0], "XYXY")
    steps = [
        ("RandomAffine", {"degrees": (90, 90), "scale": (0.01, 0.01), "fill": {tv.Mask: 9, "others": (1, 2, 3)}}),
        ("ToDtype", {"dtype": {tv.Image: torch.float32, tv.Mask: torch.uint8, "others": None}, "scale": True}),
    ]
    ours, theirs = (
        lib.Compose([getattr(lib, name)(**keywords) for name, keywords in steps])(sample) for lib in (T, v2)
    )
    check_close(ours["image"], theirs["image"], 1)
    check_close(ours["masks"], theirs["masks"])


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_pil_images_come_back_as_such_until_they_are_converted(mode):
    photo = F.to_pil_image(pictures(1)[0]).convert(mode)
    for steps in (
        lambda lib: [lib.Resize(30), lib.CenterCrop(24), lib.RandomHorizontalFlip(1)],
        lambda lib: [lib.Resize(30), lib.ToImage(), lib.ToDtype(torch.float32, scale=True), lib.Normalize([0.5], [2])],
        lambda lib: [lib.ToImage()],
    ):
        (ours, label), (theirs, _) = (lib.Compose(steps(lib))(photo, 5) for lib in (T, v2))
        assert (type(ours), label, getattr(ours, "mode", 0) == mode) == (
            type(theirs),
            5,
            isinstance(ours, PIL.Image.Image),
        )
        assert_allclose(
            np.asarray(ours, float), np.asarray(theirs, float), atol=1 if isinstance(ours, PIL.Image.Image) else 0.002
        )
    check_close(T.ToTensor()(photo), F.to_dtype(F.pil_to_tensor(photo), scale=True), 0.1)


def test_a_palette_is_kept_and_not_interpolated():
    labels = F.to_pil_image(pictures(1)[0]).quantize(7)
    result = T.Resize((90, 124))(labels)
    assert (result.mode, result.getpalette()) == ("P", labels.getpalette())
    assert_array_equal(result, np.kron(labels, np.ones((2, 2))))


def test_other_callables_get_the_sample_as_it_stands():
    images = pictures()
    steps = [T.CenterCrop(20), lambda x, label: (255 - x, label + 1), v2.Pad(1), T.RandomVerticalFlip(1)]
    result, label = T.Compose(steps)(images, 1)
    assert label == 2
    assert torch.equal(result, F.pad(255 - F.center_crop(images, 20), [1]).flip(-2))


class Repeats(torch.utils.data.Dataset):
    def __init__(self, transform):
        self.transform, self.image = transform, pictures(1)[0]

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.transform(self.image)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("start", "seed"), [("fork", None), ("fork", 5), ("spawn", 5)])
def test_workers_and_epochs_do_not_repeat_one_another(start, seed):
    def epochs(count):
        compose = T.Compose([T.RandomResizedCrop(8), T.GaussianNoise()])
        dataset = Repeats(compose if seed is None else compose.seed(seed))
        loader = torch.utils.data.DataLoader(dataset, None, num_workers=2, multiprocessing_context=start)
        return [image.numpy().tobytes() for _ in range(count) for image in loader]

    if start == "spawn":
        assert len(set(epochs(1))) == 4
    else:
        assert len(set(seeded(epochs, 2))) == 8
        assert seeded(epochs, 1) == seeded(epochs, 1)


def test_a_seed_of_its_own_survives_pickling_and_leaves_pytorchs_alone():
    images, state = pictures(), torch.get_rng_state()
    compose = T.Compose(list(itertools.chain(recipes()["all"], recipes()["imagenet"]))).seed(1)
    copy, first = pickle.loads(pickle.dumps(compose)), compose(images)
    assert torch.equal(copy(images), first)
    assert not torch.equal(compose(images), first)
    assert torch.equal(compose.seed(1)(images), first)
    assert torch.equal(torch.get_rng_state(), state)


def test_numpy_users_need_no_pytorch_and_their_forks_differ():
    code = """import multiprocessing, sys, numpy as np, opp.transforms as T
noise = T.Compose([T.RandomResizedCrop(8), T.GaussianNoise(), T.ToImage(), T.ToDtype(np.float32, scale=True)])
def work(_): return noise(np.zeros((9, 9, 3), np.uint8)).tobytes()
def forks():
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        return set(pool.map(work, range(3), 1))
work(0)
unseeded = forks()
noise.seed(1)
print(len(unseeded | forks()), {"torch", "torchvision", "PIL"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "6 set()\n"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Compose", (len,)),
        ("Compose", ([],)),
        ("RandomApply", ([abs], 2)),
        ("Resize", ((1, 2, 3),)),
        ("Resize", (None,)),
        ("Resize", (8, 2, 8)),
        ("Resize", ((8, 8), 2, 20)),
        ("CenterCrop", ((1, 2, 3),)),
        ("RandomCrop", (99,)),
        ("RandomCrop", (8, (1, 2, 3))),
        ("RandomCrop", (8, 1, False, "white")),
        ("RandomCrop", (8, 1, False, 0, "wrap")),
        ("RandomResizedCrop", (8, 0.5)),
        ("RandomHorizontalFlip", (-1,)),
        ("RandomRotation", (-5,)),
        ("RandomRotation", (5, Mode.NEAREST, False, 3)),
        ("RandomAffine", (5, (0, 2))),
        ("RandomAffine", (5, None, (0, 1))),
        ("RandomAffine", (5, None, None, (1, 2, 3))),
        ("RandomPerspective", (2,)),
        ("ColorJitter", (-1,)),
        ("ColorJitter", ((1, 2, 3),)),
        ("ColorJitter", (0, 0, 0, 0.6)),
        ("GaussianBlur", (4,)),
        ("GaussianBlur", (3, (2, 1))),
        ("GaussianBlur", (3, None)),
        ("GaussianNoise", (0, -1)),
        ("RandomPosterize", (9, 1)),
        ("RandomSolarize", (256, 1)),
        ("RandomErasing", (1, (0.1, 2))),
        ("RandomErasing", (1, (0.1, 0.2), (1, 2), "noise")),
        ("RandomErasing", (1, (0.1, 0.2), (1, 2), (1, 2))),
        ("ToDtype", ("floats",)),
        ("Normalize", (MEAN, STD)),
    ],
)
def test_a_bad_argument_raises_what_torchvision_does(name, arguments):
    with pytest.raises((TypeError, ValueError)) as theirs:
        getattr(v2, name)(*arguments)(pictures())
    with pytest.raises(theirs.type):
        getattr(T, name)(*arguments)(pictures())


def test_a_sample_whose_parts_do_not_fit_is_refused():
    images, crop = pictures(), T.RandomCrop(8)
    for sample, words in [
        ((images, T.Mask(images[:, 0, 1:])), "sizes"),
        ((images, T.Mask(images[0, 0])), "first axis"),
        ((images, T.BoundingBoxes(np.zeros((3, 4)))), "first axis"),
        ((images, [T.KeyPoints(np.zeros((3, 2)))] * 2), "list of 2"),
        ([images[0], images[0, :2]], "channels"),
        ([{"image": tv.Image(images[0])}, {"picture": tv.Image(images[0])}], "same keys"),
    ]:
        with pytest.raises(ValueError, match=words):
            crop(sample)
    with pytest.raises(TypeError, match="no image"):
        crop("cat.jpg")
