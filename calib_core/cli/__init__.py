"""The `calib` command."""

import gc
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    # Modules never become garbage, and searching them for it would be a fifth of a small file's time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from .arguments import parser

        # `--help` and a mistyped flag are answered before the analyses load.
        arguments = parser().parse_args(argv)
        from .statuses import run_command
    finally:
        gc.freeze()
        if was_collecting:
            gc.enable()
    return run_command(arguments)
