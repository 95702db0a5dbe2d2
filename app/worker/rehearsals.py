"""Made-up files to analyse while the user is choosing a real one.

The browser compiles code on first use, and again, better, once it has run for a while.
"""

from collections.abc import Iterator

import numpy as np

from .upload import Upload

SHORT_ROWS, LONG_ROWS = 400, 12_000


def rehearsals() -> Iterator[Upload]:
    """The short one loads what any file needs. The long one is dropped, like any work, when a real file comes."""
    rows = (f"{int(k * 37 % SHORT_ROWS < k)},{(k + 0.5) / SHORT_ROWS}" for k in range(SHORT_ROWS))
    yield _as_upload("y,p", rows)
    p, chance, weight = np.random.Generator(np.random.PCG64(0)).random((3, LONG_ROWS)).tolist()
    rows = (f"{int(chance[k] < p[k] ** 1.5)},{p[k]:.6f},{1 + weight[k]:.2f},site {k % 6}" for k in range(LONG_ROWS))
    yield _as_upload("y,p,weight,group", rows)


def _as_upload(header: str, rows: Iterator[str]) -> Upload:
    return Upload("rehearsal", 0, "\n".join([header, *rows]).encode())
