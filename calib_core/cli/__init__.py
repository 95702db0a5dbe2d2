"""The `calib` command."""

import os
import shlex
import sys
from collections.abc import Sequence

from calib_core.errors import Fix, InputError, printable
from calib_core.settings import as_text

from . import commands
from .arguments import flag, parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        return getattr(commands, arguments.command)(arguments)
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
    return 2


def _as_flags(fix: Fix) -> str:
    return " ".join(
        flag(key if value else f"no_{key}") if isinstance(value, bool) else f"{flag(key)}={shlex.quote(as_text(value))}"
        for key, value in fix.settings.items()
    )
