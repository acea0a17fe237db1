"""NPP 13.2's conversions against their formulas. NVIDIA's own scramble NV12, P010 and P016, and ignore halves."""

import ctypes
import re

import numpy as np
import pytest
from by_hand import Api, pointers_to, with_step
from every_function import ALL_FUNCTIONS
from every_function.c_types import Size, element
from numpy.testing import assert_allclose, assert_array_equal

#: For each NppiColorSpace: the weights of red and blue in luma, and the largest U and V.
SPACES = {1: (0.299, 0.114, 0.436, 0.615), 2: (0.2126, 0.0722, 0.5, 0.5), 3: (0.2627, 0.0593, 0.5, 0.5)}
JFIF = 0.299, 0.114, 0.5, 0.5
#: The size of a level of 10 bits.
LEVEL = {"uint8": 1 / 4, "uint16": 65535 / 1023, "float16": 1 / 1023}


def conversions_matching(pattern):
    names = [one.name for one in ALL_FUNCTIONS if one.table.name.endswith("video") and re.search(pattern, one.name)]
    assert names, pattern
    return names


def each_conversion(pattern):
    return pytest.mark.parametrize("name", conversions_matching(pattern))


@pytest.fixture
def api(libraries_of, xp):
    return Api(libraries_of("13.2"), xp)


def to_yuv(kr, kb, u_max, v_max):
    luma = np.array([kr, 1 - kr - kb, kb])
    return np.array([luma, ([0, 0, 1] - luma) * u_max / (1 - kb), ([1, 0, 0] - luma) * v_max / (1 - kr)])


def encoded(rgb, space):
    """In levels of 10 bits, as the next function's source is."""
    return rgb[..., :3].astype(float) / LEVEL[rgb.dtype.name] @ to_yuv(*SPACES[space]).T + [0, 512, 512]


def decoded(yuv, standard, dtype):
    rgb = (yuv - [0, 512, 512]) @ np.linalg.inv(to_yuv(*standard)).T * LEVEL[dtype.name]
    return rgb.clip(0, 1 if dtype.kind == "f" else np.iinfo(dtype).max)


def type_after(word, name):
    return element("Npp" + re.search(word + r"\w*?_(\d+[uf])_", name)[1])[0]


def packed(samples):
    """UYVP, from rows of U, Y, V and Y."""
    bits = (samples[..., None] >> np.arange(10) & 1).astype(np.uint8)
    return np.packbits(bits.reshape(len(samples), -1), axis=1, bitorder="little")


def unpacked(rows):
    return np.unpackbits(rows, axis=1, bitorder="little").reshape(len(rows), -1, 10) @ (1 << np.arange(10))


def rgb_argument(api, rgb, is_planar):
    """Its arrays on the device, and its arguments."""
    planes = api.put(np.moveaxis(rgb, 2, 0) if is_planar else rgb[None])
    return planes, ((pointers_to(planes), planes.strides[1]) if is_planar else (with_step(planes[0]),))


