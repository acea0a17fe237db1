import re
import subprocess
import sys
from pathlib import Path

from by_hand import names_matching
from every_function import ALL_FUNCTIONS
from every_function.calls import is_scratch_query
from recorded_calls.differences import listed_verdicts, read_differences
from recorded_calls.recording import read_calls
from test_video import conversions_matching


def test_the_coverage_page_is_that_of_the_tables(checkout):
    page = subprocess.check_output([sys.executable, checkout / "src/npp/generator/coverage_page.py"], text=True)
    assert page == (checkout / "docs/npp-coverage.md").read_text()


def functions_tested_for_values():
    listed = listed_verdicts(read_differences())
    names = {call.function for call in read_calls() if call.changes and call.key not in listed}
    folder = Path(__file__).parent
    for path in [*folder.glob("*_test.cpp"), folder / "test_releases.py"]:
        names |= {name.removesuffix("_Ctx") for name in re.findall(r"\bnpp[is]\w+", path.read_text())}
    for path in folder.glob("test_*.py"):
        for pattern in re.findall(r'^@each_function\(r"(.*)"\)$', path.read_text(), re.MULTILINE):
            names.update(names_matching(pattern))
    for pattern in re.findall(r'^@each_conversion\("(.*)"\)$', (folder / "test_video.py").read_text(), re.MULTILINE):
        names.update(conversions_matching(pattern))
    return names


def test_each_adapter_has_a_recorded_call_that_matches_or_a_test_of_its_values():
    # The size of scratch memory has no right value. test_hard_conditions.py checks that it is enough.
    functions = [one for one in ALL_FUNCTIONS if not is_scratch_query(one)]
    tested = functions_tested_for_values()
    untested = {one.adapter for one in functions} - {one.adapter for one in functions if one.name in tested}
    assert not untested, "Test their values in a *_test.cpp here, or under @each_function."
