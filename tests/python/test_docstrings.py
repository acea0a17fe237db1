"""Every public name is described, with the unit and the default of each parameter, and an example that holds."""

import doctest
import enum
import importlib
import inspect
import math
import re
import subprocess
import sys
import types
import typing

import numpy as np
import opp
import opp.transforms as T
import pytest
from opp._fuse import Fused

UNIT = re.compile(
    r"pixel|voxel|level|radian|degree|turns|\bbits\b|cd/m²|\bunit\b|factor|share|\bratio|probability|percentile|"
    r"number of|from 0 to|index|order of|label|seed"
)
#: A function takes only some of their choices, or refers to convert_color for them.
PARTLY_LISTED = {"alpha", "layout", "format", "src_format", "dst_format"}
ENTRY = re.compile(r"^(\S.*?)(?: : (.*))?\n((?:    .*\n)+)", re.MULTILINE)


def public_names():
    """With the methods and the properties of their classes, each once."""
    modules = [opp, T, *([importlib.import_module("opp.dask")] if importlib.util.find_spec("dask") else [])]
    found = {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}
    for kind in [Fused, *filter(inspect.isclass, found.values())]:
        for base in (base for base in kind.__mro__ if base.__module__.startswith("opp")):
            for name, member in vars(base).items():
                is_public = name[0] != "_" or (name == "__call__" and kind is not Fused)
                if is_public and isinstance(member, types.FunctionType | property):
                    found[f"{base.__name__}.{name}"] = member
    return found


PUBLIC = public_names()
each_name = pytest.mark.parametrize("name", PUBLIC)


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?\n)(?:\n\w+\n-+\n|\Z)", text + "\n", re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def described_parameters(text):
    """The type and the description of each."""
    entries = ENTRY.findall(section(text, "Parameters") + section(text, "Attributes"))
    pairs = [(name.lstrip("*"), (kind, about)) for names, kind, about in entries for name in names.split(", ")]
    assert len(dict(pairs)) == len(pairs), "a parameter is described twice"
    return dict(pairs)


def real_parameters(thing):
    """The annotation and the default of each. The keys of a TypedDict have a default that is not known here."""
    if isinstance(thing, property | enum.EnumType):
        return {}
    found = {}
    for name, parameter in inspect.signature(thing).parameters.items():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            (keywords,) = typing.get_args(parameter.annotation)
            found |= {key: (annotation, ...) for key, annotation in keywords.__annotations__.items()}
        elif name != "self" and name[0] != "_":
            found[name] = parameter.annotation, parameter.default
    return found


def choices_in(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return set().union(*map(choices_in, typing.get_args(annotation)))


@each_name
def test_a_description_opens_with_a_sentence(name):
    text = inspect.cleandoc(PUBLIC[name].__doc__ or "")
    assert re.fullmatch(r"[A-Z].*\.", text.partition("\n\n")[0])
    assert not re.search(r"^\{[\w, ]+\}$", text, re.MULTILINE), "shared parameters are not filled in"


@each_name
def test_each_parameter_has_its_unit_and_its_default(name):
    described, real = described_parameters(inspect.getdoc(PUBLIC[name])), real_parameters(PUBLIC[name])
    assert described.keys() == real.keys()
    for parameter, (kind, about) in described.items():
        about, default = " ".join(about.split()), real[parameter][1]
        if parameter not in PARTLY_LISTED:
            assert [x for x in choices_in(real[parameter][0]) if str(x) not in kind + about] == [], parameter
        if re.search(r"\b(int|float)\b", kind):
            assert UNIT.search(about), f"{parameter} has no unit"
        if default is inspect.Parameter.empty or name == "opp.Placeholder":
            assert not re.search("default|optional", kind), f"{parameter} has no default"
        elif default is None or (default is ... and kind.endswith(", optional")):
            assert kind.endswith(", optional") and "default" in about, f"{parameter} does not say what None means"
        else:
            stated = eval(kind.split(", default ")[1], {"math": math, "InterpolationMode": T.InterpolationMode})
            assert default in (..., stated), parameter


@each_name
def test_a_function_says_what_it_returns(name):
    thing = PUBLIC[name]
    returns_something = inspect.isroutine(thing) and inspect.signature(thing).return_annotation is not None
    assert bool(section(inspect.getdoc(thing), "Returns")) == returns_something


@each_name
def test_an_example_shows_a_result_that_holds(name):
    text = section(inspect.getdoc(PUBLIC[name]), "Examples")
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, "opp": opp, "T": T}, name, None, None)
    assert any(example.want for example in examples.examples)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_package_works_without_its_docstrings():
    code = "import numpy as np, opp; print(opp.resize.__doc__, opp.add(np.uint8([1]), 2)[0])"
    assert subprocess.check_output([sys.executable, "-B", "-OO", "-c", code], text=True) == "None 3\n"
