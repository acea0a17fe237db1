"""How alike two images are, and where one is like the other."""

from typing import Literal

from . import _core
from ._types import Array, DType, Layout

MatchMethod = Literal[
    "correlation",
    "normalized_correlation",
    "covariance",
    "normalized_covariance",
    "squared_distance",
    "normalized_squared_distance",
]


def ssim(
    src: Array,
    other: Array,
    *,
    peak: float | None = None,
    window: Literal["gaussian", "uniform"] = "gaussian",
    multiscale: bool = False,
    k1: float = 0.01,
    k2: float = 0.03,
    layout: Layout | None = None,
) -> Array:
    """Scores how alike two images look, by the structural similarity (SSIM) of Wang et al. It serves as a loss too.

    Parameters
    ----------
    {src}
    other : array or list of arrays
        The image to compare with, of the same dtype. It broadcasts.
    peak : float, optional
        The range of the levels, such as 1 or 255. By default it is that of an integer dtype, or 1 for bool; floats
        need it.
    window : {"gaussian", "uniform"}, default "gaussian"
        The paper's window of 11 x 11 with a sigma of 1.5 pixels, or scikit-image's default of 7 x 7.
    multiscale : bool, default False
        Gives MS-SSIM, over five scales, each half the size of the last.
    k1 : float, default 0.01
        The share of `peak` that steadies the comparison of dark means.
    k2 : float, default 0.03
        The share of `peak` that steadies the comparison of low contrasts.
    {layout}

    Returns
    -------
    array
        The mean over the windows that lie inside the image, for each image and channel. It is 1 for equal images.

    Examples
    --------
    >>> image = np.arange(144, dtype=np.uint8).reshape(12, 12)
    >>> round(float(opp.ssim(image, image // 2)), 2)
    0.66
    """
    return _core.ssim(src, other, peak, window, multiscale, k1, k2, layout)[0]


def match_template(
    src: Array,
    pattern: Array | _core.Each,
    method: MatchMethod = "normalized_covariance",
    *,
    extent: Literal["valid", "same", "full"] = "valid",
    pool_channels: bool = True,
    undefined: float | None = None,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Finds where a small pattern appears in an image, by scoring it at every position.

    Parameters
    ----------
    {src}
    pattern : array
        What to look for, with the dtype and the channels of `src`, and up to 8,192 pixels a side. `opp.each(patterns)`
        gives each image of a batch its own.
    method : str, default "normalized_covariance"
        "correlation" sums the products of the window and the pattern, and "covariance" does so after each has lost its
        mean. "squared_distance" sums their squared differences, so that the best score is the lowest.
        "normalized_correlation", "normalized_covariance" and "normalized_squared_distance" divide those by the product
        of the two norms.
    extent : {"valid", "same", "full"}, default "valid"
        Where the pattern is tried: inside the image, with its centre on each pixel, or wherever the two overlap.
        Outside the image there are zeros.
    pool_channels : bool, default True
        Gives one score for all channels together, and not one for each.
    undefined : float, optional
        The normalised score, which has no unit, where a norm is 0, as for the covariance of a flat window. By default
        it is 0, or for the squared distance infinite unless the two are equal.
    dtype : dtype, optional
        The type of the scores, by default float32, or float64 for a source of float64.
    {layout, out}

    Returns
    -------
    array or list of arrays
        The scores. With "valid", that at `[y, x]` is for the pattern with its top left pixel there.

    Examples
    --------
    A rising pair matches best at x = 1, whatever its brightness and contrast:

    >>> opp.match_template(np.uint8([[5, 1, 2, 2]]), np.uint8([[10, 20]])).tolist()
    [[-1.0, 1.0, 0.0]]
    """
    return _core.match_template(src, pattern, method, extent, pool_channels, undefined, dtype, layout, out)
