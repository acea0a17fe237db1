"""Starts a program on OPP's drop-in in place of NVIDIA's NPP."""

import ctypes
import json
import os
import re
import shutil
import signal
import stat
import subprocess
from dataclasses import dataclass

from ._runtime import prefix

DROP_IN = prefix() / "lib" / "opp"

# The first release of NPP 12 whose arguments are wider, and the last toolkit before it.
WIDENINGS = [((12, 2, 5), "12.3"), ((12, 3, 3), "12.6")]


class Unserved(Exception):
    """The program cannot run on OPP."""


@dataclass(frozen=True)
class Release:
    name: str
    version: tuple[int, ...]
    folder: str


def served_releases() -> list[Release]:
    """The oldest comes first."""
    return [
        Release(entry["name"], tuple(map(int, entry["version"].split("."))), str(DROP_IN / f"npp{entry['suffix']}"))
        for entry in json.loads((DROP_IN / "releases.json").read_text(encoding="utf-8"))
    ]


def ldd(arguments: list[str], environment: dict[str, str]) -> str:
    result = subprocess.run(["ldd", *arguments], env=environment, capture_output=True, text=True, errors="replace")
    return result.stdout + result.stderr


def linked_version(program: str) -> tuple[int, ...] | None:
    """The version of the NPP that the program loads without OPP, if it is linked to one that is installed."""
    found = re.search(r"libnppc\.so[.\d]* => (/.*) \(0x", ldd([program], dict(os.environ)))
    if found is None:
        return None
    get_version = ctypes.CDLL(found[1]).nppGetLibVersion
    get_version.restype = ctypes.POINTER(ctypes.c_int)
    return tuple(get_version()[:3])


def environment_for(release: Release, installed: tuple[int, ...] | None) -> dict[str, str]:
    def before(name: str, value: str) -> str:
        return os.pathsep.join(filter(None, [value, os.environ.get(name)]))

    # The other releases serve libraries of other major versions.
    folders = dict.fromkeys(one.folder for one in [release, *served_releases()])
    environment = {
        **os.environ,
        "OPP_NPP_PATH": os.pathsep.join(folders),
        "LD_AUDIT": before("LD_AUDIT", str(DROP_IN / "libopp_redirect.so")),
        # ctypes.util.find_library and other searches do not ask the loader.
        "LD_LIBRARY_PATH": before("LD_LIBRARY_PATH", release.folder),
    }
    for version, toolkit in WIDENINGS:
        if installed is not None and installed < version:
            environment.setdefault("OPP_NPP_CUDA", toolkit)
    # The NPP of CUDA 12.9 has 13.0's colour twist.
    if installed is not None and installed[:2] == (12, 4):
        environment.setdefault("OPP_NPP_CUDA", "12.9")
    # That of CUDA 13.3 has 13.2's.
    if installed is not None and (13, 1, 2) <= installed < (13, 2):
        environment.setdefault("OPP_NPP_CUDA", "13.3")
    return environment


def candidates(installed: tuple[int, ...] | None) -> list[Release]:
    """The releases to try, in order. A program that is linked to no NPP gets the one in `lib/opp/npp`."""
    releases = served_releases()
    alike = [one for one in releases if installed is not None and one.version[0] == installed[0]]
    if installed is None or not alike:
        first = next(one for one in releases if one.folder.endswith("npp"))
    else:
        first = next((one for one in reversed(alike) if one.version[:2] <= installed[:2]), alike[0])
    return [one for one in releases[releases.index(first) :] if one.version[0] == first.version[0]]


def check_privileges(program: str) -> None:
    """The loader ignores its variables for a program that gains privileges."""
    status = os.stat(program)
    changes_user = status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()
    changes_group = status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    if changes_user or changes_group:
        raise Unserved("it is set-user-ID or set-group-ID, so it would stay on NVIDIA's libraries. Link it to OPP's.")


def prepare(program: str, release_name: str | None) -> dict[str, str]:
    """The environment in which a program has all the functions of NPP that it is linked to."""
    check_privileges(program)
    installed = linked_version(program)
    named = [one for one in served_releases() if one.name == release_name]
    for release in named or candidates(installed):
        environment = environment_for(release, installed)
        missing = sorted(
            set(re.findall(r"undefined symbol: (npp[is]?[A-Z]\w*), version", ldd(["-r", program], environment)))
        )
        if not missing:
            return environment
    raise Unserved(
        f"it needs {', '.join(missing[:5])}, which OPP's NPP {release.name} does not have. "
        f"Build it for NPP {' or '.join(one.name for one in served_releases())}, or run it without OPP."
    )


def run(command: list[str], release_name: str | None) -> None:
    """Becomes the program, so that its signals and its exit status are the caller's."""
    program = shutil.which(command[0])
    # Where there is no such program, starting it raises the error that says why.
    environment = prepare(os.path.abspath(program), release_name) if program else {**os.environ}
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)
