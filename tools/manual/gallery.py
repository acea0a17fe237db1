"""Makes docs/gallery.md and its pictures by running the calls of gallery.toml."""

import ast
import doctest
import functools
import inspect
import re
import tomllib
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import opp
from opp._pipeline import _NOT_STAGES
from skimage import data

INTRODUCTION = """# Gallery

Each operation's formula, and a picture of what it does. `a` and `b` are the operands, in the order of the call, and
`w` is the window around a pixel of `a`. The calls are Python's, and C++ has the same names. A result that is not of
bytes is stretched over a colour scale, or drawn as a curve. [Operations](operations.md) has the rules for types and
rounding. `./dev docs` makes this page, by running these calls.

The photographs come with scikit-image: the cat by Stefan van der Walt and the coffee by Rachel Michetti, both CC0, and
the coins from the Brooklyn Museum's collection.
"""
SIDE = 160
COLUMNS = 6
NOT_OPERATIONS = set(_NOT_STAGES)


def row_from_docstring(name: str) -> list[str]:
    """The call of its first example, on the cat, and its first paragraph."""
    text = inspect.getdoc(getattr(opp, name)) or ""
    example = ast.parse(doctest.DocTestParser().get_examples(text)[0].source)
    call = next(
        node for node in ast.walk(example) if isinstance(node, ast.Call) and ast.unparse(node.func) == f"opp.{name}"
    )
    call.args[0] = ast.Name("cat")
    return [ast.unparse(call).removeprefix("opp."), " ".join(text.partition("\n\n")[0].split())]


def families() -> dict[str, list[list[str]]]:
    """The rows of each, as a call and its formula. An operation that gallery.toml leaves out gets one of its own."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    listed = {title: table["rows"] for title, table in tables.items()}
    shown = {name_in(call) for rows in listed.values() for call, _ in rows}
    others = [row_from_docstring(name) for name in sorted(set(opp.__all__) - shown - NOT_OPERATIONS)]
    return listed | ({"Other operations": others} if others else {})


@functools.cache
def inputs() -> dict[str, Any]:
    def square(photo: Any) -> Any:
        left = (photo.shape[1] - photo.shape[0]) // 2
        return opp.resize(photo[:, left : left + photo.shape[0]], width=SIDE, antialias=True)

    cat, cup, coins = square(data.chelsea()), square(data.coffee()), square(data.coins())
    y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    radius = np.hypot(x - SIDE / 2, y - SIDE / 2)
    fade = np.clip(6 * (SIDE / 2 - radius), 0, 255).astype(np.uint8)
    gray = opp.convert_color(cat, src_format="rgb", dst_format="gray")
    mask = opp.morphology(opp.adaptive_threshold(coins, 61, delta=-8), "close", 3)
    return {
        "cat": cat,
        "cup": cup,
        "coins": coins,
        "gray": gray,
        "noisy": opp.add(cat, np.random.default_rng(1).normal(0, 20, cat.shape)),
        "faded": np.dstack([cat, fade]),
        "mask": mask,
        "labels": opp.label(mask)[0],
        "ramp": np.linspace(-3, 3, 241, dtype=np.float32),
        "mosaic": np.take_along_axis(cup, (x % 2 + y % 2).astype(int)[..., None], axis=2)[..., 0],
        "ripple": np.dstack([x + 4 * np.sin(y / 6), y + 4 * np.sin(x / 6)]),
    }


def result_of(call: str) -> Any:
    cube = np.stack(np.meshgrid(*[np.array([0, 200, 255], np.uint8)] * 3, indexing="ij")[::-1], axis=-1)
    return eval(call, {**vars(opp), **inputs(), "np": np, "cube": cube})


def show(panel: Any, result: Any) -> None:
    values = np.asarray(result)
    panel.set_axis_off()
    if values.size <= 16:
        panel.text(0.5, 0.5, np.array2string(values, precision=2, suppress_small=True), ha="center", va="center")
    elif values.ndim == 1:
        panel.set_axis_on()
        panel.plot(*([inputs()["ramp"]] if values.size == inputs()["ramp"].size else []), values)
        panel.tick_params(labelsize=6)
    elif values.ndim == 2 and values.shape[1] == 2:
        panel.plot(*values.T, ".", markersize=2 if len(values) > 200 else 8)
        panel.set(aspect=1, xlim=(0, SIDE), ylim=(SIDE, 0))
    elif values.dtype == np.uint8:
        panel.imshow(values, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
    else:
        values = values.astype(float)
        panel.imshow((values - values.min()) / np.ptp(values), interpolation="nearest")


def picture_name(title: str) -> str:
    return f"gallery/{title.lower().replace(' ', '-')}.jpg"


def draw(checkout: Path) -> None:
    for title, rows in families().items():
        lines = -(-len(rows) // COLUMNS)
        figure, panels = plt.subplots(lines, COLUMNS, figsize=(1.7 * COLUMNS, 1.9 * lines), layout="constrained")
        for panel in panels.flat[len(rows) :]:
            panel.set_axis_off()
        for number, ((call, _), panel) in enumerate(zip(rows, panels.flat, strict=False), 1):
            show(panel, result_of(call))
            panel.set_title(f"{number}. {name_in(call)}", fontsize=9)
        figure.savefig(checkout / "docs" / picture_name(title), dpi=100, pil_kwargs={"quality": 80})
        plt.close(figure)


def name_in(call: str) -> str:
    """Its first operation, or else the input that it is."""
    return next((name for name in re.findall(r"(?<![.\w])(\w+)\(", call) if name in opp.__all__), call)


def page() -> str:
    text = INTRODUCTION
    for title, rows in families().items():
        text += f"\n## {title}\n\n![{title}]({picture_name(title)})\n\n| | call | formula |\n|--:|---|---|\n"
        text += "".join(f"| {number} | `{call}` | {formula} |\n" for number, (call, formula) in enumerate(rows, 1))
    return text