@each_conversion("(NV12|P01.)To")
@pytest.mark.parametrize(("width", "height"), [(1, 1), (7, 5), (70, 6)])
def test_from_two_planes(api, noise, name, width, height):
    source, dtype = np.dtype("u2" if "P01" in name else "u1"), type_after("To", name)
    planes = noise((2, height, width + 3), source, np.iinfo(source).max + 1)
    y, x = np.indices((height, width))
    yuv = np.dstack([planes[0, y, x], planes[1, y // 2, x & ~1], planes[1, y // 2, x | 1]]) / LEVEL[source.name]
    has_alpha, named = "C4" in name, JFIF if "_601" in name else SPACES[3] if "2020" in name else None
    for space, standard in [(None, named)] if named else SPACES.items():
        src, dst = api.put(planes), api.put(np.zeros((height + 1, width + 1, 3 + has_alpha), dtype))
        rest = [] if named else [space, 77][: 1 + has_alpha]
        api(name, pointers_to(src), src.strides[1], with_step(dst), Size(width, height), *rest)
        expected = np.zeros(dst.shape)
        expected[:height, :width, :3] = decoded(yuv, standard, dtype)[..., :: -1 if "BGR" in name else 1]
        expected[:height, :width, 3:] = 77
        assert_allclose(api.get(dst), expected, atol=0.55)


@each_conversion("RGBToNV12")
@pytest.mark.parametrize(("width", "height"), [(1, 1), (7, 5), (70, 6)])
def test_to_nv12_takes_chroma_from_the_upper_rows(api, noise, name, width, height):
    rgb = noise((height, width, 3))
    _planes, source = rgb_argument(api, rgb, "P3" in name)
    dst = api.put(np.zeros((2, height + 1, width + 3), np.uint8))
    api(name, *source, pointers_to(dst), dst.strides[1], Size(width, height), 2)
    yuv, expected = encoded(rgb, 2) / 4, np.zeros(dst.shape)
    left = np.arange(0, width, 2)
    chroma = (yuv[::2, left, 1:] + yuv[::2, np.minimum(left + 1, width - 1), 1:]) / 2
    expected[0, :height, :width] = yuv[..., 0]
    expected[1, : len(chroma), : 2 * len(left)] = chroma.reshape(len(chroma), -1)
    assert_allclose(api.get(dst), expected, atol=0.55)


@each_conversion("YUV420ToNV12")
def test_an_odd_size_has_all_its_chroma_merged(api, noise, name):
    planes = noise((3, 5, 8))
    src, dst = api.put(planes), api.put(np.zeros((2, 5, 8), np.uint8))
    api(name, pointers_to(src), (ctypes.c_int * 3)(8, 8, 8), pointers_to(dst), 8, Size(7, 5))
    assert_array_equal(api.get(dst)[0, :, :7], planes[0, :, :7])
    assert_array_equal(api.get(dst)[1, :3], np.dstack(planes[1:, :3, :4]).reshape(3, 8))


@each_conversion("ToUYVP_10u_..?.C3")
@pytest.mark.parametrize("width", [2, 70])
def test_to_uyvp(api, noise, name, width):
    dtype = type_after("RGB", name)
    rgb = (noise((3, width, 4 if "AC4" in name else 3), float, 1020) * LEVEL[dtype.name]).astype(dtype)
    _planes, source = rgb_argument(api, rgb, "P3" in name)
    dst = api.put(np.zeros((3, width // 2 * 5 + 1), np.uint8))
    api(name, *source, Size(), with_step(dst), Size(width, 3), 2)
    yuv, samples = encoded(rgb, 2), unpacked(api.get(dst)[:, :-1])
    assert_allclose(samples[:, 1::2], yuv[..., 0], atol=0.55)
    assert_allclose(samples[:, ::2], ((yuv[:, ::2, 1:] + yuv[:, 1::2, 1:]) / 2).reshape(3, -1), atol=0.55)
    assert not dst[:, -1].any()


@each_conversion("UYVP_10u_To")
@pytest.mark.parametrize("width", [2, 70])
def test_from_uyvp(api, noise, name, width):
    dtype, has_alpha = type_after("To", name), "AC4" in name
    samples, x = noise((3, 2 * width), int, 1024), np.arange(width)
    src = api.put(packed(samples))
    planes, destination = rgb_argument(api, np.zeros((3, width, 3 + has_alpha), dtype), "P3" in name)
    alpha = 0.5 if dtype.kind == "f" else 77
    api(name, with_step(src), Size(), *destination, Size(width, 3), 3, *[alpha] * has_alpha)
    result = np.dstack(api.get(planes))
    yuv = np.dstack([samples[:, 2 * x + 1], samples[:, x // 2 * 4], samples[:, x // 2 * 4 + 2]])
    assert_allclose(result[..., :3], decoded(yuv, SPACES[3], dtype), atol=3e-4 if dtype.kind == "f" else 0.55)
    assert (result[..., 3:] == alpha).all()
