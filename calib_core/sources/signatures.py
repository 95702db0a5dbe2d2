"""Telling a file's format by its first bytes, whatever it is called."""

import re

HEAD_BYTES = 512
SIGNATURES = {
    "npz": rb"PK\x03\x04.{26}[^\x00]{0,400}?\.npy",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1(?![\w,;| \t])",
    "arrow": rb"ARROW1\x00",
    "arrow stream": rb"\xff\xff\xff\xff",
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "sav": rb"\$FL[23]",
    "por": rb".{0,200}ASCII SPSS PORT FILE",
    "PDF": rb"%PDF",
    "SQLite": rb"SQLite format",
    "HDF5": rb"\x89HDF",
    "R data": rb"RD[XA]\d\n|X\n\x00\x00\x00",
    "pickle": rb"\x80[\x02-\x05]",
}


def format_of(head: bytes) -> str:
    """A key of SIGNATURES, or else "text"."""
    return next((name for name, start in SIGNATURES.items() if re.match(start, head[:HEAD_BYTES], re.DOTALL)), "text")
