"""What OPP runs on, and where its files are."""

from pathlib import Path
from typing import TypedDict

from . import _core


class Info(TypedDict):
    version: str
    devices: dict[str, str]
    why_no_gpu: str | None
    instruction_set: str
    instruction_sets: list[str]
    threads: int
    prefix: str


def prefix() -> Path:
    """The folder that holds OPP's `lib` and `include`, and so the drop-in, in `lib/opp/npp`."""
    return Path(__file__).parent


def info() -> Info:
    """The version, the devices, the CPU's instruction set and threads, and the folder of the C and C++ libraries.

    Where OPP has no GPU to use, "why_no_gpu" gives the cause and the remedy.

    >>> opp.info()["devices"]["cpu"]
    'CPU'
    """
    gpus = {f"cuda:{index}": name for index, name in enumerate(_core.gpu_names())}
    return {
        "version": _core.version(),
        "devices": {"cpu": "CPU", **gpus},
        "why_no_gpu": _core.why_no_gpu() or None,
        "instruction_set": _core.cpu_instruction_set(),
        "instruction_sets": _core.cpu_instruction_sets(),
        "threads": _core.cpu_threads(),
        "prefix": str(prefix()),
    }


def set_cpu_threads(count: int) -> None:
    """Sets the most threads that one call uses, for the whole process. 0 restores the default.

    That is the variable OPP_NUM_THREADS, or else one for each processor that the process may use, within a container's
    CPU quota.

    >>> opp.set_cpu_threads(1)
    >>> opp.info()["threads"]
    1
    >>> opp.set_cpu_threads(0)
    """
    _core.set_cpu_threads(count)


def set_cpu_instruction_set(name: str) -> None:
    """Chooses one of `info()["instruction_sets"]` for the whole process, to measure it. Results do not change.

    >>> opp.set_cpu_instruction_set(opp.info()["instruction_sets"][0])
    """
    _core.set_cpu_instruction_set(name)
