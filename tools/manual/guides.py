"""Draws the guides' pictures from what their code makes."""

import doctest
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import opp

from .pages import blocks

INCHES_HIGH = 2.1


def names_after(page: Path) -> dict[str, Any]:
    """The variables that a page's Python sessions leave."""
    names: dict[str, Any] = {}
    for example in doctest.DocTestParser().get_examples(page.read_text(encoding="utf-8")):
        exec(example.source, names)
    return names


def files_of_programs(page: Path, checkout: Path) -> dict[str, Any]:
    """The pictures that a page's C and C++ programs write."""
    build = checkout / "build/release"
    folders = checkout / "include", checkout / "src/npp/include", build / "npp/include"
    flags = [f"-I{folder}" for folder in folders]
    for folder in build / "lib", build / "lib/opp/npp":
        flags += f"-L{folder}", f"-Wl,-rpath,{folder}"
    compilers = {"c": ["cc"], "cpp": ["c++", "-std=c++20"]}
    with tempfile.TemporaryDirectory() as scratch:
        for block in (block for block in blocks(page) if block.language in compilers):
            source = Path(scratch, f"program.{block.language}")
            source.write_text(block.code, encoding="utf-8")
            subprocess.check_call([*compilers[block.language], source, *flags, "-lnppig", "-lopp", "-lm"], cwd=scratch)
            subprocess.check_output("./a.out", cwd=scratch)
        return {path.stem: plt.imread(path) for path in Path(scratch).glob("*.pgm")}


def in_colours(labels: Any) -> Any:
    return plt.get_cmap("tab20")(labels * 2 % 19)[..., :3] * (labels > 0)[..., None]


def channels_last(tensor: Any) -> Any:
    return tensor.cpu().permute(1, 2, 0).clip(0, 1)


def save_row(path: Path, pictures: dict[str, Any]) -> None:
    """Puts pictures side by side, under their titles."""
    ratios = [picture.shape[1] / picture.shape[0] for picture in pictures.values()]
    size = INCHES_HIGH * sum(ratios), INCHES_HIGH + 0.2
    figure, panels = plt.subplots(1, len(pictures), figsize=size, width_ratios=ratios, layout="constrained")
    for panel, (title, picture) in zip(panels, pictures.items(), strict=True):
        panel.imshow(picture, cmap="gray")
        panel.set_title(title, fontsize=10)
        panel.set_axis_off()
    figure.savefig(path, dpi=100, pil_kwargs={"quality": 85})
    plt.close(figure)


def draw_video_and_training(folder: Path) -> None:
    made = names_after(folder / "video-and-training.md")
    frames = {
        "NV12 frame": made["frame"].cpu(),
        "detector's input": channels_last(made["tensor"]),
        "crops": np.vstack([channels_last(crop) for crop in made["crops"]]),
        "frame with boxes": opp.convert_color(made["marked"], src_format="nv12", dst_format="rgb").cpu(),
    }
    save_row(folder / "frames.jpg", frames)
    levels = made["batch"].cpu().permute(0, 2, 3, 1).numpy() * (0.229, 0.224, 0.225) + (0.485, 0.456, 0.406)
    sheet = np.vstack([np.hstack(list(levels[row::2])) for row in range(2)])
    plt.imsave(folder / "augmented.jpg", opp.resize(sheet, width=900).clip(0, 1))


def draw_large_images(folder: Path) -> None:
    made = names_after(folder / "large-images.md")
    coins = {name: made[name] for name in ("coins", "flat", "mask")}
    save_row(folder / "coins.jpg", coins | {"labels": in_colours(made["labels"])})
    middle = len(made["stack"]) // 2
    slices = {name: made[name][middle] for name in ("stack", "nuclei", "depth")}
    save_row(folder / "cells.jpg", slices | {"cells": in_colours(made["cells"][middle])})


def draw(checkout: Path) -> None:
    folder = checkout / "docs/guides"
    draw_video_and_training(folder)
    draw_large_images(folder)
    rings = files_of_programs(folder / "npp.md", checkout)
    titles = {"linear": "NPPI_INTER_LINEAR", "super": "NPPI_INTER_SUPER", "lanczos": "opp::Filter::lanczos3"}
    save_row(folder / "rings.jpg", {title: rings[name] for name, title in titles.items()})
