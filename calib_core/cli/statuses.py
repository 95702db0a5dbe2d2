"""How a command's failures become a message and an exit status."""

import os
import shlex
import sys
import traceback
from argparse import Namespace
from pathlib import Path

from calib_core.errors import Fix, InputError, printable
from calib_core.setting_specs import as_text
from calib_core.sources.limits import SHRINK

from .arguments import flag
from .commands import COMMANDS
from .console import unwinding_on_signals

# Python exits with 1 on a crash, which is the status that means a failed --fail-on.
BAD_INPUT, COULD_NOT_FINISH = 2, 3


def run_command(arguments: Namespace) -> int:
    try:
        with unwinding_on_signals():
            return COMMANDS[arguments.command](arguments)
    except InputError as error:
        lines = [f"calib: {error}", *(f"  {fix.label}: {_as_flags(fix)}" for fix in error.fixes)]
        print(*map(printable, lines), sep="\n", file=sys.stderr)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"calib: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except SystemExit:
        raise
    except MemoryError:
        print(f"calib: it ran out of memory. {SHRINK}", file=sys.stderr)
        return COULD_NOT_FINISH
    except BaseException as error:  # A panic in the workbook reader is not an Exception.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        print(
            printable(f"calib: this is a fault in the calculator, not in your data: {error!r} ({where})."),
            file=sys.stderr,
        )
        return COULD_NOT_FINISH
    return BAD_INPUT


def _as_flags(fix: Fix) -> str:
    return " ".join(_as_flag(key, value) for key, value in fix.settings.items())


def _as_flag(key: str, value: object) -> str:
    if isinstance(value, bool):
        return flag(key if value else f"no_{key}")
    return f"{flag(key)}={shlex.quote(as_text(value))}"
