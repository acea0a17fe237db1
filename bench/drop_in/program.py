"""Runs opp_npp_bench on a folder of libraries."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    microseconds: float
    copy_microseconds: float
    status: int
    #: Of the bytes that the call wrote.
    checksum: int


@dataclass(frozen=True)
class Table:
    #: The GPU and the size.
    title: str
    rows: dict[str, Row]


def run(program: Path, folder: Path, size: tuple[int, int], only: str) -> Table:
    folder = folder.resolve()
    paths = filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(paths)}

    def output_of(*command: object) -> list[str]:
        result = subprocess.run(list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True)
        if result.returncode != 0:
            sys.exit(f"{command[0]} failed on the libraries in {folder}.")
        return result.stdout.splitlines()

    if strays := [line for line in output_of("ldd", program) if "libnpp" in line and f"=> {folder}/" not in line]:
        sys.exit("\n".join([f"These would not be loaded from {folder}:", *strays]))
    title, _, *lines = output_of(program, *size, only)
    rows = {
        name: Row(float(time), float(copy_time), int(status), int(checksum))
        for name, time, copy_time, status, checksum in map(str.split, lines)
    }
    if not rows:
        sys.exit("No case matches.")
    return Table(title, rows)
