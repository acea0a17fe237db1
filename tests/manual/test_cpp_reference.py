"""Each public C++ name is described, with its units and defaults, and each function has an example."""

import re
import shutil
from typing import NamedTuple

import pytest
from manual import headers
from manual.pages import CHECKOUT

#: docs/reference-cpp.md describes these once.
SHARED_PARAMETERS = {"src", "dst", "options", "stream"}
QUANTITY = re.compile(r"\b(int|u?int64_t|size_t|double|Size3?|Rect|Offset|Point|Scalar|VoxelSize)\b(?! ?\*)")
#: A unit, or else the kind of a number that has none.
UNIT = re.compile(
    r"\b(pixel|voxel|texel|element|byte|bit|level|radian|degree|cell|cd/m2|unit"
    r"|number|how many|index|factor|weight|power|from \S+ to)",
    re.IGNORECASE,
)
#: Their defaults are written as {}, which does not say what happens.
SILENT_DEFAULT = re.compile(r"\b(optional|variant|Scalar)\b.*= \{\}")


class Name(NamedTuple):
    name: str
    kind: str
    header: str
    is_member: bool
    declaration: str
    #: The description without the parameters and the example.
    text: str
    example: str
    #: The type and the description of each.
    parameters: dict[str, tuple[str, str]]


def text_of(node, skipped=()):
    if node is None or node.tag in skipped:
        return ""
    start = " " if node.tag == "sp" else node.text or ""
    return start + "".join(text_of(child, skipped) + (child.tail or "") for child in node)


def read(node, scope, header):
    description = node.find("detaileddescription")
    text = text_of(node.find("briefdescription")) + text_of(description, ("parameterlist", "programlisting"))
    items = description.iter("parameteritem")
    described = {item.findtext("*/parametername"): text_of(item.find("parameterdescription")) for item in items}
    types = {item.findtext("declname"): text_of(item.find("type")) for item in node.findall("param")}
    return Name(
        name=node.findtext("compoundname") or f"{scope}::{node.findtext('name')}",
        kind=node.get("kind", "enumerator"),
        header=header,
        is_member=scope != "opp",
        declaration=" ".join(text_of(node.find(part)) for part in ("type", "argsstring", "initializer")),
        text=" ".join(text.split()),
        example="".join(map(text_of, description.iter("programlisting"))),
        parameters={name: (kind, described.get(name, "")) for name, kind in types.items()},
    )


def needs_no_words(name):
    """Default, deleted and moving members, and destructors, do what they do in any class."""
    return name.kind == "function" and bool(
        re.search(r"=(default|delete)|&&other", name.declaration) or "~" in name.name
    )


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    if not shutil.which("doxygen"):
        pytest.skip("Doxygen is not installed")
    folder = tmp_path_factory.mktemp("xml")
    headers.write_xml(folder)
    found = []
    for compound in headers.scopes(folder):
        scope = compound.findtext("compoundname")
        if scope != "opp":
            found.append(read(compound, "opp", compound.find("location").get("file")))
        for member in compound.iterfind("sectiondef/memberdef[@prot='public']"):
            header = member.find("location").get("file")
            found.append(read(member, scope, header))
            found += [read(value, found[-1].name, header) for value in member.findall("enumvalue")]
    return [name for name in found if name.kind != "friend" and not needs_no_words(name)]


@pytest.fixture(scope="module")
def functions(names):
    return [name for name in names if name.kind == "function"]


def test_doxygen_finds_every_exported_function(functions):
    source = "".join(header.read_text() for header in CHECKOUT.glob("include/opp/*.hpp"))
    exported = set(re.findall(r"^OPP_API [^(]*?(\w+)\(", source, re.MULTILINE))
    assert exported
    assert exported <= {function.name.removeprefix("opp::") for function in functions}


def test_each_name_has_a_description_that_stands_alone(names):
    leans_on_another = re.compile(r"$|The same|Those|These|As in")
    assert [name.name for name in names if leans_on_another.match(name.text)] == []


def test_each_function_opens_with_what_it_does(functions):
    assert [one.name for one in functions if not one.is_member and not re.match(r"[A-Z]\w+s\b", one.text)] == []


def test_each_field_gives_its_unit_and_its_default(names):
    fields = [name for name in names if name.kind == "variable"]
    assert [one.name for one in fields if QUANTITY.search(one.declaration) and not UNIT.search(one.text)] == []
    unclear = [one for one in fields if SILENT_DEFAULT.search(one.declaration)]
    assert [one.name for one in unclear if not re.search("default|If given", one.text)] == []


def test_each_parameter_is_described_with_its_unit(functions):
    """An overload may leave that to an earlier one, and a method may do it in its prose."""
    faults, earlier = [], {}
    for function in functions:
        for parameter, (kind, text) in function.parameters.items():
            if function.is_member and re.search(rf"\b{parameter}\b", function.text):
                text = text or function.text
            text = earlier[function.name, parameter] = text or earlier.get((function.name, parameter), "")
            is_described = text or parameter in SHARED_PARAMETERS
            if not is_described or (QUANTITY.search(kind) and not UNIT.search(text)):
                faults.append(f"{function.name}({parameter})")
    assert faults == []


def test_each_function_has_an_example(names, functions):
    """A named method that takes arguments is called in some example of its header."""
    faults = []
    for function in functions:
        *_, scope, name = function.name.split("::")
        call = rf"\b{re.escape(name)}[(<]"
        if not function.is_member:
            is_shown = re.search(call, function.example)
        elif function.parameters and name != scope and not name.startswith("operator"):
            is_shown = any(re.search(call, other.example) for other in names if other.header == function.header)
        else:
            continue
        if not is_shown:
            faults.append(function.name)
    assert faults == []
