"""Calls every function of NPP's API, with arguments that follow from the tables."""

import sys
from pathlib import Path

SOURCES = Path(__file__).parents[3] / "src/npp"
sys.path.insert(0, str(SOURCES / "generator"))

from tables import read_tables  # noqa: E402

FUNCTIONS = read_tables(SOURCES / "tables")
LIBRARIES = sorted({function.library for function in FUNCTIONS})
