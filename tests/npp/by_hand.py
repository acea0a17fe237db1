"""For tests that give a function arguments of their own, and compare its results with a reference in NumPy."""

import ctypes
import re

import numpy as np
import pytest
from every_function import ALL_FUNCTIONS, FUNCTIONS
from every_function.c_types import FLOAT, POINTER, Context, Descriptor, Size, context_of_gpu, element
from every_function.memory import address_of

LIBRARY_OF = {function.name: function.library for function in ALL_FUNCTIONS}


def names_matching(pattern):
    names = [function.name for function in FUNCTIONS if re.fullmatch(pattern, function.name)]
    assert names, pattern
    return names


def each_function(pattern):
    """Runs a test with the `name` of each function that matches. test_coverage.py counts those as tested."""
    return pytest.mark.parametrize("name", names_matching(pattern))


def format_of(name):
    """The source's NumPy type and its channels, as a function's name has them."""
    source_type = re.search(r"_(\d+[usf])", name)[1]
    return element(f"Npp{source_type}")[0], int(re.search(r"_A?[CP](\d)", name)[1])


def size_of(image):
    return Size(image.shape[1], image.shape[0])


def with_step(image):
    """The two arguments of an image."""
    return address_of(image), image.strides[0]


class Api:
    """The functions of some libraries, on arrays of `xp`, which is NumPy or CuPy."""

    def __init__(self, libraries, xp):
        self.libraries, self.xp = libraries, xp
        self.context = Context() if xp is np else context_of_gpu(xp)
        self.scratch = self.put(np.zeros(16 << 20, np.uint8))

    def put(self, values):
        """A copy on the device."""
        return self.xp.array(values, order="C")

    def get(self, array):
        return array if self.xp is np else array.get()

    def put_list(self, entries):
        """Of ctypes structures."""
        return self.put(np.frombuffer(b"".join(map(bytes, entries)), np.uint8))

    def describe(self, images):
        return self.put_list(Descriptor(*with_step(image), size_of(image)) for image in images)

    def status(self, name, *arguments):
        """An array goes as a pointer, a float as an Npp32f, and a tuple from with_step() as its two arguments."""
        values = []
        for argument in arguments:
            if isinstance(argument, tuple):
                values += POINTER(argument[0]), argument[1]
            elif isinstance(argument, np.ndarray | self.xp.ndarray):
                values.append(POINTER(address_of(argument)))
            else:
                values.append(FLOAT(argument) if isinstance(argument, float) else argument)
        library = self.libraries[LIBRARY_OF[name]]
        if function := getattr(library, f"{name}_Ctx", None):
            return function(*values, self.context)
        return getattr(library, name)(*values)

    def __call__(self, name, *arguments):
        assert self.status(name, *arguments) == 0


def pointers_to(arrays):
    return (ctypes.c_void_p * len(arrays))(*map(address_of, arrays))
