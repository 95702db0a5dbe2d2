"""Progress on a terminal, and output that is written whole or not at all."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from calib_core.errors import InputError, quoted
from calib_core.study.steps import Progress, Result, Steps, finish

QUIET_SECONDS, REDRAW_SECONDS, BAR, LINE = 0.5, 0.1, 20, 60


def with_progress(steps: Steps[Result]) -> Result:
    if not sys.stderr.isatty():
        return finish(steps)
    due = time.monotonic() + QUIET_SECONDS

    def show(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + REDRAW_SECONDS
            line = f"[{'#' * round(BAR * progress.share):{BAR}}] {progress.share:4.0%} {progress.stage}"
            print(f"\r{line:{LINE}}", end="", file=sys.stderr, flush=True)

    try:
        return finish(steps, show)
    finally:
        print(f"\r{'':{LINE}}\r", end="", file=sys.stderr, flush=True)


def refuse_to_overwrite(output: Path | None, *inputs: object) -> None:
    for path in (Path(str(given)) for given in inputs if given):
        if output and output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"The output would overwrite the input {quoted(path, 200)}. Choose another name.")


@contextmanager
def writing(path: Path | None) -> Iterator[Callable[[str], object]]:
    """UTF-8, whatever the platform's default. A failure leaves any earlier file as it was."""
    if path is None or str(path) == "-":
        yield lambda text: sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.flush()
        return
    if path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            yield stream.write
        return
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {quoted(path.parent, 200)} to write in.")
    with TemporaryDirectory(dir=path.resolve().parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            yield stream.write
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path.resolve())
