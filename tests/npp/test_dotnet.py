import shutil
import subprocess
import sys

import pytest

EXPECTED = "step 512: 0 20 60 80\n"
ON_THE_DROP_IN = [sys.executable, "-m", "opp", "run", "--"]


@pytest.fixture
def example(checkout, tmp_path):
    return shutil.copytree(checkout / "examples/dotnet", tmp_path / "dotnet")


@pytest.mark.skipif(not shutil.which("mcs"), reason="Mono is not installed")
def test_under_mono(example):
    subprocess.run(["mcs", "Resize.cs"], cwd=example, check=True)
    assert subprocess.check_output([*ON_THE_DROP_IN, "mono", "Resize.exe"], cwd=example, text=True) == EXPECTED


@pytest.mark.skipif(not shutil.which("dotnet"), reason=".NET is not installed")
def test_under_dotnet(example):
    assert subprocess.check_output([*ON_THE_DROP_IN, "dotnet", "run"], cwd=example, text=True).endswith(EXPECTED)
