"""A file that the user chose, and the table in it."""

from functools import cached_property

from calib_core.errors import InputError, quoted
from calib_core.progress import Progress, Steps
from calib_core.rerun import SavedReport
from calib_core.sources.limits import check_size
from calib_core.sources.opening import read_bytes
from calib_core.sources.table import Table


class Upload:
    """`content` is None if the file was too large to be read at all."""

    def __init__(self, name: str, size: int, content: bytes | None) -> None:
        self.name, self.size, self._content = name, size, content
        self._open: tuple[str | None, Table] | None = None

    @property
    def content(self) -> bytes:
        check_size(self.size)
        if self._content is None:
            raise InputError(f"{quoted(self.name)} could not be read. If it was moved or changed, choose it again.")
        return self._content

    @cached_property
    def report(self) -> SavedReport:
        return SavedReport.read(self.content, self.name)

    def table(self, sheet: str | None = None, setting: str = "sheet") -> Steps[Table]:
        """One sheet is open at a time. Everything worked out from it is cached on it, and goes when it does."""
        if self._open is None or self._open[0] != sheet:
            if self._open:
                self._open[1].cache.clear()
            self._open = None
            yield Progress("Opening the file", 0)
            self._open = sheet, read_bytes(self.content, self.name, sheet, setting=setting)
        return self._open[1]
