"""The documentation's examples, and the command line."""

import doctest
import json
import subprocess
import sys

import numpy as np
import opp
import pytest


def opp_command(*arguments):
    return subprocess.run([sys.executable, "-m", "opp", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", opp.__all__)
def test_a_function_has_an_example_that_holds(name):
    (examples,) = doctest.DocTestFinder().find(getattr(opp, name), globs={"np": np, "opp": opp})
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 0
    assert result.failed == 0


def test_info():
    assert json.loads(opp_command("info").stdout) == opp.info()


def test_run_passes_arguments_and_the_status_through():
    arguments = ["a b", "$(x); 'y", "--help", "--"]
    script = (
        "import ctypes, sys; print(sys.argv[1:]); sys.exit(ctypes.CDLL('libnppc.so.13').nppGetGpuNumSMs() > 0 and 7)"
    )
    result = opp_command("run", "--", sys.executable, "-c", script, *arguments)
    assert (result.stdout.strip(), result.returncode) == (str(arguments), 7)


def test_run_names_a_missing_program():
    result = opp_command("run", "--", "./no such program")
    assert result.returncode == 127
    assert "./no such program: No such file" in result.stderr
    assert "name a program" in opp_command("run").stderr
