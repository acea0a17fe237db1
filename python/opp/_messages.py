"""The library's error messages, with the names that Python's callers know."""

import re

_NAMES = {
    r"\bitems\[\d+\]\.": "",
    r"\b(dst|sum)\b": "out",
    r"\btransform\b(?= is| has)": "matrix",
    r"points of from\b": "of src_points",
    r"points of to\b": "of dst_points",
    r"\bmap\.first": "map1",
    r"\bmap\.second": "map2",
    r"\binputs\[(\d+)\]\.crop": r"the crop of frame \1",
    r"\binputs\[(\d+)\]\.frame": r"frame \1",
    r"\.plane\(0\)": "",
    r"\.plane\(1\)": "'s second plane",
    r"\.plane\(2\)": "'s third plane",
    r"\boptions\.stddev": "std",
    r"\boptions\.": "",
    r"\bu(8|16|32|64)\b": r"uint\1",
    r"\bs(8|16|32|64)\b": r"int\1",
    r"\b(b?f)(16|32|64)\b": r"\1loat\2",
    r"\bf32c\b": "complex64",
    r"\bf64c\b": "complex128",
    r", s(16|32)c\b": "",
}


def in_python_terms(function: str, message: str) -> str:
    message = re.sub(r"^\w+: ", "", message)
    # What stands in quotes is the caller's own text.
    parts = re.split(r"""((?<!\w)'[^']*')""", message)
    for pattern, name in _NAMES.items():
        parts[::2] = [re.sub(pattern, name, part) for part in parts[::2]]
    return f"{function}: {''.join(parts)}"
