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
    """Tells which version of OPP this is, and what it can run on. `python -m opp info` prints the same.

    Returns
    -------
    dict
        The `version`; the `devices`, with their names; `why_no_gpu`, which gives the cause and the remedy if OPP has no
        GPU to use, and is otherwise None; the CPU's `instruction_set` in use, and all `instruction_sets` that it has;
        the most `threads` of a call; and the `prefix`, which is the folder of the C and C++ libraries.

    Examples
    --------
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
    """Limits the threads that one call uses on the CPU, for the whole process.

    Parameters
    ----------
    count : int
        The number of threads. 0 restores the default, which is the variable OPP_NUM_THREADS, or else one for each
        processor that the process may use, within a container's CPU quota.

    Examples
    --------
    >>> opp.set_cpu_threads(1)
    >>> opp.info()["threads"]
    1
    >>> opp.set_cpu_threads(0)
    """
    _core.set_cpu_threads(count)


def set_cpu_instruction_set(name: str) -> None:
    """Chooses the CPU's instruction set for the whole process, in order to measure it. Results do not change.

    Parameters
    ----------
    name : str
        One of `opp.info()["instruction_sets"]`. A process starts with the first, which is the best.

    Examples
    --------
    >>> best = opp.info()["instruction_sets"][0]
    >>> opp.set_cpu_instruction_set(best)
    >>> opp.info()["instruction_set"] == best
    True
    """
    _core.set_cpu_instruction_set(name)
