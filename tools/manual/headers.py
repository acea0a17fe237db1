"""Reads the public headers with Doxygen."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from .pages import CHECKOUT


class Declaration(NamedTuple):
    header: Path
    line: int
    #: Doxygen's word for it, such as "struct" or "function".
    kind: str
    #: That of an overloaded function includes its parameters.
    name: str


def write_xml(folder: Path) -> None:
    doxyfile = Path(__file__).with_name("Doxyfile")
    subprocess.run(["doxygen", doxyfile], cwd=CHECKOUT, env=os.environ | {"OPP_XML_FOLDER": str(folder)}, check=True)
    # Sphinx cannot parse a designated initializer in a signature. This one names the first field, so it needs no name.
    texture = folder / "classopp_1_1Texture.xml"
    texture.write_bytes(texture.read_bytes().replace(b"{.filter=", b"{"))


def scopes(folder: Path) -> list[ElementTree.Element]:
    """The namespace, and then its classes."""
    (namespace,) = ElementTree.parse(folder / "namespaceopp.xml").getroot()
    files = [folder / f"{inner.attrib['refid']}.xml" for inner in namespace.findall("innerclass")]
    return [namespace, *(ElementTree.parse(file).getroot()[0] for file in files)]


def declarations(folder: Path) -> list[Declaration]:
    """What the namespace has, in the order of the source."""
    namespace, *classes = scopes(folder)
    members = namespace.findall("sectiondef/memberdef")
    names = [member.findtext("name") for member in members]
    found = []
    for node in members + classes:
        name = node.findtext("compoundname") or f"opp::{node.findtext('name')}"
        if names.count(node.findtext("name")) > 1:
            name += f"({', '.join(''.join(kind.itertext()) for kind in node.findall('param/type'))})"
        (place,) = node.findall("location")
        found.append(Declaration(CHECKOUT / place.attrib["file"], int(place.attrib["line"]), node.attrib["kind"], name))
    return sorted(found)
