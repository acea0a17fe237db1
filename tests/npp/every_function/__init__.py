"""Calls every function of NPP's API, with arguments that follow from the tables."""

import sys
from pathlib import Path

SOURCES = Path(__file__).parents[3] / "src/npp"
sys.path.insert(0, str(SOURCES / "generator"))

from tables import RELEASES, read_tables  # noqa: E402

RELEASE = {release.name: release for release in RELEASES}
ALL_FUNCTIONS = read_tables(SOURCES / "tables")
#: Those of lib/opp/npp.
FUNCTIONS = list(filter(RELEASE["13.0"].has, ALL_FUNCTIONS))
LIBRARIES = sorted({function.library for function in FUNCTIONS})
