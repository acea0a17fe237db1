"""python -m opp info | run -- PROGRAM ARGS"""

import argparse
import json
import sys

from . import _launcher
from ._runtime import info


def run(command: list[str], release: str | None) -> int:
    """Returns only if the program cannot be started."""
    try:
        _launcher.run(command, release)
    except _launcher.Unserved as error:
        print(f"opp: cannot run {command[0]} on OPP: {error}", file=sys.stderr)
    except OSError as error:
        print(f"opp: cannot run {command[0]}: {error.strerror or error}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    return 126


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m opp")
    commands = parser.add_subparsers(dest="action", required=True)
    commands.add_parser("info", help="print the version, the devices (or why there is no GPU) and the CPU's settings")
    runner = commands.add_parser(
        "run",
        usage="%(prog)s [--npp RELEASE] -- PROGRAM [ARGS ...]",
        help="start a program on OPP's libraries in place of NVIDIA's NPP",
    )
    runner.add_argument(
        "--npp",
        choices=[release.name for release in _launcher.served_releases()],
        help="the release that the program was built for (default: the one that it is linked to, or else 13.0)",
    )
    runner.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    options = parser.parse_args()
    if options.action == "info":
        print(json.dumps(info(), indent=2))
        return 0
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        runner.error("name a program to run")
    return run(command, options.npp)


if __name__ == "__main__":
    sys.exit(main())
