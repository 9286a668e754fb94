"""The program's entry point, and the one place where errors become messages and exit codes."""

import os
import signal
import sys
from types import FrameType
from typing import NoReturn

from bayescli.cli.startup import repair_environment, speed_up

BUG, INTERRUPTED, CLOSED_PIPE = 70, 130, 141


def run(words: list[str]) -> int:
    """Run a command line in this process, and return its exit code."""
    from bayescli.cli.dispatch import dispatch
    from bayescli.errors import BayesError, InputError
    from bayescli.outputs.streams import tell

    try:
        return dispatch(words)
    except BayesError as error:
        tell("Error", str(error))
        return error.exit_code
    except MemoryError:
        tell("Error", "There is not enough memory for this. Use fewer columns, draws or rows.")
        return InputError.exit_code
    except BrokenPipeError:
        return CLOSED_PIPE
    except Exception as error:
        if os.environ.get("BAYESCLI_DEBUG"):
            raise
        tell(
            "Bug",
            f"{type(error).__name__}: {error}. This is a fault in bayescli, not in your input. "
            "Please report it, with the output of the same command under BAYESCLI_DEBUG=1.",
        )
        return BUG


def _stop(number: int, _: FrameType | None) -> NoReturn:
    """Unwind instead of dying at once, so that a half-written file is removed."""
    raise SystemExit(128 + number)


def main() -> NoReturn:
    """The `bayescli` command."""
    speed_up()
    repair_environment()
    for number in (n for n in signal.Signals if n.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup must keep its meaning
            signal.signal(number, _stop)
    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else BUG
    # All output is flushed and all files are closed. Skipping Python's own clean-up saves time,
    # and its second attempt to flush a broken stream would replace the exit code with 120.
    os._exit(code)
