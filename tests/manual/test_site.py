"""The site builds with no warning, has every public name, and needs nothing from the network."""

import re
import shutil
import subprocess
import sys

import opp
import pytest
from manual import headers
from manual.pages import CHECKOUT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("sphinx")
    if not shutil.which("doxygen"):
        pytest.skip("Doxygen is not installed")
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "manual.site", folder]
    result = subprocess.run(command, cwd=CHECKOUT / "tools", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def documented(site):
    inventory = pytest.importorskip("sphinx.util.inventory").InventoryFile.loads(
        (site / "objects.inv").read_bytes(), uri=""
    )
    return {
        language: {name for kind, names in inventory.data.items() if kind.startswith(language) for name in names}
        for language in ("py", "cpp")
    }


def test_the_site_has_every_python_name(documented):
    modules = [opp, opp.transforms, pytest.importorskip("opp.dask")]
    missing = {f"{module.__name__}.{name}" for module in modules for name in module.__all__} - documented["py"]
    assert not missing, "add their modules to docs/reference-python.md"


def test_the_site_has_every_cpp_name(documented, tmp_path):
    headers.write_xml(tmp_path)
    missing = {one.name.partition("(")[0] for one in headers.declarations(tmp_path)} - documented["cpp"]
    assert not missing, "add their headers to docs/reference-cpp.md"


def test_the_site_loads_nothing_from_elsewhere(site):
    remote = re.compile(r"""(?:src=|<link[^>]*href=|url\(|@import )["']?(?:https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert [file.name for file in files if remote.search(file.read_text())] == []
