import subprocess
import sys


def test_the_coverage_page_is_that_of_the_tables(checkout):
    page = subprocess.check_output([sys.executable, checkout / "src/npp/generator/coverage_page.py"], text=True)
    assert page == (checkout / "docs/npp-coverage.md").read_text()
