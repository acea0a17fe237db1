"""The command line, and the number of threads."""

import json
import os
import subprocess
import sys

import opp
import pytest


def opp_command(*arguments):
    return subprocess.run([sys.executable, "-m", "opp", *arguments], capture_output=True, text=True)


def test_info():
    assert json.loads(opp_command("info").stdout) == opp.info()
    assert bool(opp.info()["why_no_gpu"]) == (list(opp.info()["devices"]) == ["cpu"])


def threads_with(value, before=""):
    code = f"{before}\nimport opp\nfor count in 0, 2, 0: opp.set_cpu_threads(count); print(opp.info()['threads'])"
    environment = os.environ | {"OPP_NUM_THREADS": value}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    return list(map(int, done.stdout.split())), done.stderr


def test_a_variable_sets_the_default_number_of_threads():
    processors = len(os.sched_getaffinity(0))
    assert threads_with("1") == ([1, min(2, processors), 1], "")
    assert threads_with("9999") == ([processors, min(2, processors), processors], "")
    assert threads_with("0") == threads_with("")


@pytest.mark.parametrize("value", ["many", "-1", "1.5", "1" * 30])
def test_a_bad_number_of_threads_is_reported_once(value):
    message = f"OPP: OPP_NUM_THREADS is '{value}', but must be a whole number of threads; it is ignored\n"
    assert threads_with(value) == (threads_with("")[0], message)


def test_the_threads_keep_within_the_affinity_mask():
    assert threads_with("", "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])")[0] == [1, 1, 1]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 3, reason="it needs a limit between one thread and all")
def test_no_more_workers_start_than_the_limit_allows():
    code = """import os, numpy as np, opp
before = len(os.listdir("/proc/self/task"))
for _ in range(20): opp.gaussian_blur(np.zeros((2000, 2000), np.float32), 2)
print(len(os.listdir("/proc/self/task")) - before)"""
    assert int(subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OPP_NUM_THREADS": "2"})) == 1
