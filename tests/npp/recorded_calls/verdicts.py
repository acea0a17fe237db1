"""Holds what a call did against what NPP did."""

import numpy as np

MATCHES = ("same", "close")
VERDICTS = (*MATCHES, "differs", "status", "stray", "missing", "crash")


def wrong_elements(call, index, before, after):
    """Marks the elements of one buffer that are out of tolerance."""
    dtype = np.dtype(call.buffers[index]["type"])
    expected, bits = call.expected_bytes(index, before), f"u{dtype.itemsize}"
    written = expected.view(bits) != before.view(bits)
    if not written.any() or (call.exact and dtype.kind != "f"):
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
        if wrong_elements(call, index, before, after).any():
            return "differs"
        verdict = "close"
    return verdict if outcome.status == call.status else "status"
