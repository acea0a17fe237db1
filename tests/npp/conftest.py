"""These fixtures do without the Python package, so that they also work on a build with sanitizers."""

import os
from functools import cache

import numpy as np
import pytest
from by_hand import Api
from every_function import RELEASE
from every_function.calls import load


@pytest.fixture(scope="session")
def libraries_of():
    """Loads those of a release, by its name."""
    if "OPP_BUILD" not in os.environ:
        pytest.skip("OPP_BUILD does not name a CMake build folder")
    return cache(lambda name: load(f"{os.environ['OPP_BUILD']}/lib/opp/npp{RELEASE[name].suffix}"))


@pytest.fixture(scope="session")
def libraries(libraries_of):
    return libraries_of("13.0")


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    if not module.is_available():
        pytest.skip("there is no GPU")
    return module


@pytest.fixture(params=["cpu", "cuda"])
def xp(request):
    return np if request.param == "cpu" else request.getfixturevalue("cupy")


@pytest.fixture
def api(libraries, xp):
    return Api(libraries, xp)


@pytest.fixture
def noise():
    """Makes whole numbers under `top`, of any type."""
    random = np.random.default_rng(7)
    return lambda shape, dtype=np.uint8, top=256: random.integers(0, top, shape).astype(dtype)
