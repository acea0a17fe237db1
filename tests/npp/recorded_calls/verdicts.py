"""Holds what a call did against what NPP did."""

import re

import numpy as np

MATCHES = ("same", "close")
VERDICTS = (*MATCHES, "differs", "status", "stray", "missing", "crash")

#: Integers must be NPP's exactly, but in these functions, where they may be a level off. The number bounds the bias:
#: the share of results that are higher, less the share that are lower. docs/npp-differences.md has the reasons.
WITHIN_A_LEVEL = {
    r"nppi(Resize|Warp|Rotate|Remap|CopySubpix)": 0.005,
    r"nppi.*(Lab|LUV)": 0,
    r"nppiLUT_Cubic": 0.008,
    r"nppi(.*XYZ|RGBToYCC|YCC|GradientColorToGray|BGRTo.*709HDTV|(Color|RGB)ToGray_16|ColorToGray_8u_C4)": 0.002,
    r"nppi(ColorTwist(Batch|32fC|32f_(16|8s))|RGBTo.*ColorTwist|YUV422ToRGB_.*ColorTwist32f_C2)": 0.001,
    r"nppi(.*UYV|P01|NV12To.*(601|2020|P2C4)|RGBToNV12_8u_.3)": 0.001,
    r"nppiFilter((Row|Column)?(Border)?32f|Unsharp|Wiener|Gauss.*_(8u|16[su]))": 0.001,
    r"nppiFilterBilateral": 0.035,
    r"nppi(CrossCorr|SqrDistance)|npps(10Log10|Exp)_": 0.001,
}


def allowed_bias(call):
    """None if the call's integers must be exact."""
    return None if call.exact else next((b for name, b in WITHIN_A_LEVEL.items() if re.match(name, call.fn)), None)


def is_biased(call, index, before, after):
    """Whether a buffer's integers err in one direction by more than is allowed, and than chance explains."""
    dtype = np.dtype(call.buffers[index]["type"])
    if dtype.kind == "f" or allowed_bias(call) is None:
        return False
    theirs, ours = call.expected_bytes(index, before).view(dtype), after.view(dtype)
    higher, lower = np.count_nonzero(ours > theirs), np.count_nonzero(ours < theirs)
    written = np.count_nonzero(theirs != before.view(dtype))
    return abs(higher - lower) > allowed_bias(call) * written + 3 * np.sqrt(higher + lower)


def wrong_elements(call, index, before, after):
    """Marks the elements of one buffer that are out of tolerance."""
    dtype = np.dtype(call.buffers[index]["type"])
    expected, bits = call.expected_bytes(index, before), f"u{dtype.itemsize}"
    written = expected.view(bits) != before.view(bits)
    if not written.any() or (dtype.kind != "f" and allowed_bias(call) is None):
        return expected.view(bits) != after.view(bits)
    with np.errstate(all="ignore"):
        theirs, ours = expected.view(dtype).astype(np.float64), after.view(dtype).astype(np.float64)
        magnitudes = abs(theirs[written & np.isfinite(theirs)])
        typical = np.median(magnitudes) if magnitudes.size else 0
        # NPP's Lanczos weights are approximate.
        resampled = call.lib == "nppig"
        if dtype.kind != "f":
            return abs(theirs - ours) > max(1, 5e-4 * typical * resampled)
        relative = 2e-3 if dtype.itemsize == 2 else 1e-5 if call.exact else 1e-3 if resampled else 3e-4
        close = np.isfinite(theirs) & (abs(theirs - ours) <= relative * np.maximum(abs(theirs), typical))
        return ~(close | (theirs == ours) | (np.isnan(theirs) & np.isnan(ours)))


def judge(player, call):
    """One of VERDICTS."""
    if player.function(call) is None:
        return "missing"
    outcome = player.play(call)
    if outcome.strayed:
        return "stray"
    verdict = "same"
    for index, (before, after) in enumerate(zip(outcome.before, outcome.after, strict=True)):
        # A list holds addresses, which were others when it was recorded.
        if call.buffers[index]["fill"] == "struct" or np.array_equal(call.expected_bytes(index, before), after):
            continue
        if wrong_elements(call, index, before, after).any() or is_biased(call, index, before, after):
            return "differs"
        verdict = "close"
    return verdict if outcome.status == call.status else "status"
