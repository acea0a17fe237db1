"""python -m opp info | run -- PROGRAM ARGS"""

import argparse
import json
import os
import signal
import sys

from ._runtime import info, prefix


def run(command: list[str]) -> int:
    """Becomes the program, so that its signals and its exit status are the caller's. Returns only if that fails."""
    folders = [str(prefix() / "lib" / "opp" / "npp"), os.environ.get("LD_LIBRARY_PATH", "")]
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))})
    except OSError as error:
        print(f"opp: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m opp")
    commands = parser.add_subparsers(dest="action", required=True)
    commands.add_parser("info", help="print the version, the devices, the instruction set and the threads")
    runner = commands.add_parser(
        "run",
        usage="%(prog)s -- PROGRAM [ARGS ...]",
        help="start a program on OPP's libraries in place of NVIDIA's NPP",
    )
    runner.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    options = parser.parse_args()
    if options.action == "info":
        print(json.dumps(info(), indent=2))
        return 0
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        runner.error("name a program to run")
    return run(command)


if __name__ == "__main__":
    sys.exit(main())
