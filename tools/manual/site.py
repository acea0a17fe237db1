"""Builds the site with Sphinx: `python -m manual.site FOLDER`.

The pages are written to be read in a checkout. Sphinx gets a copy of them, in which a link to a header or a module
leads to its reference, and a link to any other file leads to a listing of it.
"""

import functools
import importlib
import inspect
import re
import shutil
import sys
import tempfile
from pathlib import Path

import opp
from sphinx.cmd.build import build_main

from . import headers
from .pages import CHECKOUT, PAGES

#: The sidebar. The build fails for a page that is not in it.
NAVIGATION = {
    "Start": "building gallery python names",
    "Guides": "guides/npp guides/video-and-training guides/large-images",
    "Topics": "operations pointwise color cameras video filters statistics levels segmentation volumes"
    " batches pipelines pytorch transforms dask memory textures",
    "NPP": "migrating-from-npp npp-linking npp-releases npp-differences npp-coverage dotnet",
    "Reference": "reference-python reference-cpp",
    "Project": "performance ../CHANGELOG ../CONTRIBUTING architecture",
}
#: Each row of their tables becomes a page.
REFERENCES = [CHECKOUT / "docs/reference-python.md", CHECKOUT / "docs/reference-cpp.md"]
#: Users call their methods, but do not import them.
UNEXPORTED_CLASSES = {"opp._fuse": "opp._fuse.Fused", "opp.transforms": "opp.transforms._transform.Transform"}
ROW = re.compile(r"^\| \[(.+?)\]\((.+?)\)", re.MULTILINE)
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")
LANGUAGES = {".py": "python", ".c": "c", ".cpp": "cpp", ".hpp": "cpp", ".cs": "csharp", ".md": "markdown"}


def heading(title: str, underline: str = "=") -> str:
    return f"{title}\n{underline * len(title)}\n\n"


def toctree(pages: list[str], caption: str = "") -> str:
    options = f":caption: {caption}\n" if caption else ""
    return f"\n```{{toctree}}\n:hidden:\n{options}\n" + "".join(f"{page}\n" for page in pages) + "```\n"


def cpp_reference(header: Path, declarations: list[headers.Declaration]) -> str:
    text = f".. highlight:: cpp\n\n``#include <opp/{header.name}>``\n\n"
    text += f".. doxygenfile:: {header.name}\n   :sections: detaileddescription\n\n"
    text += (
        "The :doc:`/docs/reference-cpp` explains the arguments that all operations share, and the examples' images.\n"
    )
    for one in declarations:
        if one.header == header:
            text += f"\n.. doxygen{one.kind}:: {one.name}\n" + "   :members:\n" * (one.kind in ("class", "struct"))
    return text


def python_reference(path: Path) -> str:
    name = ".".join(path.relative_to(CHECKOUT / "python").with_suffix("").parts).removesuffix(".__init__")
    module = importlib.import_module(name)
    if name.startswith("opp._"):
        defined = re.findall(r"^(?:def|class) (\w+)", path.read_text("utf-8"), re.MULTILINE)
        owner, members = opp, set(defined) & set(opp.__all__)
    else:
        owner, members = module, module.__all__
    text = f".. automodule:: {name}\n   :no-index:\n   :no-members:\n   :no-special-members:\n\n"
    text += f".. currentmodule:: {owner.__name__}\n\n.. autosummary::\n   :signatures: none\n\n"
    text += "".join(f"   {member}\n" for member in sorted(members))
    for member in sorted(members):
        text += f"\n.. auto{'class' if inspect.isclass(getattr(owner, member)) else 'function'}:: {member}\n"
    if name in UNEXPORTED_CLASSES:
        text += f"\n.. autoclass:: {UNEXPORTED_CLASSES[name]}()\n"
    return text


def listing(path: Path, source: Path) -> str:
    text = ":orphan:\n:nosearch:\n\n" + heading(str(path.relative_to(CHECKOUT)))
    for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        copy = source / "listed" / f"{file.relative_to(CHECKOUT)}.txt"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
        text += heading(file.name, "-") if path.is_dir() else ""
        text += (
            f".. literalinclude:: /{copy.relative_to(source)}\n   :language: {LANGUAGES.get(file.suffix, 'text')}\n\n"
        )
    return text


def write_source(source: Path, declarations: list[headers.Declaration]) -> None:
    #: Where the site has each file of the checkout.
    places = {page: f"/{page.relative_to(CHECKOUT)}" for page in PAGES} | {CHECKOUT / "README.md": "/index.md"}

    def write(place: str, text: str) -> None:
        (source / place[1:]).parent.mkdir(parents=True, exist_ok=True)
        (source / place[1:]).write_text(text, encoding="utf-8")

    def relinked(page: Path, link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve()
        if target not in places and target.exists() and not target.is_relative_to(CHECKOUT / "docs"):
            places[target] = f"/source/{target.relative_to(CHECKOUT)}.rst"
            write(places[target], listing(target, source))
        return places.get(target, link[0])

    toctrees = {CHECKOUT / "README.md": toctree(["Overview <self>"])}
    for caption, names in NAVIGATION.items():
        pages = [(CHECKOUT / f"docs/{name}.md").resolve() for name in names.split()]
        toctrees[CHECKOUT / "README.md"] += toctree([places[page] for page in pages], caption)
    for page in REFERENCES:
        topics = {(page.parent / link).resolve(): title for title, link in ROW.findall(page.read_text("utf-8"))}
        for path, title in topics.items():
            text = cpp_reference(path, declarations) if path.suffix == ".hpp" else python_reference(path)
            name = path.parent.name if path.stem == "__init__" else path.stem.lstrip("_")
            places[path] = f"/reference/{LANGUAGES[path.suffix]}/{name}.rst"
            write(places[path], heading(f"{title} in {'C++' if path.suffix == '.hpp' else 'Python'}") + text)
        toctrees[page] = toctree([f"{title} <{places[path]}>" for path, title in topics.items()])

    shutil.copytree(CHECKOUT / "docs", source / "docs")
    for page in PAGES:
        text = LINK.sub(functools.partial(relinked, page), page.read_text("utf-8"))
        write(places[page], text + toctrees.get(page, ""))


def build(site: Path) -> int:
    """Any warning is a failure, so a broken link is."""
    shutil.rmtree(site, ignore_errors=True)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        headers.write_xml(work / "xml")
        write_source(work / "source", headers.declarations(work / "xml"))
        options = ["--quiet", "--fail-on-warning", f"--define=breathe_projects.opp={work}/xml"]
        folders = [f"--conf-dir={Path(__file__).parent}", f"--doctree-dir={work}/doctrees", f"{work}/source", str(site)]
        return int(build_main(options + folders))


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1])))
