"""These fixtures do without the Python package, so that they also work on a build with sanitizers."""

import os

import numpy as np
import pytest
from every_function.calls import load


@pytest.fixture(scope="session")
def libraries():
    if "OPP_BUILD" not in os.environ:
        pytest.skip("OPP_BUILD does not name a CMake build folder")
    return load(f"{os.environ['OPP_BUILD']}/lib/opp/npp")


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    if not module.is_available():
        pytest.skip("there is no GPU")
    return module


@pytest.fixture(params=["cpu", "cuda"])
def xp(request):
    return np if request.param == "cpu" else request.getfixturevalue("cupy")
