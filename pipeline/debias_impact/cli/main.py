"""The entry point of the `debias-impact` command, which turns errors into exit codes."""

import atexit
import gc
import io
import sys

from debias_impact.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


class StoppedError(Exception):
    """Raised on Ctrl-C by a command that has a message for the user, such as how to resume."""


def main() -> None:
    # Importing libraries makes many lasting objects, and collecting garbage among them is slow.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or file its legacy code page, which lacks most characters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        from debias_impact.cli.application import application

        application(prog_name="debias-impact")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except StoppedError as stop:
        print(stop, file=sys.stderr)
        sys.exit(INTERRUPTED)
    except (KeyboardInterrupt, SystemExit) as ending:
        # Once the commands have loaded, Typer turns Ctrl-C into a silent exit.
        if isinstance(ending, SystemExit) and ending.code != INTERRUPTED:
            raise
        print("Stopped.", file=sys.stderr)
        sys.exit(INTERRUPTED)
